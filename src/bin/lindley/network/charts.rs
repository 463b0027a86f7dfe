//! The plots of `network`: throughput and response against population or load, with their bounds.

use lindley::evaluate::{Key, Part};
use lindley::network::{Bounds, Network};
use lindley::{Figure, Question, evaluate};
use serde_json::{Map, Value};

use crate::figures::unit_of;
use crate::plot::{Chart, Mark};
use crate::table::Unit;

const STEPS: u32 = 48;
/// Each point of a network without a formula takes a run.
const SIMULATED_STEPS: u32 = 10;

/// The network at one population or arrival rate.
struct Point {
    x: f64,
    throughput: f64,
    /// Of all jobs, and then of each class if there are several.
    responses: Vec<f64>,
    bounds: Option<Bounds>,
}

impl Point {
    fn solved(x: f64, network: &Network) -> lindley::Result<Self> {
        let state = network.solve()?;
        let classes = state.classes().iter().filter(|_| state.classes().len() > 1);
        let responses =
            [state.mean_response()].into_iter().chain(classes.map(|it| it.mean_response()));
        let responses = responses.collect::<Result<_, _>>()?;
        Ok(Self { x, throughput: state.throughput()?, responses, bounds: Some(*state.bounds()) })
    }

    fn simulated(x: f64, network: &Network, question: &Question) -> lindley::Result<Self> {
        let answer = evaluate(network, question)?;
        let value = |key: Key| answer.get(key).map_or(f64::NAN, |it| it.value());
        let classes = (0..network.classes().len()).filter(|_| network.classes().len() > 1);
        let parts = [Part::Whole].into_iter().chain(classes.map(Part::Class));
        let responses = parts.map(|part| value(Key::new(part, Figure::MeanResponse))).collect();
        Ok(Self { x, throughput: value(Figure::Throughput.into()), responses, bounds: None })
    }
}

/// `answer` is the network's evaluation as JSON, and `question` is for any runs.
pub fn charts(network: &Network, answer: &Map<String, Value>, question: &Question) -> Vec<Chart> {
    let has_formula = Point::solved(0.0, network).is_ok();
    let most = answer.get("max_throughput").and_then(Value::as_f64);
    let (axis, here, end) = match network.population() {
        Some(users) => {
            let knee = answer.get("bounds").and_then(|it| it["saturation_population"].as_f64());
            let users = users as f64;
            let end = (2.0 * knee.unwrap_or(users)).max(1.25 * users).clamp(10.0, 1e6);
            (("population", Unit::Plain), users, end)
        }
        None => {
            let (rate, busiest) =
                (network.arrival_rate().unwrap_or(0.0), if has_formula { 0.96 } else { 0.9 });
            (
                ("arrival rate", Unit::Rate),
                rate,
                most.map_or(2.0 * rate, |most| rate.max(busiest * most)),
            )
        }
    };
    let point = |x: f64| {
        let other = match network.population() {
            Some(_) => network.clone().with_population(x as u64),
            None => network.clone().with_arrival_rate(x),
        }?;
        if has_formula { Point::solved(x, &other) } else { Point::simulated(x, &other, question) }
    };
    let steps = if has_formula { STEPS } else { SIMULATED_STEPS };
    let place = |step: u32| match end * f64::from(step) / f64::from(steps) {
        x if network.population().is_some() => x.round().max(1.0),
        // Without traffic the mix of classes is lost.
        x if network.classes().len() > 1 => x.max(1e-3 * end),
        x => x,
    };
    let mut places: Vec<f64> = (u32::from(!has_formula)..=steps).map(place).chain([here]).collect();
    places.sort_by(f64::total_cmp);
    places.dedup();
    let curve: Vec<Point> = places.into_iter().filter_map(|x| point(x).ok()).collect();
    let line = |y: &dyn Fn(&Point) -> Option<f64>| -> Vec<(f64, f64)> {
        curve.iter().filter_map(|point| Some((point.x, y(point)?))).collect()
    };
    let mark = if has_formula { Mark::Line } else { Mark::Dotted };
    let chart = |name: &str, whose: &str, y: &dyn Fn(&Point) -> f64| {
        let is_given = name == "throughput" && network.population().is_none();
        let source = if has_formula || is_given { "" } else { ", simulated" };
        Chart::new(format!("The {name} against {}{source}", axis.0), axis, (name, unit_of(name)))
            .with(mark, whose, line(&|point| Some(y(point))))
            .and(Mark::Points, "this network", line(&|point| (point.x == here).then(|| y(point))))
    };
    let ceiling =
        line(&|point| network.population().map_or(most, |_| Some(point.bounds?.throughput().1)));
    let throughput = chart("throughput", "throughput", &|point| point.throughput);
    let classes = network.classes().iter().filter(|_| network.classes().len() > 1);
    let response = chart("mean response", "all jobs", &|point| point.responses[0]);
    let response = classes.zip(1..).fold(response, |chart, (class, at)| {
        chart.with(mark, class.name(), line(&|point| Some(point.responses[at])))
    });
    let floor = line(&|point| Some(point.bounds?.mean_response().0));
    vec![
        throughput.with(Mark::Limit, "upper bound", ceiling),
        response.with_log_y_if_flat().with(Mark::Limit, "lower bound", floor),
    ]
}
