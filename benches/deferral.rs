//! Replays with 500 jobs present, and how their time grows with ten times the jobs.

use std::hint::black_box;
use std::time::Instant;

use divan::Bencher;
use lindley::Dist;
use lindley::deferral::{Demand, Policy, RandomSubset, Site};
use lindley::simulate::deferral::sample_jobs;

const LEVEL: f64 = 0.4;
/// The offered load at which a level of 0.4, and Exact Scheduling at this laxity, hold 500 jobs.
const LOAD: f64 = 200.0;
const LAXITY: f64 = 1.5;

fn demand() -> Demand {
    Demand::new(LOAD, Dist::exponential(1.0).unwrap(), Dist::exponential(LAXITY).unwrap()).unwrap()
}

fn main() {
    let sites = [100_000, 1_000_000]
        .map(|jobs| Site::new(&sample_jobs(&demand(), jobs, 1).unwrap()).unwrap());
    let show = |name: &str, replay: &dyn Fn(&Site)| {
        let [short, long] = sites.each_ref().map(|site| {
            let start = Instant::now();
            replay(site);
            start.elapsed().as_secs_f64()
        });
        println!(
            "{name:20} 1e5 jobs {short:6.3} s, 1e6 jobs {long:6.3} s, ratio {:4.1}",
            long / short
        );
    };
    // `cargo test --all-targets` runs this program too, without the flag.
    if std::env::args().any(|argument| argument == "--bench") {
        let policies = [
            Policy::EqualService { level: LEVEL },
            Policy::LeastLaxity { level: LEVEL },
            Policy::ExpiringLaxity { level: LEVEL },
            Policy::ExactScheduling,
            Policy::CappedLeastLaxity { max_power: LOAD + 0.7 },
        ];
        for policy in policies {
            show(&policy.to_string(), &|site| drop(black_box(site.replay(policy).unwrap())));
        }
        show("Random subset", &|site| {
            black_box(site.replay_with(&mut RandomSubset::new(LEVEL, 1).unwrap()).unwrap());
        });
    }
    divan::main();
}

#[divan::bench(sample_count = 10)]
fn compare_exponential_laws(bencher: Bencher) {
    let demand = demand();
    bencher.bench(|| black_box(&demand).compare());
}

#[divan::bench(sample_count = 10)]
fn compare_any_laws(bencher: Bencher) {
    let (service, laxity) = (Dist::lognormal(1.0, 2.0).unwrap(), Dist::gamma(LAXITY, 0.5).unwrap());
    let demand = Demand::new(LOAD, service, laxity).unwrap();
    bencher.bench(|| black_box(&demand).compare());
}

#[divan::bench(sample_count = 10)]
fn exact_scheduling_quantile(bencher: Bencher) {
    let demand = demand();
    bencher.bench(|| black_box(&demand).solve(Policy::ExactScheduling)?.capacity_quantile(0.999));
}
