//! The command `priority`.

use crate::answer::Answer;
use crate::failure::{Failure, Outcome};

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_args: &Args) -> Outcome<Answer> {
    Err(Failure::usage("`priority` is not in this build"))
}
