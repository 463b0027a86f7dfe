//! Why a command gives no answer, and the exit status that says so.

use std::error::Error as _;
use std::fmt::{self, Display};

use crate::file_flags::in_terms_of_flags;
use crate::output;

pub type Outcome<T> = Result<T, Failure>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    #[default]
    Answered = 0,
    Disagrees = 1,
    InvalidInput = 2,
    NoAnswer = 3,
}

#[derive(Debug)]
pub enum Failure {
    Library(lindley::Error),
    /// The same, with the flag that would give an answer.
    Advised(lindley::Error, &'static str),
    /// The command line does not parse, or asks for help.
    Arguments(clap::Error),
    /// Flags that do not go together, or a file that cannot be written.
    Usage(String),
}

impl Failure {
    pub fn usage(message: impl Display) -> Self {
        Self::Usage(message.to_string())
    }

    /// The library's error, also where it was met while a flag's value was read.
    pub fn cause(&self) -> Option<&lindley::Error> {
        match self {
            Self::Library(error) | Self::Advised(error, _) => Some(error),
            Self::Arguments(error) => error.source()?.downcast_ref(),
            Self::Usage(_) => None,
        }
    }

    pub fn status(&self) -> Status {
        match (self, self.cause()) {
            (Self::Arguments(error), _) if !error.use_stderr() => Status::Answered,
            (_, Some(cause)) if !cause.is_invalid_input() => Status::NoAnswer,
            _ => Status::InvalidInput,
        }
    }

    /// The `status` of a row of a batch or a sweep.
    pub fn status_word(&self) -> &'static str {
        use lindley::Error::{NoFormula, OutOfReach, PastLimit};
        match self.cause() {
            _ if self.status() == Status::InvalidInput => "invalid",
            Some(error) if error.is_unstable() => "unstable",
            Some(OutOfReach { .. }) => "out_of_reach",
            Some(NoFormula { .. }) => "no_formula",
            Some(PastLimit { .. }) => "past_limit",
            _ => "no_answer",
        }
    }

    pub fn report(self) -> Status {
        match &self {
            // With nowhere to write, there is nowhere to complain.
            Self::Arguments(error) => drop(error.print()),
            _ => output::remark(&format!("error: {self}")),
        }
        self.status()
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Library(error) => f.write_str(&in_terms_of_flags(error)),
            Self::Advised(error, advice) => write!(f, "{}; {advice}", in_terms_of_flags(error)),
            Self::Usage(message) => f.write_str(message),
            Self::Arguments(error) => {
                let text = error.to_string();
                let problem = text.trim_start_matches("error: ").split("\n\n").next();
                f.write_str(&problem.unwrap_or("").split_whitespace().collect::<Vec<_>>().join(" "))
            }
        }
    }
}

impl From<lindley::Error> for Failure {
    fn from(error: lindley::Error) -> Self {
        Self::Library(error)
    }
}

impl From<clap::Error> for Failure {
    fn from(error: clap::Error) -> Self {
        Self::Arguments(error)
    }
}
