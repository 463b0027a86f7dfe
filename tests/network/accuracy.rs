//! Measures the approximations for the table in the guide:
//! `cargo test --test network accuracy -- --ignored --nocapture`.

use lindley::network::{Class, Network, NetworkState, Station};
use lindley::simulate::{self, Options};
use lindley::{Dist, Figure, MethodKind};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Stream;

use crate::closed::with_classes;
use crate::with_law;

/// Relative errors of throughput, response end to end, and response of one visit; and the
/// figures that are past their tolerance.
#[derive(Default)]
struct Errors([Vec<f64>; 3], Vec<String>);

impl Errors {
    /// Notes a figure that is past its documented tolerance, but for `noise` in the truth.
    fn add(&mut self, solution: &NetworkState, truth: impl Fn(&str) -> f64, noise: f64) {
        let mut rows = vec![
            (
                0,
                "throughput".to_owned(),
                solution.throughput().unwrap(),
                solution.method_of(Figure::Throughput),
            ),
            (1, "mean_response".to_owned(), solution.mean_response().unwrap(), solution.method()),
        ];
        for (index, class) in
            solution.classes().iter().enumerate().filter(|_| solution.classes().len() > 1)
        {
            rows.push((
                0,
                format!("classes.{index}.throughput"),
                class.throughput().unwrap(),
                solution.method_of(Figure::Throughput),
            ));
            rows.push((
                1,
                format!("classes.{index}.mean_response"),
                class.mean_response().unwrap(),
                solution.method(),
            ));
        }
        for (at, steady) in solution.stations().iter().enumerate() {
            rows.push((
                2,
                format!("stations.{at}.mean_response"),
                steady.mean_response().unwrap(),
                steady.method(),
            ));
        }
        for (column, name, value, method) in
            rows.into_iter().filter(|row| row.3.kind() != MethodKind::Exact)
        {
            let error = (value / truth(&name) - 1.0).abs();
            if error > method.tolerance() + noise {
                self.1.push(format!("{name} is off by {error} by {method}"));
            }
            self.0[column].push(error);
        }
    }

    fn add_simulated(&mut self, network: &Network) {
        let options = Options::seeded(1).with_job_budget(1_500_000).unwrap();
        let estimates = simulate::estimate(network, &options).unwrap();
        self.add(&network.solve().unwrap(), |name| estimates.get(name).unwrap().value(), 0.05);
    }

    fn print(self, title: &str) {
        let cells = self.0.map(|mut errors| {
            errors.sort_by(f64::total_cmp);
            let at = |p: f64| 100.0 * errors[((errors.len() - 1) as f64 * p) as usize];
            if errors.is_empty() {
                "exact".into()
            } else {
                format!("{:.1}% / {:.0}% / {:.0}%", at(0.5), at(0.95), at(1.0))
            }
        });
        println!("| {title} | {} |", cells.join(" | "));
        assert_eq!(self.1, [""; 0]);
    }
}

fn law(stream: &mut Stream, mean: f64) -> Dist {
    match stream.random_range(0..5) {
        0 => Dist::deterministic(mean),
        1 => Dist::erlang(mean, 3),
        2 => Dist::exponential(mean),
        3 => Dist::lognormal(mean, 2.0),
        _ => Dist::balanced_hyperexponential(mean, 4.0),
    }
    .unwrap()
}

/// Two to five stations in a line, at loads of 0.3 to 0.9 for one job in a unit of time. The
/// share `back` of jobs goes from the last station to the first.
fn line(stream: &mut Stream, back: f64) -> Vec<Station> {
    let size = stream.random_range(2..6);
    let one = |at: usize| {
        let servers = [1, 1, 2, 4, 8][stream.random_range(0..5)];
        let mean = stream.random_range(0.3..0.9) * servers as f64 * (1.0 - back);
        let (to, share) = if at + 1 < size { (at + 1, 1.0) } else { (0, back) };
        with_law(at, law(stream, mean), servers).with_route(&format!("s{to}"), share).unwrap()
    };
    (0..size).map(one).collect()
}

