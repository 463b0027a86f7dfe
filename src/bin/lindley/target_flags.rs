//! The targets that a size must meet.

use lindley::Target;

use crate::answer::Answer;
use crate::failure::{Failure, Outcome};
use crate::figures::{label, unit_of};
use crate::table::Unit;
use crate::values;

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Targets (all are met)")]
pub struct TargetFlags {
    /// The longest wait of served jobs, as mean=50ms or p99=200ms; repeats
    #[arg(long, value_name = "FIGURE=TIME", value_parser = bound)]
    max_wait: Vec<Bound>,
    /// The longest response time (wait and service), written the same way; repeats
    #[arg(long, value_name = "FIGURE=TIME", value_parser = bound)]
    max_response: Vec<Bound>,
    /// The least share of arrivals that start service within the time of --within
    #[arg(long, value_name = "SHARE", value_parser = values::share)]
    service_level: Option<f64>,
    /// The greatest share of admitted jobs that wait at all
    #[arg(long, value_name = "SHARE", value_parser = values::share)]
    max_wait_probability: Option<f64>,
    /// The greatest share of arrivals turned away
    #[arg(long, value_name = "SHARE", value_parser = values::share)]
    max_blocking: Option<f64>,
    /// The greatest share of admitted jobs that give up
    #[arg(long, value_name = "SHARE", value_parser = values::share)]
    max_abandon: Option<f64>,
    /// The greatest share of requests that fail: turned away, given up or timed out, with no retry left
    #[arg(long, value_name = "SHARE", value_parser = values::share)]
    max_failure: Option<f64>,
    /// The greatest share of time that servers are busy
    #[arg(long, value_name = "SHARE", value_parser = values::share)]
    max_utilization: Option<f64>,
}

/// A ceiling on a time: on its quantile, or else on its mean.
#[derive(Debug, Clone, Copy)]
pub struct Bound {
    quantile: Option<f64>,
    limit: f64,
}

pub fn bound(text: &str) -> Result<Bound, String> {
    let rule = "it must say which figure is bounded, as mean=50ms or p99=200ms";
    let (figure, limit) = text.split_once('=').ok_or(rule)?;
    let quantile = match figure.trim() {
        "mean" => None,
        name if name.starts_with(['p', 'P']) => Some(values::probability(name)?),
        _ => return Err(rule.into()),
    };
    Ok(Bound { quantile, limit: values::time(limit).map_err(|error| error.to_string())? })
}

impl Bound {
    pub fn on_wait(&self) -> lindley::Result<Target> {
        self.quantile
            .map_or_else(|| Target::mean_wait(self.limit), |p| Target::wait_quantile(p, self.limit))
    }

    pub fn on_response(&self) -> lindley::Result<Target> {
        self.quantile.map_or_else(
            || Target::mean_response(self.limit),
            |p| Target::response_quantile(p, self.limit),
        )
    }
}

impl TargetFlags {
    /// The targets given, which may be none. `within` is the value of `--within`.
    pub fn targets(&self, within: Option<f64>) -> Outcome<Vec<Target>> {
        let waits = self.max_wait.iter().map(Bound::on_wait);
        let responses = self.max_response.iter().map(Bound::on_response);
        if self.service_level.is_some() && within.is_none() {
            return Err(Failure::usage("--service-level needs --within, as in 80% within 20s"));
        }
        let shares = [
            self.service_level.zip(within).map(|(share, time)| Target::service_level(share, time)),
            self.max_wait_probability.map(Target::wait_probability),
            self.max_blocking.map(Target::blocking_probability),
            self.max_abandon.map(Target::abandon_probability),
            self.max_failure.map(Target::failure_probability),
            self.max_utilization.map(Target::utilization),
        ];
        Ok(waits.chain(responses).chain(shares.into_iter().flatten()).collect::<Result<_, _>>()?)
    }

    /// The same, where there must be at least one.
    pub fn required(&self, within: Option<f64>) -> Outcome<Vec<Target>> {
        Some(self.targets(within)?).filter(|targets| !targets.is_empty()).ok_or_else(|| {
            Failure::usage(
                "give a target, such as --max-wait p99=200ms, --max-blocking 1%, \
                 or --service-level 80% --within 20s",
            )
        })
    }
}

/// Targets in readable units: `wait p99 ≤ 200 ms and utilization ≤ 80%`.
pub fn describe(targets: &[Target]) -> String {
    let one = |target: &Target| {
        let limit = unit_of(target.figure()).show(target.limit());
        match target.figure().over_all_jobs() {
            lindley::Figure::ServiceLevel(time) => {
                format!("service level ≥ {limit} within {}", Unit::Time.show(time))
            }
            figure => format!("{} ≤ {limit}", label(figure)),
        }
    };
    targets.iter().map(one).collect::<Vec<_>>().join(" and ")
}

impl Answer {
    /// Says whether a system that was given, called `subject`, meets the targets.
    pub fn score(&mut self, subject: &str, meets: Option<bool>, targets: &[Target]) -> &mut Self {
        match meets {
            Some(meets) => self.block(format_args!(
                "The {subject} {} {}.",
                if meets { "meets" } else { "misses" },
                describe(targets)
            )),
            None if targets.is_empty() => self,
            None => self.set("meets_targets", meets),
        }
    }

    /// Adds the people to schedule for these servers. Without shrinkage only JSON has them.
    pub fn staff(&mut self, servers: u64, shrinkage: Option<f64>) -> Outcome<&mut Self> {
        Ok(match shrinkage {
            Some(share) => self
                .count("staff", lindley::queue::staff_for(servers as f64, share)?)
                .after("servers"),
            None => self.set("staff", servers),
        })
    }
}
