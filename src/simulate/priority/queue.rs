//! A queue under another discipline, or with unequal servers.

use crate::error::{Error, Result};
use crate::queue::Queue;
use crate::simulate::sampler::Stream;
use crate::simulate::{Estimates, Options, SampledJob};

pub(in crate::simulate) fn estimate(queue: &Queue, _options: &Options) -> Result<Estimates> {
    Err(Error::no_answer(queue, "it has no engine"))
}

pub(in crate::simulate) fn sample_jobs(
    queue: &Queue,
    _stream: Stream,
) -> Result<Box<dyn Iterator<Item = Result<SampledJob>> + Send>> {
    Err(Error::no_answer(queue, "it has no engine"))
}