#[test]
#[ignore = "takes minutes"]
fn open_networks() {
    for (title, most_back) in [("Open, a line", 0.0), ("Open, a loop", 0.75)] {
        let (mut errors, stream) = (Errors::default(), &mut Stream::seed_from_u64(1));
        for _ in 0..60 {
            let back = most_back * stream.random_range(0.2..1.0);
            errors.add_simulated(&Network::poisson(1.0, &line(stream, back)).unwrap());
        }
        errors.print(title);
    }
}

#[test]
#[ignore = "takes minutes"]
fn closed_networks_with_general_service() {
    let (mut errors, stream) = (Errors::default(), &mut Stream::seed_from_u64(2));
    for _ in 0..150 {
        let users = 2f64.powf(stream.random_range(1.0..6.0)) as u64;
        let think = users as f64 * stream.random_range(-0.5..1.0f64).max(0.0);
        errors.add_simulated(&Network::closed(users, think, &line(stream, 0.0)).unwrap());
    }
    errors.print("Closed, general service");
}

#[test]
#[ignore = "takes minutes"]
fn closed_networks_with_service_that_differs_by_class() {
    let (mut errors, stream) = (Errors::default(), &mut Stream::seed_from_u64(4));
    for _ in 0..60 {
        let stations = line(stream, 0.0);
        let class = |index: u64| {
            let users = stream.random_range(2..20);
            let think = 2.0 * users as f64 * stream.random_range(-0.5..1.0f64).max(0.0);
            let class = Class::new(&format!("c{index}"), users, think).unwrap();
            stations.iter().fold(class, |class, station| {
                let mean = station.service().mean() * stream.random_range(0.3..1.7);
                class.with_service(station.name(), law(stream, mean)).unwrap()
            })
        };
        errors.add_simulated(
            &Network::closed_classes(&(0..2).map(class).collect::<Vec<_>>(), &stations).unwrap(),
        );
    }
    errors.print("Closed, service that differs by class");
}

/// The truth is the exact solution. The approximation is forced by classes of one user who
/// hardly ever come, which enlarge the lattice and nothing else.
#[test]
#[ignore = "takes seconds"]
fn closed_networks_with_many_classes() {
    let (mut errors, stream) = (Errors::default(), &mut Stream::seed_from_u64(3));
    for _ in 0..300 {
        let servers: Vec<u64> = (0..stream.random_range(2..6))
            .map(|_| [1, 1, 2, 4, 8][stream.random_range(0..5)])
            .collect();
        let count = stream.random_range(2..5);
        let mut class = |_| {
            let users = stream.random_range(2..if count == 4 { 12 } else { 30 });
            let visits = servers
                .iter()
                .map(|&count| count as f64 * stream.random_range(0.05..1.0))
                .collect();
            (users, (count * users) as f64 * stream.random_range(-0.5..1.0f64).max(0.0), visits)
        };
        let mut classes: Vec<(u64, f64, Vec<f64>)> = (0..count).map(&mut class).collect();
        let exact = with_classes(&classes, &servers).solve().unwrap();
        classes.extend((0..21).map(|_| (1, 1e9, [vec![0.0; servers.len()], vec![1.0]].concat())));
        let rough = with_classes(&classes, &[&servers[..], &[0]].concat()).solve().unwrap();
        assert_eq!(
            [exact.method().kind(), rough.method().kind()],
            [MethodKind::Exact, MethodKind::Approximate]
        );
        let truth = |name: &str| match name.split('.').collect::<Vec<_>>()[..] {
            ["throughput"] => exact.throughput().unwrap(),
            ["mean_response"] => exact.mean_response().unwrap(),
            [list, index, figure] => {
                let index: usize = index.parse().unwrap();
                match (list, figure, exact.classes().get(index)) {
                    ("stations", ..) => exact
                        .stations()
                        .get(index)
                        .map_or(f64::NAN, |it| it.mean_response().unwrap()),
                    (_, "throughput", Some(class)) => class.throughput().unwrap(),
                    (.., class) => class.map_or(f64::NAN, |class| class.mean_response().unwrap()),
                }
            }
            _ => unreachable!(),
        };
        errors.add(&rough, truth, 0.0);
    }
    errors.0.iter_mut().for_each(|column| column.retain(|error| !error.is_nan()));
    errors.print("Closed, many classes");
}
