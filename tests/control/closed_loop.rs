//! One sampled queue of a 99% class whose traffic falls, with an interval of 1. Each share is from
//! 45,000 records or more and far inside its bound: false alarms are rarer than 1 in 1,000.

use std::collections::VecDeque;

use lindley::Result;
use lindley::control::{Application, Budget, CapController, Measurement, Outlook, QosClass};

use crate::{exponential, rng};

const WORK: f64 = 0.01;

/// The rate in each second of a cycle of 120.
type Traffic = fn(u32) -> f64;
const BURST: Traffic = |second| if second < 30 { 300.0 } else { 100.0 };
const BATCH: Traffic = |second| if second == 0 { 5000.0 } else { 0.0 };

/// What is known at the start of a second.
#[derive(Default)]
struct Seen {
    next_rate: f64,
    arrivals: f64,
    backlog: f64,
    oldest_age: f64,
    completions: f64,
    violations: f64,
}

/// The share of late records after the first cycle.
fn late_share(traffic: Traffic, target: f64, mut cap: impl FnMut(&Seen) -> Result<f64>) -> f64 {
    let (mut rng, mut queue) = (rng(1), VecDeque::<(f64, f64)>::new());
    let (mut seen, mut late, mut done) = (Seen::default(), 0.0, 0.0);
    for second in 0..1200 {
        let (mut now, end) = (f64::from(second), f64::from(second + 1));
        let rate = traffic(second % 120);
        let oldest_age = queue.front().map_or(0.0, |record| now - record.0);
        let cap = cap(&Seen { next_rate: rate, backlog: queue.len() as f64, oldest_age, ..seen });
        let cap = cap.unwrap();
        seen = Seen::default();
        let mut arrival = now + exponential(&mut rng) / rate;
        while arrival < end {
            queue.push_back((arrival, WORK * exponential(&mut rng)));
            seen.arrivals += 1.0;
            arrival += exponential(&mut rng) / rate;
        }
        while let Some((came, work)) = queue.front_mut() {
            now = now.max(*came);
            if *work >= (end - now) * cap {
                *work -= (end - now) * cap;
                break;
            }
            now += *work / cap;
            seen.completions += 1.0;
            seen.violations += f64::from(now - *came > target);
            queue.pop_front();
        }
        if second >= 120 {
            (late, done) = (late + seen.violations, done + seen.completions);
        }
    }
    assert!(done > 40_000.0, "only {done} records left");
    late / done
}

#[test]
fn the_least_cap_keeps_a_long_target_when_traffic_falls() -> Result<()> {
    for (traffic, target) in [(BURST, 2.5), (BURST, 10.0), (BURST, 30.0), (BATCH, 10.0)] {
        let class = QosClass::new(target, 0.99)?;
        let outlook =
            |seen: &Seen| Outlook::new(1.0, seen.next_rate, WORK)?.with_backlog(seen.backlog);
        let unaged = late_share(traffic, target, |seen| Ok(outlook(seen)?.least_cap(&class)));
        let aged = late_share(traffic, target, |seen| {
            Ok(outlook(seen)?.with_backlog_age(seen.oldest_age)?.least_cap(&class))
        });
        assert!(unaged < 0.01 && aged < 0.01, "target {target}: {unaged}, {aged}");
    }
    Ok(())
}

#[test]
fn the_controller_keeps_the_top_class_beside_an_overloaded_one() -> Result<()> {
    for (traffic, target) in
        [(BURST, 2.0), (BURST, 10.0), (BURST, 30.0), (BATCH, 10.0), (BATCH, 30.0), (BATCH, 100.0)]
    {
        let gold = Application::new(QosClass::new(target, 0.99)?.with_weight(3.0)?, WORK)?;
        let bronze = Application::new(QosClass::new(2.0, 0.5)?, WORK)?;
        let mut controller = CapController::new(Budget::new(&[16.0])?, 1.0, &[gold, bronze])?;
        let late = late_share(traffic, target, |seen| {
            let gold = Measurement::new(seen.arrivals, seen.backlog)?;
            let gold = gold.with_completions(seen.completions, seen.violations)?;
            Ok(controller.step(&[gold, Measurement::new(3000.0, 15_000.0)?])?.caps()[0])
        });
        println!("target {target}: {:.2}% late", 100.0 * late);
        assert!(late < 0.01, "target {target}: {late}");
    }
    Ok(())
}
