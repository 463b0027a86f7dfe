//! The command `network`: solve, size and check a network of queues from a file.

use std::path::{Path, PathBuf};

use lindley::network::{Network, NetworkState};
use lindley::simulate::{self, Comparison, Report};
use lindley::{Error, Figure, Method, Target, io};
use serde_json::{Value, json};

use crate::answer::{Answer, number};
use crate::check::{CheckFlags, or_simulated};
use crate::failure::{Failure, Outcome};
use crate::figures::unit_of;
use crate::plot::{self, Chart, Mark, PlotFlag};
use crate::table::Unit;
use crate::target_flags::{self, Bound};
use crate::values;

const END_TO_END: [Figure; 3] = [Figure::Throughput, Figure::MeanResponse, Figure::MeanInSystem];

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The network, as TOML; - for standard input
    file: PathBuf,
    /// The total arrival rate of an open network, in place of the file's
    #[arg(long, value_name = "RATE", value_parser = values::rate, conflicts_with = "population")]
    arrival_rate: Option<f64>,
    /// The population of a closed network, in place of the file's
    #[arg(long, value_name = "N", value_parser = values::count)]
    population: Option<u64>,
    /// Find the cheapest servers for this mean response, end to end
    #[arg(long, value_name = "mean=TIME", value_parser = target_flags::bound)]
    max_response: Option<Bound>,
    /// A percentile to show, as 0.99 or p99, by simulation where no formula gives it; repeats
    #[arg(long, value_name = "P", value_parser = values::probability)]
    quantile: Vec<f64>,
    /// Show each station's service level: the share of visits that start within this time
    #[arg(long, value_name = "TIME", value_parser = values::time)]
    within: Option<f64>,
    #[command(flatten)]
    check: CheckFlags,
    #[command(flatten)]
    plot: PlotFlag,
}

type Found = lindley::Result<(f64, Method)>;

/// Where a figure comes from: the formulas if they give it, and otherwise the simulation.
struct Sources<'a> {
    solution: &'a lindley::Result<NetworkState>,
    report: Option<&'a Report>,
}

pub fn run(args: &Args) -> Outcome<Answer> {
    let (network, mut answer) = describe(args)?;
    let solution = match network.solve() {
        Err(error) if !(args.check.check && matches!(error, Error::NoFormula { .. })) => {
            return Err(error.into());
        }
        solution => solution,
    };
    let quantiles = |figure: fn(f64) -> Figure| args.quantile.iter().copied().map(figure);
    let responses: Vec<Figure> = quantiles(Figure::ResponseQuantile).collect();
    let mut asked: Vec<Figure> = args.within.map(Figure::ServiceLevel).into_iter().collect();
    asked.extend(quantiles(Figure::WaitQuantile).chain(quantiles(Figure::ResponseQuantile)));
    let report = (args.check.check || !responses.is_empty())
        .then(|| args.check.simulate(&asked, |options| simulate::cross_check(&network, options)))
        .transpose()?;
    let sources = Sources { solution: &solution, report: report.as_ref() };
    answer.figures(&[&END_TO_END[..], &responses].concat(), |figure| {
        sources.end_to_end(None, figure)
    })?;
    let rows = responses.iter().enumerate();
    for (place, row) in
        rows.filter_map(|(at, figure)| Some((at, sources.report?.get(figure).ok()?)))
    {
        let (low, high) = row.estimate().interval();
        answer.add_to_entry(
            "response_quantiles",
            place,
            "interval",
            json!([number(low), number(high)]),
        );
        if !args.check.check {
            answer.row(
                &format!("{}, 95% interval", row.name()),
                format!("{} to {}", Unit::Time.show(low), Unit::Time.show(high)),
            );
        }
    }
    if let Ok(solution) = &solution {
        add_limits(&mut answer, &network, solution);
    }
    if network.classes().len() > 1 {
        let classes =
            (0..network.classes().len()).map(|class| sources.class(&network, class, &responses));
        answer.list("classes", &classes.collect::<Outcome<Vec<_>>>()?);
    }
    let stations = (0..network.stations().len()).map(|at| sources.station(&network, at, &asked));
    answer.list("stations", &stations.collect::<Outcome<Vec<_>>>()?);
    if let Some(report) = &report {
        if args.check.check {
            answer.check_with(report, |row| label(&network, row));
        }
        answer.warn_all(report.warnings());
    }
    if let Some(path) = &args.plot.plot {
        draw(path, &network, &solution?)?;
    }
    Ok(answer)
}

