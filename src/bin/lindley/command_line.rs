//! A command line as flags and their words, ahead of the parser, so that a batch or a sweep can
//! vary it and the flags can be judged together.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap::{Arg, Command};

use crate::failure::{Failure, Outcome};
use crate::{output, values};

/// The flags that name a file to write.
pub const WRITING: [&str; 3] = ["plot", "output", "load-profile"];

/// A flag and the word that takes the place of its own, or `None` to leave it out.
pub type Setting<'a> = (&'a str, Option<String>);

pub struct CommandLine {
    pub command: String,
    pub flags: Vec<Arg>,
    /// Each group of words, with the flag that it sets.
    given: Vec<(Option<String>, Vec<OsString>)>,
}

impl CommandLine {
    /// `None` if the words name no command.
    pub fn split(definition: &Command, words: &[OsString]) -> Option<Self> {
        let command =
            definition.find_subcommand(words.iter().skip(1).find(|it| *it != "--json")?)?;
        let flags: Vec<Arg> = command.get_arguments().cloned().collect();
        let (mut given, mut words) = (Vec::new(), words.iter());
        while let Some(word) = words.next() {
            let text = word.to_str().and_then(|word| word.strip_prefix("--")).unwrap_or("");
            let (name, joined) = text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b)));
            let flag = flags.iter().find(|flag| flag.get_long() == Some(name));
            let mut group = vec![word.clone()];
            if joined.is_none() && flag.is_some_and(|flag| flag.get_action().takes_values()) {
                group.extend(words.next().cloned());
            }
            given.push((Some(name.to_owned()).filter(|name| !name.is_empty()), group));
        }
        Some(Self { command: command.get_name().into(), flags, given })
    }

    pub fn has(&self, flag: &str) -> bool {
        self.given.iter().any(|(name, _)| name.as_deref() == Some(flag))
    }

    pub fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a OsStr> {
        let groups = self.given.iter().filter(move |(name, _)| name.as_deref() == Some(flag));
        groups.filter_map(|(_, words)| match &words[..] {
            [_, value] => Some(value.as_os_str()),
            words => Some(words.first()?.to_str()?.split_once('=')?.1.as_ref()),
        })
    }

    pub fn texts<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.values(flag).filter_map(OsStr::to_str)
    }

    /// The words that belong to no flag, after the program and the command.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.given.iter().filter(|group| group.0.is_none()).skip(2).map(|it| it.1[0].as_ref())
    }

    /// The command line with these settings in place of its own.
    pub fn with(&self, settings: &[Setting]) -> Vec<OsString> {
        let is_set = |name: Option<&str>| settings.iter().any(|set| Some(set.0) == name);
        let kept = self.given.iter().filter(|group| !is_set(group.0.as_deref()));
        let added = settings.iter().filter_map(|(_, word)| word.as_ref().map(OsString::from));
        kept.flat_map(|group| group.1.clone()).chain(added).collect()
    }

    /// Refuses, before any work is done, to write over an input or a read-only file.
    pub fn require_free_outputs(&self) -> Outcome<()> {
        let outputs = WRITING.iter().flat_map(|flag| self.values(flag).map(move |it| (flag, it)));
        for (flag, path) in outputs {
            let words = self.given.iter().flat_map(|group| &group.1).filter_map(|it| it.to_str());
            let mut inputs: Vec<_> = self.files().map(Path::to_path_buf).collect();
            inputs.extend(words.flat_map(sample_files).map(Into::into));
            // A network's file can name files of samples, which lie beside it.
            for file in self.files().filter(|file| self.command == "network" && file.is_file()) {
                let text = std::fs::read_to_string(file).unwrap_or_default();
                let folder = file.parent().unwrap_or(file);
                let named = text.split(['"', '\'']).flat_map(sample_files);
                inputs.extend(named.map(|name| folder.join(name)));
            }
            if let Some(problem) = output::why_kept(path.as_ref(), &inputs) {
                return Err(Failure::usage(format!("--{flag} names {problem}; give it another")));
            }
        }
        Ok(())
    }

    /// A warning for a bare rate beside service in minutes or more, as few people mean seconds then.
    pub fn doubtful_rate(&self) -> Option<String> {
        let is_long = |word: &str| {
            word.ends_with(char::is_alphabetic) && values::time(word).is_ok_and(|time| time >= 60.0)
        };
        // A histogram's last bounds and its sum say nothing of a usual service.
        let services = self
            .texts("service")
            .chain(self.texts("class"))
            .filter(|law| !law.contains("histogram:"));
        let service =
            services.flat_map(|law| law.split(['@', '=', ',', '/'])).find(|it| is_long(it))?;
        let rates = ["arrival-rate", "class", "stage"].into_iter().flat_map(|it| self.texts(it));
        let mut rates = rates.filter_map(|text| text.split('@').next()).map(str::trim);
        let rate = rates.find(|rate| rate.parse().is_ok_and(|rate: f64| rate > 0.0))?;
        Some(format!(
            "the arrival rate {rate} has no unit, so it is per second, beside a service time of \
             {service}; write {rate}/s to confirm that, or such as {rate}/h"
        ))
    }
}

/// What may be the path in `samples:file=PATH,column=NAME`, since a path can hold commas.
fn sample_files(law: &str) -> impl Iterator<Item = &str> {
    let rest = law
        .match_indices("file")
        .filter_map(|(at, key)| law[at + key.len()..].trim_start().strip_prefix('='));
    rest.flat_map(|rest| {
        rest.match_indices(',').map(|(end, _)| rest[..end].trim()).chain([rest.trim()])
    })
}
