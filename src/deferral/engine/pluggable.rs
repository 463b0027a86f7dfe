//! Runs a caller's scheduler, asking it again at every event.

use super::{Departure, Observer, Span};
use crate::deferral::{Job, PresentJob, Scheduler};
use crate::error::{Error, Number, Result};
use crate::require;

/// A scheduler may ask to decide again this often for each job, and a million times besides.
const DECISIONS_A_JOB: usize = 100;

/// Runs `jobs`, which are in order of arrival and count time from `origin` and power in `unit`.
pub(in crate::deferral) fn run(
    jobs: &[(usize, Job)],
    (origin, unit): (f64, f64),
    scheduler: &mut (impl Scheduler + ?Sized),
    observer: &mut impl Observer,
) -> Result<()> {
    let most = DECISIONS_A_JOB * jobs.len() + 1_000_000;
    let mut arrivals = jobs.iter().peekable();
    // Beside each job present: the job as it came, and the work that it had left at its deadline.
    let (mut present, mut originals) = (Vec::<PresentJob>::new(), Vec::<(&Job, f64)>::new());
    let mut levels = Vec::new();
    let mut now = 0.0;
    for _ in 0..most {
        while let Some((index, job)) = arrivals.next_if(|(_, job)| job.arrival <= now) {
            if job.service == 0.0 || job.leave <= now {
                observer.depart(Departure::new(*index, job, now, job.service, 0.0));
            } else {
                let (work, laxity, power) = (job.service, job.laxity(), job.weight * unit);
                present.push(PresentJob { index: *index, work, laxity, power });
                originals.push((job, 0.0));
            }
        }
        let mut next = arrivals.peek().map_or(f64::INFINITY, |(_, job)| job.arrival);
        if present.is_empty() && next.is_infinite() {
            return Ok(());
        }
        levels.clear();
        levels.resize(present.len(), 0.0);
        if !present.is_empty()
            && let Some(hold) = scheduler.decide(origin + now, &present, &mut levels)
        {
            require::that(hold > 0.0, "the time to a scheduler's next decision", hold, "positive")?;
            next = next.min((now + hold).max(now.next_up()));
        }

        let (mut capacity, mut shortest) = (0.0, f64::INFINITY);
        for ((job, (original, _)), &level) in present.iter().zip(&originals).zip(&levels) {
            capacity += original.weight * require::share("a scheduler's level", level)?;
            if job.work < level * shortest {
                shortest = job.work / level;
            }
            if original.leave < next {
                next = original.leave;
            }
        }
        // The step is kept apart from the clock, so that a job ends even if the clock cannot move.
        let step = shortest.min(next - now);
        let to = if shortest < next - now { now + shortest } else { next };
        if to > 1e200 {
            let reason =
                format!("the scheduler serves no job from time {} on", Number(origin + now));
            return Err(Error::no_answer("the replay", reason));
        }
        if to > now {
            observer.span(Span { from: now, to, capacity, jobs: present.len(), frontier: None });
        }
        let from = std::mem::replace(&mut now, to);

        for place in (0..present.len()).rev() {
            let (job, (original, late)) = (&mut present[place], &mut originals[place]);
            if from <= original.cutoff {
                *late = job.work - levels[place] * step.min(original.cutoff - from);
            }
            job.work -= levels[place] * step;
            job.laxity -= (1.0 - levels[place]) * step;
            if job.work <= 1e-13 * original.service || original.leave <= now {
                observer.depart(Departure::new(job.index, original, now, job.work, *late));
                present.swap_remove(place);
                originals.swap_remove(place);
            }
        }
    }
    Err(Error::past_limit("the number of a scheduler's decisions", "higher", most))
}
