//! The command `offload`.

use crate::answer::Answer;
use crate::failure::{Failure, Outcome};

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn run(_args: &Args) -> Outcome<Answer> {
    Err(Failure::usage("`offload` is not in this build"))
}
