//! Table 1 of Xu et al., and their comparison of disciplines (Figure 11), from the library.

use lindley::queue::Discipline::{FirstComeFirstServed, PreemptiveLongFirst, PreemptiveShortFirst};
use lindley::simulate::{self, Options};
use lindley::{Dist, Figure, Queue, Result, Workload};

/// The paper's "total waiting time" is this many times the mean response time of M/M/2.
const PAPER_SCALE: f64 = 6.25;

fn main() -> Result<()> {
    let rate = |tenths: u32| f64::from(tenths) / 10.0;
    println!("Table 1: service rates down, arrival rates across");
    println!("    {}", (1..=9).map(|column| format!("{:6.1}", rate(column))).collect::<String>());
    for row in 1..=9 {
        print!("{:4.1}", rate(row));
        for column in 1..=row {
            let load = Workload::poisson(rate(column), Dist::exponential(1.0 / rate(row))?)?;
            print!("{:6.1}", PAPER_SCALE * Queue::new(load, 2)?.solve()?.mean_response()?);
        }
        println!();
    }

    println!(
        "\nMean wait with exponential service of mean 1: exact on one server, simulated on four"
    );
    println!("servers  arrival rate      fcfs  short-first  long-first");
    for (servers, tenths) in
        [1, 4].into_iter().flat_map(|servers| [3, 5, 7, 8, 9].map(|tenths| (servers, tenths)))
    {
        let arrival_rate = servers as f64 * rate(tenths);
        print!("{servers:7}  {arrival_rate:12.1}");
        for (discipline, width) in
            [(FirstComeFirstServed, 10), (PreemptiveShortFirst, 13), (PreemptiveLongFirst, 12)]
        {
            let load = Workload::poisson(arrival_rate, Dist::exponential(1.0)?)?;
            let queue = Queue::new(load.with_discipline(discipline), servers)?;
            let wait = match servers {
                1 => queue.solve()?.mean_wait()?,
                _ => simulate::estimate(&queue, &Options::seeded(1).with_precision(0.05)?)?
                    .get(Figure::MeanWait)?
                    .value(),
            };
            print!("{wait:width$.3}");
        }
        println!();
    }
    Ok(())
}
