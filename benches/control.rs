//! One step of each controller. The cap controller is overloaded, so that the dynamic programme
//! runs, and its forecasters have been trained.

use std::time::Instant;

use divan::{Bencher, black_box};
use lindley::control::{Application, Budget, CapController, Measurement, QosClass};

/// Applications, and the hosts of 12 cores that they are spread over.
const SIZES: [(usize, usize); 3] = [(150, 1), (1500, 10), (1500, 1)];
const LOOP_COUNTS: [u64; 12] = [1, 2, 3, 2, 1, 3, 3, 1, 2, 2, 3, 1];

struct Platform {
    controller: CapController,
    seconds: Vec<Vec<Measurement<'static>>>,
    now: usize,
}

impl Platform {
    fn new((applications, hosts): (usize, usize)) -> Self {
        let pass_work = 12.0 * hosts as f64 / (applications as f64 * 12.5 * 2.0);
        let describe = |index: usize| {
            let (target, compliance) = [(2.0, 0.5), (1.0, 0.8), (0.5, 0.99)][index % 3];
            let class = QosClass::new(target, compliance)?.with_weight((1 + index % 3) as f64)?;
            Ok(Application::new(class, 0.0)?.with_loop(pass_work, 3)?.with_host(index % hosts))
        };
        let described =
            (0..applications).map(describe).collect::<lindley::Result<Vec<_>>>().unwrap();
        let budget = Budget::new(&vec![12.0; hosts]).unwrap();
        let measure = |second: usize, index: usize| {
            let arrivals = (5 + index % 16 + (second * second + 3 * index) % 7) as f64 - 3.0;
            let measured = Measurement::new(arrivals, ((second + index) % 20) as f64).unwrap();
            measured.with_completions(12.0, 1.0).unwrap().with_loop_counts(&LOOP_COUNTS)
        };
        let mut platform = Self {
            controller: CapController::new(budget, 1.0, &described).unwrap(),
            seconds: (0..20).map(|s| (0..applications).map(|i| measure(s, i)).collect()).collect(),
            now: 0,
        };
        (0..20).for_each(|_| platform.step());
        platform
    }

    fn step(&mut self) {
        self.now = (self.now + 1) % self.seconds.len();
        let allocation = self.controller.step(black_box(&self.seconds[self.now])).unwrap();
        assert!(allocation.granted().contains(&false), "the platform is not overloaded");
    }

    fn median_step(&mut self) -> f64 {
        let mut times = [(); 21].map(|()| {
            let start = Instant::now();
            self.step();
            start.elapsed()
        });
        times.sort();
        times[10].as_secs_f64()
    }
}

#[divan::bench(args = [0, 1, 2].map(Size))]
fn cap_step(bencher: Bencher, size: Size) {
    let mut platform = Platform::new(SIZES[size.0]);
    bencher.bench_local(|| platform.step());
}

#[derive(Clone, Copy)]
struct Size(usize);

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (applications, hosts) = SIZES[self.0];
        write!(f, "{applications} applications, {hosts} × 12 cores")
    }
}

#[cfg(feature = "mpc")]
#[divan::bench]
fn admission_step(bencher: Bencher) {
    use lindley::control::Arx;
    use lindley::simulate::control::{Cluster, Scheduling};

    let run = Cluster::new(36, Scheduling::Fcfs).unwrap().excite(200, 1).unwrap();
    let mut controller = Cluster::controller(Arx::identify(&[run], 2, 2).unwrap()).unwrap();
    bencher.bench_local(|| controller.step(black_box(&[1.0, 2.4, 2.6])).map(drop).unwrap());
}

fn main() {
    divan::main();
    if std::env::args().any(|argument| argument == "--bench") {
        let times = SIZES.map(|size| Platform::new(size).median_step());
        for (index, time) in times.iter().enumerate() {
            println!(
                "{}: {:.3} ms a step, {:.1} times the first",
                Size(index),
                1e3 * time,
                time / times[0]
            );
        }
    }
}
