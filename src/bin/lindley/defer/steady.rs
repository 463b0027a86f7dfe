//! `defer` for a steady stream of jobs.

use std::path::Path;

use lindley::deferral::{Demand, Figure, Policy};
use lindley::simulate::{Report, deferral::least_laxity_level_for};
use lindley::{Dist, Error};

use super::{Args, add_check, describe, part, unit_of};
use crate::answer::Answer;
use crate::check::or_simulated;
use crate::failure::{Failure, Outcome};
use crate::plot::{self, Chart, Mark};
use crate::table::Unit;
use crate::values;

#[derive(Debug, clap::Args)]
#[group(id = "stream", conflicts_with = "file")]
#[command(next_help_heading = "A steady stream of jobs")]
pub struct Flags {
    /// Poisson arrivals at this rate
    #[arg(long, value_name = "RATE", value_parser = values::rate)]
    arrival_rate: Option<f64>,
    /// A job's time at full power
    #[arg(long, value_name = "LAW", value_parser = values::law)]
    service: Option<Dist>,
    /// The time that a job has to spare, independent of its service time
    #[arg(long, value_name = "LAW", value_parser = values::law)]
    laxity: Option<Dist>,
    /// In place of --laxity: the laxity over the service time
    #[arg(long, value_name = "LAW", value_parser = values::law, conflicts_with = "laxity")]
    relative_laxity: Option<Dist>,
}

impl Flags {
    /// The demand, with its laxity changed by `stretch`.
    fn demand(&self, stretch: impl Fn(&Dist) -> lindley::Result<Dist>) -> Outcome<Demand> {
        Ok(match (self.arrival_rate, self.service.clone(), &self.laxity, &self.relative_laxity) {
            (Some(rate), Some(service), Some(laxity), _) => {
                Demand::new(rate, service, stretch(laxity)?)?
            }
            (Some(rate), Some(service), _, Some(laxity)) => {
                Demand::relative(rate, service, stretch(laxity)?)?
            }
            _ => {
                return Err(Failure::usage(
                    "give --arrival-rate, --service and --laxity, or the FILE of a log",
                ));
            }
        })
    }
}

pub fn run(args: &Args) -> Outcome<Answer> {
    let demand = args
        .stream
        .demand(|laxity| Ok(laxity.clone()))?
        .with_power(args.shared.power.map_or(1.0, |power| power.value_in(None)))?;
    if args.shared.max_power.is_some() && !args.check.check {
        return Err(Failure::usage(
            "no formula covers --max-power: add --check to simulate it, or give a log",
        ));
    }
    let mut answer = Answer::new("Service deferral in a steady state");
    describe(&mut answer, &demand);
    answer.warn(
        "the capacity quantiles hold only if jobs come as often at every hour; under a daily \
         cycle the power to contract for can be several times as much, so replay a log",
    );
    let mut policies = args.policies(&demand)?;
    if let Some(max_miss) = args.shared.max_miss {
        lower_levels(args, &demand, max_miss, &mut policies, &mut answer)?;
    }
    // Bad input is refused before any time goes into a simulation.
    policies.iter().try_for_each(|&policy| match demand.solve(policy) {
        Err(error) if error.is_invalid_input() => Err(error),
        _ => Ok(()),
    })?;
    let report = args.cross_check(&demand, &policies)?;
    let parts = policies.iter().map(|&policy| solved(args, &demand, policy, report.as_ref()));
    answer.named(Some("policies"), &parts.collect::<Outcome<Vec<_>>>()?);
    add_check(&mut answer, report.as_ref());
    if let Some(path) = &args.plot.plot {
        draw(path, &args.stream, &demand)?;
    }
    Ok(answer)
}

