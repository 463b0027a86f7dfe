//! `--batch`: one question a row. A row's cells become flags, in place of the command line's own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command};
use lindley::Error;
use serde_json::{Map, Value};

use crate::failure::{Failure, Outcome, Status};
use crate::{Cli, output};

const COMMANDS: [&str; 3] = ["queue", "size", "defer"];
/// Flags that belong to the whole run. No cell may name a file to write.
const NOT_FOR_ROWS: [&str; 5] = ["batch", "json", "plot", "output", "help"];

pub fn add_flag(command: Command) -> Command {
    if !COMMANDS.contains(&command.get_name()) {
        return command;
    }
    let help = "Answer each row of a CSV file whose columns are named like the flags; \
                writes CSV, or JSON Lines with --json";
    command
        .arg(Arg::new("batch").long("batch").value_name("FILE").help(help).help_heading("Output"))
}

pub struct Batch {
    path: PathBuf,
    flags: Vec<Arg>,
    /// The command line, each group of words with the flag that it sets.
    given: Vec<(Option<String>, Vec<OsString>)>,
}

impl Batch {
    /// Looks for `--batch` ahead of the parser, which would miss the flags that the rows give.
    pub fn find(definition: &Command, words: &[OsString]) -> Option<Self> {
        let name = words.iter().skip(1).find(|word| *word != "--json")?;
        let flags: Vec<Arg> = definition.find_subcommand(name)?.get_arguments().cloned().collect();
        let (mut path, mut given, mut words) = (None, Vec::new(), words.iter());
        while let Some(word) = words.next() {
            let text = word.to_str().and_then(|word| word.strip_prefix("--")).unwrap_or("");
            let (name, joined) = text.split_once('=').map_or((text, None), |(a, b)| (a, Some(b)));
            let flag = flags.iter().find(|flag| flag.get_long() == Some(name));
            let mut group = vec![word.clone()];
            if joined.is_none() && flag.is_some_and(|flag| flag.get_action().takes_values()) {
                group.extend(words.next().cloned());
            }
            if flag.is_some() && name == "batch" {
                path = joined.map(PathBuf::from).or(group.get(1).map(PathBuf::from));
            }
            given.push((Some(name.to_owned()).filter(|name| !name.is_empty()), group));
        }
        Some(Self { path: path?, flags, given })
    }

    pub fn run(&self, definition: &mut Command) -> Outcome<Status> {
        match Cli::read(definition, &self.words(&[])) {
            Err(Failure::Arguments(error))
                if error.kind() == ErrorKind::MissingRequiredArgument => {}
            other => drop(other?),
        }
        if self.has("plot") {
            return Err(Failure::usage("--plot draws one answer, so it cannot go with --batch"));
        }
        let (header, rows) = read(&self.path)?;
        let columns = self.columns(&header)?;
        let (mut status, mut unanswered, mut results) = (Status::Answered, 0, Vec::new());
        for (line, cells) in &rows {
            let mut result = Map::new();
            for (name, cell) in header.iter().zip(cells).filter(|(name, _)| !name.is_empty()) {
                let joined =
                    result.get(name).and_then(Value::as_str).map(|old| format!("{old} {cell}"));
                result.insert(name.clone(), joined.unwrap_or_else(|| cell.clone()).into());
            }
            let answer = settings(&columns, cells)
                .and_then(|settings| Cli::read(definition, &self.words(&settings))?.answer());
            match answer {
                Ok(answer) => {
                    status = status.max(answer.status());
                    let word =
                        if answer.status() == Status::Disagrees { "disagrees" } else { "ok" };
                    result.extend([("status".into(), word.into()), ("error".into(), Value::Null)]);
                    result.extend(answer.to_flat());
                }
                Err(failure) => {
                    unanswered += 1;
                    if failure.status() == Status::InvalidInput {
                        status = Status::InvalidInput;
                    }
                    result.insert("status".into(), status_word(&failure).into());
                    result.insert("error".into(), format!("line {line}: {failure}").into());
                }
            }
            if self.has("json") {
                output::print(&format!("{}\n", Value::from(result)))?;
            } else {
                results.push(result);
            }
        }
        if !self.has("json") {
            output::print(&to_csv(&results).map_err(Failure::usage)?)?;
        }
        if unanswered > 0 {
            let count = rows.len();
            output::remark(&format!(
                "no answer for {unanswered} of {count} rows: see status and error"
            ));
        }
        Ok(status)
    }

    fn has(&self, flag: &str) -> bool {
        self.given.iter().any(|(name, _)| name.as_deref() == Some(flag))
    }

    fn words(&self, settings: &[(&str, Option<String>)]) -> Vec<OsString> {
        let is_kept =
            |name: &Option<String>| !settings.iter().any(|set| Some(set.0) == name.as_deref());
        let kept = self
            .given
            .iter()
            .filter(|(name, _)| is_kept(name))
            .flat_map(|(_, words)| words.clone());
        let added = settings.iter().filter_map(|(_, word)| word.as_ref().map(OsString::from));
        kept.chain(added).collect()
    }

