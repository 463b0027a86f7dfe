//! The `lindley` command: arguments, tables, JSON and plots over the library. No mathematics.
//!
//! A command is a module with `Args` and `run(&Args) -> Outcome<Answer>`. This file adds `--json`,
//! `--batch` and `--sweep`, prints the answer, and sets the exit status.

mod answer;
mod batch;
mod burst;
mod check;
mod command_line;
mod defer;
mod failure;
mod figures;
mod file_flags;
mod network;
mod offload;
mod output;
mod plot;
mod priority;
mod queue;
mod reward;
mod service_flags;
mod shared;
mod size;
mod staff;
mod sweep;
mod table;
mod target_flags;
mod trace;
mod values;
mod wording;
mod workload_flags;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use answer::Answer;
use command_line::CommandLine;
use failure::{Failure, Outcome, Status};

const VALUES: &str = "\
Values:
  TIME   250ms, 20s, 3min, 1.5h, 2d, 1week; a bare number is seconds
  RATE   120/s, 100rps, 600/h, 100/30min, 14/week; a bare number is per second
  SHARE  0.8, 80% or 1/3
  LAW    A bare time is exponential with that mean. Others:
         det:mean=T  erlang:mean=T,phases=N  gamma:mean=T,scv=X
         lognormal:mean=T,scv=X  weibull:mean=T,shape=X  pareto:mean=T,shape=X
         uniform:min=T,max=T  hyperexp:mean=T,scv=X
         discrete:weights=0.9/0.1,values=5ms/50ms  samples:file=PATH
         percentiles:p50=8ms,p95=32ms,p99=85ms
         histogram:5ms=763,10ms=798,inf=1000,sum=29.2s  histogram:file=PATH
         phasetype:initial=1/0,generator=-2/1/0/-3
         Any two of mean=, median= and sd= will do too: lognormal:median=40ms,sd=90ms

Exit status: 0 an answer, 1 --check disagrees, 2 invalid input, 3 no answer";

/// Queueing answers for capacity planners, each checked by simulation on request
#[derive(Debug, Parser)]
#[command(name = "lindley", version, after_help = VALUES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON object, in seconds and at full precision
    #[arg(long, global = true, help_heading = "Output")]
    json: bool,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Waits, percentiles and losses of one pool, or of a service with replicas and retries
    Queue(Box<queue::Args>),
    /// The least servers or replicas, or the greatest arrival rate, that meet targets
    Size(Box<size::Args>),
    /// Replay a log of requests, and size a pool for it
    Trace(Box<trace::Args>),
    /// Smooth the capacity that jobs with deadlines draw
    Defer(Box<defer::Args>),
    /// The reward to offer for letting jobs be deferred
    Reward(Box<reward::Args>),
    /// Waits of priority classes that share servers
    Priority(Box<priority::Args>),
    /// Whether to wait at a shared server or compute locally
    Offload(Box<offload::Args>),
    /// How a backlog builds and drains as the arrival rate changes
    Burst(Box<burst::Args>),
    /// Servers for each interval of a day
    Staff(Box<staff::Args>),
    /// Servers that hold several jobs at once: chat agents, or model replicas with a batch
    Shared(Box<shared::Args>),
    /// Pipelines, loops and closed systems of queues, from a TOML file
    Network(Box<network::Args>),
}

/// Whether a question stands alone, or is one row of many.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Asked {
    Alone,
    InBatch,
}

impl Cli {
    fn definition() -> clap::Command {
        // Otherwise `--service -5ms` is refused as an unknown flag, not as a negative time.
        let take_any_value = |flag: clap::Arg| {
            let takes_value = flag.get_long().is_some() && flag.get_action().takes_values();
            if takes_value { flag.allow_hyphen_values(true) } else { flag }
        };
        Self::command().mut_subcommands(|command| {
            sweep::add_flags(batch::add_flag(command)).after_help(VALUES).mut_args(take_any_value)
        })
    }

    fn read(definition: &mut clap::Command, words: &[OsString]) -> Outcome<Self> {
        Ok(Self::from_arg_matches(&definition.try_get_matches_from_mut(words)?)?)
    }

    /// Reads one question and answers it.
    fn ask(definition: &mut clap::Command, words: &[OsString], asked: Asked) -> Outcome<Answer> {
        let answer = Self::read(definition, words).and_then(|it| it.answer(asked));
        let of_laws = values::LAW_WARNINGS.take();
        let mut answer = answer?;
        answer.warn_all(&of_laws);
        if let Some(doubt) = CommandLine::split(definition, words).and_then(|it| it.doubtful_rate())
        {
            answer.warn(lindley::WarningKind::AmbiguousInput, doubt);
        }
        Ok(answer)
    }

    fn answer(&self, asked: Asked) -> Outcome<Answer> {
        match &self.command {
            Command::Queue(args) => queue::run(args),
            Command::Size(args) => size::run(args, asked),
            Command::Trace(args) => trace::run(args),
            Command::Defer(args) => defer::run(args),
            Command::Reward(args) => reward::run(args),
            Command::Priority(args) => priority::run(args),
            Command::Offload(args) => offload::run(args),
            Command::Burst(args) => burst::run(args),
            Command::Staff(args) => staff::run(args),
            Command::Shared(args) => shared::run(args),
            Command::Network(args) => network::run(args),
        }
    }
}

fn run(words: &[OsString]) -> Outcome<Status> {
    let mut definition = Cli::definition();
    // The parser would miss the flags that a batch's rows or a sweep give.
    let line = CommandLine::split(&definition, words).filter(|line| !line.has("help"));
    if let Some(line) = &line {
        wording::set_flags(&line.flags);
        line.require_free_outputs()?;
        if line.has("sweep") {
            return sweep::run(line, &mut definition);
        } else if let Some(batch) = batch::Batch::find(line) {
            return batch.run(&mut definition);
        }
    }
    let answer = Cli::ask(&mut definition, words, Asked::Alone)?;
    let is_json = line.is_some_and(|line| line.has("json"));
    output::print(&if is_json { format!("{:#}\n", answer.to_json()) } else { answer.to_text() })?;
    Ok(answer.status())
}

fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    ExitCode::from(run(&words).unwrap_or_else(Failure::report) as u8)
}
