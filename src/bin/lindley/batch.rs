//! `--batch`: one question a row. A row's cells become flags, in place of the command line's own.

mod cell;
mod rows;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command};
use lindley::Error;
use lindley::io::{Column, ReadOptions, Table};
use serde_json::{Map, Value};

use crate::failure::{Failure, Outcome, Status};
use crate::file_flags::in_terms_of_flags;
use crate::{Asked, Cli, output};

const COMMANDS: [&str; 3] = ["queue", "size", "defer"];
const MOST_ROWS: usize = 100_000;
/// Flags that belong to the whole run. No cell may name a file to write.
const NOT_FOR_ROWS: [&str; 5] = ["batch", "json", "plot", "output", "help"];

pub fn add_flag(command: Command) -> Command {
    if !COMMANDS.contains(&command.get_name()) {
        return command;
    }
    let help = "Answer each row of a table whose columns are named like the flags; \
                writes CSV, or JSON Lines with --json";
    let flags = [
        ("batch", "FILE", help),
        ("decimal-mark", "MARK", "The mark before a number's fraction there: point or comma"),
        ("separator", "MARK", "What stands between its cells: a punctuation mark or tab"),
        ("sheet", "SHEET", "The sheet, if it is a workbook"),
    ];
    flags.into_iter().fold(command, |command, (long, value, help)| {
        if command.get_arguments().any(|flag| flag.get_long() == Some(long)) {
            return command;
        }
        command.arg(Arg::new(long).long(long).value_name(value).help(help).help_heading("Batch"))
    })
}

struct Question {
    line: u64,
    cells: Map<String, Value>,
    /// The whole command line that the row stands for.
    words: Outcome<Vec<OsString>>,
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
        let questions = self.read()?;
        let count = questions.len();
        let (mut status, mut unanswered, mut results) = (Status::Answered, 0, Vec::new());
        for Question { line, cells, words } in questions {
            let mut result = Map::new();
            let answer =
                words.and_then(|words| Cli::read(definition, &words)?.answer(Asked::InBatch));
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
                    let error = match failure {
                        Failure::Library(Error::File { .. }) => failure.to_string(),
                        _ => format!("line {line}: {failure}"),
                    };
                    result.insert("error".into(), error.into());
                }
            }
            results.push((cells, result));
        }
        let rows = rows::joined(results);
        output::print(&if self.has("json") {
            rows.into_iter().map(|row| format!("{}\n", Value::from(row))).collect()
        } else {
            rows::to_csv(&rows).map_err(Failure::usage)?
        })?;
        if unanswered > 0 {
            output::remark(&format!(
                "no answer for {unanswered} of {count} rows: see status and error"
            ));
        }
        Ok(status)
    }

    fn read(&self) -> Outcome<Vec<Question>> {
        let mut options = ReadOptions::new();
        let mark = self.value_of("decimal-mark").map(str::parse).transpose()?;
        if let Some(mark) = mark {
            options = options.with_decimal_mark(mark);
        }
        if let Some(separator) = self.value_of("separator") {
            options = options.with_separator(separator)?;
        }
        if let Some(sheet) = self.value_of("sheet") {
            options = options.with_sheet(sheet);
        }
        let table = Table::open(&self.path, &[], &options)?;
        let columns = table.columns();
        let flags =
            self.columns(&columns.iter().map(|column| column.name().into()).collect::<Vec<_>>())?;
        let as_time = |(column, flag): (&Column, &Option<&Arg>)| {
            flag.and_then(|_| table.duration_column(column.name()).ok())
        };
        let times: Vec<_> = columns.iter().zip(&flags).map(as_time).collect();
        let mut questions = Vec::new();
        let summary = table.for_each_row_with_error(|row, flaw| {
            if questions.len() == MOST_ROWS {
                return Err(row.error(format_args!("a batch has at most {MOST_ROWS} rows")));
            }
            let (mut cells, mut settings, mut fault) = (Map::new(), Vec::new(), None);
            for ((column, flag), as_time) in columns.iter().zip(&flags).zip(&times) {
                let prefix = if flag.is_some() { rows::INPUT_PREFIX } else { "" };
                let (name, cell) = (format!("{prefix}{}", column.name()), row.text(column));
                let joined =
                    cells.get(&name).and_then(Value::as_str).map(|old| format!("{old};{cell}"));
                cells.insert(name, joined.unwrap_or_else(|| cell.into()).into());
                if let Some(flag) = flag.filter(|_| !cell.is_empty()) {
                    match cell::value(&row, column, as_time.as_ref(), flag, mark) {
                        Ok(value) => set(&mut settings, flag, &value),
                        Err(failure) => fault = Some(failure),
                    }
                }
            }
            let words =
                flaw.map(Failure::from).or(fault).map_or_else(|| Ok(self.words(&settings)), Err);
            questions.push(Question { line: row.line(), cells, words });
            Ok(())
        })?;
        summary.warnings().iter().for_each(|it| output::remark(&in_terms_of_flags(it)));
        Ok(questions)
    }

    fn value_of(&self, flag: &str) -> Option<&str> {
        match &self.given.iter().find(|(name, _)| name.as_deref() == Some(flag))?.1[..] {
            [_, value] => value.to_str(),
            words => Some(words.first()?.to_str()?.split_once('=')?.1),
        }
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

/// Adds the words that a cell stands for. A switch that is off has none, but is still set.
fn set<'a>(settings: &mut Vec<(&'a str, Option<String>)>, flag: &'a Arg, cell: &str) {
    let long = flag.get_long().unwrap_or_default();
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

/// Whether a name is a flag with a unit or another word added, or with a slip in it.
fn resembles(name: &str, flag: &str) -> bool {
    let letters = |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric(), "");
    let is_label = ["name", "id", "label"].iter().any(|ending| name.ends_with(ending));
    let (name, flag) = (letters(name), letters(flag));
    let is_slip = strsim::osa_distance(&name, &flag) <= if flag.len() > 5 { 2 } else { 1 };
    !is_label && (name.starts_with(&flag) || is_slip)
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