/// The network that the file and the flags give, and the head of the answer.
fn describe(args: &Args) -> Outcome<(Network, Answer)> {
    let mut network = io::read_network(&args.file)?;
    if let Some(rate) = args.arrival_rate {
        network = network.with_arrival_rate(rate)?;
    }
    if let Some(population) = args.population {
        network = network.with_population(population)?;
    }
    let mut answer = Answer::new(&network);
    if let Some(bound) = args.max_response {
        if bound.quantile.is_some() {
            return Err(Failure::usage(
                "--max-response must be a mean for a network, as mean=2s; --quantile shows a percentile",
            ));
        }
        let targets = [Target::mean_response(bound.limit)?];
        let sizing = network.servers_for(&targets)?;
        answer = Answer::new(format!(
            "The cheapest servers for {}: {network}",
            target_flags::describe(&targets)
        ));
        answer.number("cost", Unit::Plain, sizing.cost()).warn_all(sizing.warnings());
        network = sizing.network().clone();
    }
    answer.set("model", network.to_string()).set("population", network.population());
    if network.stations().iter().any(|station| station.service().given_percentiles().is_some()) {
        answer.warn(crate::workload_flags::PERCENTILES_WARNING);
    }
    Ok((network, answer))
}

fn add_limits(answer: &mut Answer, network: &Network, solution: &NetworkState) {
    match solution.bottleneck() {
        Some(at) => answer.text("bottleneck", network.stations()[at].name()),
        None => answer.set("bottleneck", Value::Null),
    };
    answer
        .number("max_throughput", Unit::Rate, solution.max_throughput())
        .warn_all(solution.warnings());
    let bounds = solution.bounds();
    let (throughput, response) = (bounds.throughput(), bounds.mean_response());
    let pair = |(min, max): (f64, f64)| json!({ "min": number(min), "max": number(max) });
    let saturation = bounds.saturation_population();
    answer.set("bounds", json!({ "throughput": pair(throughput), "mean_response": pair(response), "saturation_population": saturation.map(number) }));
    let range =
        |unit: Unit, (min, max): (f64, f64)| format!("{} to {}", unit.show(min), unit.show(max));
    match saturation {
        Some(users) => answer
            .row("saturation population", Unit::Plain.show(users))
            .row("bounds on throughput", range(Unit::Rate, throughput))
            .row("bounds on mean response", range(Unit::Time, response)),
        None => answer.row("least mean response", Unit::Time.show(response.0)),
    };
}

impl Sources<'_> {
    fn solved(&self) -> lindley::Result<&NetworkState> {
        self.solution.as_ref().map_err(Error::clone)
    }

    fn end_to_end(&self, class: Option<usize>, figure: Figure) -> Found {
        let found = self.solved().and_then(|solution| {
            let value = class.map_or(solution.figure(figure), |class| {
                solution.classes()[class].figure(figure)
            })?;
            Ok((
                value,
                if figure == Figure::Throughput {
                    solution.method_of(Figure::Throughput)
                } else {
                    solution.method()
                },
            ))
        });
        let prefix = class.map(|class| format!("classes.{class}.")).unwrap_or_default();
        or_simulated(found, self.report, format_args!("{prefix}{figure}"))
    }

    fn class(&self, network: &Network, index: usize, responses: &[Figure]) -> Outcome<Answer> {
        let class = &network.classes()[index];
        let mut answer = Answer::new(class.name());
        answer.set("name", class.name()).count("population", class.population());
        answer.figures(&[&END_TO_END[..2], responses].concat(), |figure| {
            self.end_to_end(Some(index), figure)
        })?;
        if let Ok(solution) = self.solution {
            let parts = solution.classes()[index].stations().iter().zip(network.stations()).map(
                |(steady, station)| {
                    let shown = [
                        Figure::Throughput,
                        Figure::Utilization,
                        Figure::MeanWait,
                        Figure::MeanResponse,
                        Figure::MeanInSystem,
                    ];
                    let figures = shown.into_iter().map(|figure| {
                        (figure.to_string(), steady.figure(figure).ok().map(number).into())
                    });
                    std::iter::once(("name".to_owned(), Value::from(station.name())))
                        .chain(figures)
                        .collect::<Value>()
                },
            );
            answer.set("stations", parts.collect::<Value>());
        }
        Ok(answer)
    }

    fn station(&self, network: &Network, at: usize, asked: &[Figure]) -> Outcome<Answer> {
        let station = &network.stations()[at];
        let mut answer = Answer::new(station.name());
        answer.set("name", station.name());
        match station.servers() {
            Some(servers) => answer.count("servers", servers),
            None => answer.number("servers", Unit::Plain, f64::INFINITY),
        };
        if let Ok(solution) = self.solution {
            answer.number("visits", Unit::Plain, solution.visits()[at]);
        }
        answer.figures(&[Figure::BASIC, asked].concat(), |figure| {
            let found = self.solved().and_then(|solution| {
                let steady = &solution.stations()[at];
                Ok((steady.figure(figure)?, steady.method_of(figure)))
            });
            or_simulated(found, self.report, format_args!("stations.{at}.{figure}"))
        })?;
        // With a row for each station, all the figures would not fit on a line.
        let is_long = network.stations().len() > 5;
        answer.keep_rows(|key| {
            !(is_long && matches!(key, "wait_probability" | "mean_queue_length" | "mean_in_system"))
        });
        Ok(answer)
    }
}