fn lower_levels(
    args: &Args,
    demand: &Demand,
    max_miss: f64,
    policies: &mut [Policy],
    answer: &mut Answer,
) -> Outcome<()> {
    if args.shared.level.is_some() {
        return Err(Failure::usage("--max-miss finds the levels, so it cannot go with --level"));
    }
    answer.number("max_miss", Unit::Share, max_miss);
    for policy in policies {
        match policy {
            Policy::EqualService { level } => *level = demand.equal_service_level_for(max_miss)?,
            Policy::LeastLaxity { level } => {
                match args
                    .check
                    .simulate(&[], |options| least_laxity_level_for(demand, max_miss, options))
                {
                    Ok(lowest) => {
                        *level = lowest;
                        answer
                            .warn("the level of least_laxity comes from simulation; --check measures its misses");
                    }
                    Err(failure)
                        if failure.cause().is_some_and(|cause| !cause.is_invalid_input()) =>
                    {
                        answer.warn(format!("least_laxity stays at the minimum level, and may not meet --max-miss: {failure}"));
                    }
                    Err(failure) => return Err(failure),
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn solved(
    args: &Args,
    demand: &Demand,
    policy: Policy,
    report: Option<&Report>,
) -> Outcome<Answer> {
    let capacity = match demand.solve(policy) {
        Err(error) if !matches!(error, Error::NoFormula { .. }) => return Err(error.into()),
        capacity => capacity,
    };
    let mut figures = vec![Figure::Variance, Figure::Cv2];
    figures.extend(args.quantiles().into_iter().map(Figure::CapacityQuantile));
    figures.extend([Figure::MeanInSystem, Figure::MissProbability]);
    if let Policy::LeastLaxity { .. } | Policy::CappedLeastLaxity { .. } = policy {
        figures.push(Figure::Frontier);
    }
    let mut part = part(policy);
    // At a level that simulation found, the limit's 0 would hide the misses that it allows.
    let allowed = args
        .shared
        .max_miss
        .filter(|_| matches!(policy, Policy::LeastLaxity { level } if level != demand.min_level()));
    for figure in figures {
        if let (Figure::MissProbability, Some(allowed)) = (figure, allowed) {
            let key = figure.to_string();
            match report
                .and_then(|it| it.get(format!("{}.{key}", policy.name())).ok())
                .map(|row| row.estimate())
            {
                Some(simulated) => {
                    part.figure(&key, Unit::Share, simulated.value(), simulated.method())
                }
                None => part
                    .set(&key, serde_json::Value::Null)
                    .row(&key, format!("about {}", Unit::Share.show(allowed))),
            };
            continue;
        }
        let found = capacity
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|it| Ok((it.figure(figure)?, it.method_of(figure))));
        let key = figure.to_string();
        part.try_figure(
            &key,
            unit_of(&key),
            or_simulated(found, report, format!("{}.{key}", policy.name())),
        )?;
        if let Figure::CapacityQuantile(p) = figure {
            part.move_to_list(&key, "capacity_quantiles", "p", p.into());
        }
    }
    // A figure that is absent has its own warning, and one that was simulated needs none.
    if let Ok(capacity) = capacity.as_ref().map(|capacity| capacity.warnings()) {
        capacity.iter().filter(|text| !text.contains("no formula")).fold(&mut part, Answer::warn);
    }
    Ok(part)
}

/// Figure 9 for these laws: the laxity is stretched, and each policy takes its default level.
fn draw(path: &Path, flags: &Flags, demand: &Demand) -> Outcome<()> {
    const STEPS: u32 = 32;
    let own = demand.deferrability();
    let mut curves = vec![Vec::new(); demand.policies()?.len()];
    for step in 0..=STEPS {
        // The curves bend most near 0.
        let wanted = (2.0 * own).max(10.0) * (f64::from(step) / f64::from(STEPS)).powi(2);
        let stretched = flags.demand(|laxity| match (wanted, own) {
            (0.0, _) => Dist::deterministic(0.0),
            (_, 0.0) if flags.laxity.is_some() => Dist::exponential(wanted * demand.mean_service()),
            (_, 0.0) => Dist::exponential(wanted),
            _ => laxity.scaled(wanted / own),
        })?;
        for (curve, capacity) in curves.iter_mut().zip(stretched.compare()?) {
            curve.extend(capacity.cv2().map(|cv2| (wanted, cv2)));
        }
    }
    let mut chart = Chart::new(
        "Variability of capacity under each policy",
        ("deferrability: mean laxity over mean service time", Unit::Plain),
        ("cv² of capacity", Unit::Plain),
    );
    let compared = demand.compare()?;
    for (capacity, curve) in
        compared.iter().zip(curves).skip(1).filter(|(_, curve)| curve.len() > 1)
    {
        // Least Laxity First lies on Equal Service.
        let is_hidden = matches!(capacity.policy(), Policy::LeastLaxity { .. });
        chart =
            chart.with(if is_hidden { Mark::Dashes } else { Mark::Line }, capacity.policy(), curve);
    }
    let here = compared.iter().skip(1).filter_map(|capacity| Some((own, capacity.cv2().ok()?)));
    plot::save(path, &[chart.with(Mark::Points, "these jobs", here)])
}