    /// The flag of each column. The others are labels, unless they look like a misspelt flag,
    /// which would quietly change every answer.
    fn columns(&self, header: &[String]) -> Outcome<Vec<Option<&Arg>>> {
        let refuse =
            |problem: String| Failure::usage(format!("{}: {problem}", self.path.display()));
        let longs = || self.flags.iter().filter_map(Arg::get_long);
        let (mut columns, mut labels) = (Vec::new(), Vec::new());
        for name in header {
            let long = name.trim_start_matches('-').to_lowercase().replace(['_', ' '], "-");
            let flag = self.flags.iter().find(|flag| flag.get_long() == Some(&long));
            if NOT_FOR_ROWS.contains(&long.as_str()) {
                return Err(refuse(format!("--{long} cannot be a column")));
            } else if flag.is_none() && !name.is_empty() {
                if let Some(near) = longs().find(|flag| resembles(&long, flag)) {
                    let advice = "name it so, or if it is only a label, less like a flag";
                    return Err(refuse(format!("the column {name:?} looks like {near}: {advice}")));
                }
                labels.push(format!("{name:?}"));
            }
            columns.push(flag);
        }
        if columns.iter().all(Option::is_none) {
            let flags: Vec<_> = longs().filter(|long| !NOT_FOR_ROWS.contains(long)).collect();
            return Err(refuse(format!("no column is named like a flag: {}", flags.join(", "))));
        }
        if !labels.is_empty() {
            output::remark(&format!(
                "copied as labels, since no flag has the name: {}",
                labels.join(", ")
            ));
        }
        Ok(columns)
    }
}

/// Each flag that a row sets, with its word. A switch that is off has none.
fn settings<'a>(
    columns: &[Option<&'a Arg>],
    cells: &[String],
) -> Outcome<Vec<(&'a str, Option<String>)>> {
    if cells.iter().skip(columns.len()).any(|cell| !cell.is_empty()) {
        return Err(Failure::usage(
            "more cells than columns: put quotes round a value with a comma",
        ));
    }
    let mut settings = Vec::new();
    for (flag, cell) in columns.iter().zip(cells).filter(|(_, cell)| !cell.is_empty()) {
        let Some((flag, long)) = flag.and_then(|flag| Some((flag, flag.get_long()?))) else {
            continue;
        };
        let word = |value: &str| (long, Some(format!("--{long}={value}")));
        match (flag.get_action(), cell.to_lowercase().as_str()) {
            (ArgAction::SetTrue, "true" | "yes" | "1") => {
                settings.push((long, Some(format!("--{long}"))))
            }
            (ArgAction::SetTrue, "false" | "no" | "0") => settings.push((long, None)),
            (ArgAction::Append, _) => settings.extend(cell.split(';').map(word)),
            _ => settings.push(word(cell)),
        }
    }
    Ok(settings)
}

/// Whether a name is a flag with a unit or another word added, or with a slip in it.
fn resembles(name: &str, flag: &str) -> bool {
    let letters = |text: &str| text.chars().filter(char::is_ascii_alphanumeric).collect::<Vec<_>>();
    let is_label = ["name", "id", "label"].iter().any(|ending| name.ends_with(ending));
    let (name, flag) = (letters(name), letters(flag));
    let head = name.iter().zip(&flag).take_while(|(a, b)| a == b).count();
    let ends = name[head..].iter().rev().zip(flag[head..].iter().rev());
    let differing = name.len().max(flag.len()) - head - ends.take_while(|(a, b)| a == b).count();
    !is_label && (head == flag.len() || differing <= if flag.len() > 5 { 2 } else { 1 })
}

fn status_word(failure: &Failure) -> &'static str {
    match failure.cause() {
        _ if failure.status() == Status::InvalidInput => "invalid",
        Some(Error::Unstable { .. }) => "unstable",
        Some(Error::OutOfReach { .. }) => "out_of_reach",
        Some(Error::NoFormula { .. }) => "no_formula",
        Some(Error::PastLimit { .. }) => "past_limit",
        _ => "no_answer",
    }
}

type Rows = Vec<(u64, Vec<String>)>;

fn read(path: &Path) -> Outcome<(Vec<String>, Rows)> {
    let refuse =
        |problem: &dyn std::fmt::Display| Failure::usage(format!("{}: {problem}", path.display()));
    let mut reader = csv::ReaderBuilder::new()
        .flexible(true)
        .trim(csv::Trim::All)
        .from_path(path)
        .map_err(|error| refuse(&error))?;
    let header =
        reader.headers().map_err(|error| refuse(&error))?.iter().map(String::from).collect();
    let mut rows = Vec::new();
    for record in reader.records() {
        let record = record.map_err(|error| refuse(&error))?;
        rows.push((
            record.position().map_or(0, csv::Position::line),
            record.iter().map(String::from).collect(),
        ));
    }
    Ok((header, rows))
}

fn to_csv(rows: &[Map<String, Value>]) -> Result<String, Box<dyn std::error::Error>> {
    let mut names = Map::new();
    for name in rows.iter().flat_map(Map::keys) {
        names.entry(name).or_insert(Value::Null);
    }
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(names.keys().map(|name| output::inert(name).into_owned()))?;
    for row in rows {
        writer.write_record(names.keys().map(|name| match row.get(name) {
            None | Some(Value::Null) => String::new(),
            Some(Value::String(text)) => output::inert(text).into_owned(),
            Some(value) => value.to_string(),
        }))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}