/// A row of the check, by the name of its station or class.
fn label(network: &Network, row: &Comparison) -> (String, Unit) {
    let owner = |list: &str| {
        let (index, figure) = row.name().strip_prefix(list)?.split_once('.')?;
        Some((index.parse::<usize>().ok()?, figure))
    };
    let label = match (owner("stations."), owner("classes.")) {
        (Some((at, figure)), _) => format!("{}: {figure}", network.stations()[at].name()),
        (_, Some((class, figure))) => format!("{}: {figure}", network.classes()[class].name()),
        _ => row.name().to_owned(),
    };
    (label, row.figure().map_or(Unit::Plain, unit_of))
}

/// Throughput and response against population or load, with their bounds.
fn draw(path: &Path, network: &Network, solution: &NetworkState) -> Outcome<()> {
    const STEPS: u32 = 48;
    let (axis, here, end) = match network.population() {
        Some(users) => {
            let knee = solution
                .bounds()
                .saturation_population()
                .filter(|knee| knee.is_finite())
                .unwrap_or(0.0);
            (
                ("population", Unit::Plain),
                users as f64,
                (2.0 * knee).max(1.25 * users as f64).clamp(10.0, 1e6),
            )
        }
        None => {
            let (rate, most) = (solution.throughput()?, solution.max_throughput());
            (
                ("arrival rate", Unit::Rate),
                rate,
                if most.is_finite() { (0.96 * most).max(rate) } else { 2.0 * rate },
            )
        }
    };
    let solved_at = |x: f64| match network.population() {
        Some(_) => network.clone().with_population(x as u64)?.solve(),
        None => network.clone().with_arrival_rate(x)?.solve(),
    };
    let place = |step: u32| end * f64::from(step) / f64::from(STEPS);
    let mut places: Vec<f64> = (0..=STEPS)
        .map(place)
        .map(|x| if network.population().is_some() { x.round().max(1.0) } else { x })
        .collect();
    places.push(here);
    places.sort_by(f64::total_cmp);
    places.dedup();
    let curve: Vec<(f64, NetworkState)> =
        places.into_iter().filter_map(|x| Some((x, solved_at(x).ok()?))).collect();
    let chart = |name: &str, figure: Figure, bound: (&str, &dyn Fn(&NetworkState) -> f64)| {
        let value = |solution: &NetworkState| solution.figure(figure).unwrap_or(f64::INFINITY);
        Chart::new(format!("{name} against {}", axis.0), axis, (name, unit_of(figure)))
            .with(Mark::Line, name, curve.iter().map(|(x, solution)| (*x, value(solution))))
            .with(Mark::Dashes, bound.0, curve.iter().map(|(x, solution)| (*x, bound.1(solution))))
            .with(Mark::Points, "this network", [(here, value(solution))])
    };
    let ceiling = |solution: &NetworkState| match network.population() {
        Some(_) => solution.bounds().throughput().1,
        None => solution.max_throughput(),
    };
    let floor = |solution: &NetworkState| solution.bounds().mean_response().0;
    plot::save(
        path,
        &[
            chart("throughput", Figure::Throughput, ("upper bound", &ceiling)),
            chart("mean response", Figure::MeanResponse, ("lower bound", &floor)),
        ],
    )
}
