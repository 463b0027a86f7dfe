//! Measures the approximation for general service with patience against simulation.

use lindley::simulate::{self, Options};
use lindley::{Dist, Figure, Queue, Result, Workload};

const FIGURES: [Figure; 5] = [
    Figure::WaitProbability,
    Figure::AbandonProbability,
    Figure::MeanWait,
    Figure::WaitQuantile(0.95),
    Figure::BlockingProbability,
];
/// Each share is compared only where it is at least this, and can be measured.
const LEAST_SHARE: f64 = 0.005;

fn main() -> Result<()> {
    let options = Options::seeded(1).with_jobs(1_500_000)?.with_figures(&FIGURES)?;
    println!(
        "Median and worst relative error{:>14}{:>16}{:>16}{:>16}{:>16}",
        "waiting", "abandonment", "mean wait", "p95 wait", "blocking"
    );
    for service in [
        "det:mean=1",
        "erlang:mean=1,phases=2",
        "lognormal:mean=1,scv=1",
        "lognormal:mean=1,scv=2",
        "hyperexp:mean=1,scv=4",
        "lognormal:mean=1,scv=4",
    ] {
        let mut errors = [const { Vec::new() }; FIGURES.len()];
        for queue in grid(&service.parse()?)? {
            let (steady, estimates) = (queue.solve()?, simulate::estimate(&queue, &options)?);
            let waits = estimates.get(Figure::WaitProbability)?.value();
            for (&figure, errors) in FIGURES.iter().zip(&mut errors) {
                let truth = estimates.get(figure)?.value();
                let is_clear = match figure {
                    Figure::MeanWait => true,
                    Figure::WaitQuantile(_) => waits > 0.15,
                    _ => truth >= LEAST_SHARE,
                };
                if is_clear {
                    errors.push((steady.figure(figure)? / truth - 1.0).abs());
                }
            }
        }
        print!("{service:29}");
        for errors in &mut errors {
            errors.sort_by(f64::total_cmp);
            print!(
                "{:10.1}%{:4.0}%",
                100.0 * errors[errors.len() / 2],
                100.0 * errors[errors.len() - 1]
            );
        }
        println!();
    }
    Ok(())
}

/// 2 to 100 servers, from spare capacity to overload, with short and long patience.
fn grid(service: &Dist) -> Result<Vec<Queue>> {
    let mut queues = Vec::new();
    for servers in [2_u32, 10, 100] {
        let root = f64::from(servers).sqrt();
        for rate in [-0.6, 0.0, 0.8].map(|excess| f64::from(servers) + excess * root) {
            let load = Workload::poisson(rate, service.clone())?;
            for patience in ["0.3", "4", "erlang:mean=1,phases=3"] {
                queues.push(Queue::new(
                    load.clone().with_patience(patience.parse()?),
                    servers.into(),
                )?);
            }
            let small =
                load.with_patience(Dist::exponential(2.0)?).with_waiting_room(root as u64 + 1);
            queues.push(Queue::new(small, servers.into())?);
        }
    }
    Ok(queues)
}
