//! A batch of tasks, run many times over.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::error::{Error, Result};
use crate::priority::Batch;
use crate::simulate::report::{Claim, Named};
use crate::simulate::sampler::{Sampler, Stream};
use crate::simulate::{Estimate, Estimates, Options, Report, driver};
use crate::{erlang, require};

const MOST_TASKS: u64 = 10_000_000;
const MOST_RUNS: u64 = 1_000_000;
const FINISH: &str = "finish_probability";

/// Compares [`Batch::finish_probability`] with its estimate.
///
/// ```
/// use lindley::Dist;
/// use lindley::priority::Batch;
/// use lindley::simulate::{Options, Verdict, priority};
///
/// let batch = Batch::new(100, Dist::exponential(1.0)?, 15.0)?;
/// assert_eq!(priority::cross_check_batch(&batch, 10, &Options::seeded(1))?.verdict(), Verdict::Agrees);
/// # Ok::<(), lindley::Error>(())
/// ```
pub fn cross_check_batch(batch: &Batch, servers: u64, options: &Options) -> Result<Report> {
    let claim = match batch.finish_probability(servers) {
        Err(Error::NoFormula { .. }) => None,
        probability => {
            let (value, method) = (probability?, batch.method(servers));
            // The documented error is that of the deadline at which this probability is reached.
            let (sooner, later) = method.allowed_range(batch.deadline);
            let at = |deadline: f64| {
                Batch { deadline, ..batch.clone() }.risk(servers).map(|risk| 1.0 - risk)
            };
            Some(Claim { value, method, allowed: (at(sooner)?, at(later)?) })
        }
    };
    estimate_batch(batch, servers, options)?
        .compare(options, |named| Ok(claim.filter(|_| named.name == FINISH)))
}

/// Estimates `finish_probability` and `mean_finish_time` for up to ten million tasks of any law.
///
/// ```
/// use lindley::simulate::{Options, priority};
/// use lindley::{Dist, priority::Batch};
///
/// // Ten tasks of 2 s on five machines take two rounds.
/// let batch = Batch::new(10, Dist::deterministic(2.0)?, 15.0)?;
/// let estimates = priority::estimate_batch(&batch, 5, &Options::seeded(1).with_jobs(1000)?)?;
/// assert_eq!(estimates.get("mean_finish_time")?.value(), 4.0);
/// # Ok::<(), lindley::Error>(())
/// ```
pub fn estimate_batch(batch: &Batch, servers: u64, options: &Options) -> Result<Estimates> {
    let (ends, run) = finish_times(batch, servers, options, |ends| on_time(batch, ends))?;
    let figures = vec![
        Named::new(FINISH, on_time(batch, &ends)),
        Named::new("mean_finish_time", Estimate::mean(ends)),
    ];
    Ok(Estimates::new(figures, FINISH, run))
}

/// As [`Batch::servers_for`], by simulation alone.
///
/// Each size is run until 50 late runs would be expected at the `probability`, and judged by the
/// share that are. If the budget of `options` does not allow that, it is [`Error::PastLimit`].
///
/// ```
/// use lindley::Dist;
/// use lindley::priority::Batch;
/// use lindley::simulate::{Options, priority};
///
/// let batch = Batch::new(12, Dist::uniform(1.0, 1.2)?, 3.7)?;
/// assert_eq!(priority::batch_servers_for(&batch, 0.95, &Options::seeded(1))?, 4);
/// # Ok::<(), lindley::Error>(())
/// ```
pub fn batch_servers_for(batch: &Batch, probability: f64, options: &Options) -> Result<u64> {
    let runs =
        (50.0 / (1.0 - require::probability("probability", probability)?)).max(1000.0) as u64;
    let jobs =
        require::limit("the number of runs for this probability", runs, MOST_RUNS)? * batch.tasks;
    let options = options.clone().with_jobs(require::limit(
        "the number of tasks to simulate",
        jobs,
        options.most_jobs(super::DEFAULT_BUDGET),
    )?)?;
    batch.least_servers(probability, |servers| {
        Ok(1.0 - estimate_batch(batch, servers, &options)?.get(FINISH)?.value())
    })
}

fn on_time(batch: &Batch, ends: &[f64]) -> Estimate {
    // The margin is for rounding in a sum of constant times.
    Estimate::share(ends.iter().map(|&end| (f64::from(end <= batch.deadline * (1.0 + 1e-12)), 1.0)))
}

fn finish_times(
    batch: &Batch,
    servers: u64,
    options: &Options,
    main: impl Fn(&[f64]) -> Estimate,
) -> Result<(Vec<f64>, driver::Run)> {
    let tasks =
        require::limit("the number of tasks in a simulated batch", batch.tasks, MOST_TASKS)?;
    let (used, sizes) =
        (erlang::checked_servers(servers)?.min(tasks), Sampler::new(&batch.service));
    let experiment = |stream: &mut Stream| {
        // Times are not negative, so their bits sort as they do.
        let mut free = BinaryHeap::from(vec![Reverse(0_u64); used as usize]);
        for _ in 0..tasks {
            if let Some(mut soonest) = free.peek_mut() {
                soonest.0 = (f64::from_bits(soonest.0) + sizes.sample(stream)).to_bits();
            }
        }
        Ok(free.iter().fold(0.0, |last: f64, end| last.max(f64::from_bits(end.0))))
    };
    driver::run_repeated((tasks, super::DEFAULT_BUDGET, MOST_RUNS), options, experiment, main)
}
