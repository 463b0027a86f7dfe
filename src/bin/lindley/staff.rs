//! The command `staff`.

use crate::answer::Answer;
use crate::failure::{Failure, Outcome};

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_args: &Args) -> Outcome<Answer> {
    Err(Failure::usage("`staff` is not in this build"))
}
