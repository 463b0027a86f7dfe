//! Tables II to IV of Han and others, "Impatient Queuing for Intelligent Task Offloading in
//! Multi-Access Edge Computing", for the model as the paper states it.
//!
//! Each cell is admission, mean utility and median utility, with half the width of a 95% interval.
//! Given a folder, it also draws the distributions of utility of Figures 2 to 4 into it.

mod chart;

use std::path::Path;

use lindley::offload::{EdgeServer, Learning, Population, RateEstimator, Utility, WaitModel};
use lindley::simulate::{self, Estimates, Options, offload};
use lindley::{Dist, Result};
use plotters::chart::SeriesLabelPosition;

const DURATION: f64 = 300.0;
const SCENARIOS: [(&str, [f64; 2]); 3] = [("A", [0.1, 0.8]), ("B", [0.3, 0.3]), ("C", [0.8, 0.1])];

type Policies = Vec<(&'static str, Population)>;

fn main() -> chart::Outcome<()> {
    let options = Options::seeded(1).with_jobs(400_000)?;
    let (first, second) = (Dist::uniform(2.0, 10.0)?, Dist::uniform(4.0, 15.0)?);
    let users = |server: &EdgeServer, local_mean: &Dist| {
        Population::new(1.5, server.clone(), local_mean.clone(), Utility::exponential(0.1)?)
    };
    let (fast, slow) = (EdgeServer::constant(2.0)?, EdgeServer::constant(1.0)?);

    println!("Steady state at high load: exact against simulated");
    let steady = Options::seeded(1).with_jobs(1_000_000)?;
    let solvable = [risks(users(&slow, &first)?, &[0, 1, 2])?, limits(users(&slow, &first)?)];
    for (name, population) in solvable.concat() {
        let exact = population.solve()?;
        let cells = cells(&simulate::estimate(&population, &steady)?)?;
        println!(
            "  {name:20}{cells}   exact {:.4}, {:.4}",
            exact.admission(),
            exact.mean_utility()
        );
    }

    let table = |title: String, policies: Policies| -> Result<()> {
        println!("\n{title}, {DURATION} time units from empty");
        println!("  {:20}{:18}{:18}median utility", "", "admission", "mean utility");
        policies.iter().try_for_each(|(name, population)| {
            let estimates = offload::estimate_from_empty(population, DURATION, &options)?;
            println!("  {name:20}{}", cells(&estimates)?);
            Ok(())
        })
    };
    for (load, server) in [("low", &fast), ("high", &slow)] {
        table(format!("Table II: {load} load"), informed(users(server, &first)?)?)?;
    }
    let mut worst: f64 = 0.0;
    for (name, [slowing, recovering]) in SCENARIOS {
        let server = EdgeServer::modulated(&[2.0, 1.0], &[[0.0, slowing], [recovering, 0.0]])?;
        table(format!("Table III: scenario {name}"), informed(users(&server, &first)?)?)?;
        if name == "C" {
            table("Table III: scenario C, model 2".into(), informed(users(&server, &second)?)?)?;
        }
        worst = worst.max(approximation_error(&server)?);
    }
    for (name, server, local_mean) in [
        ("low load", &fast, &first),
        ("high load", &slow, &first),
        ("high load, model 2", &slow, &second),
    ] {
        table(format!("Table IV: {name}"), learners(users(server, local_mean)?)?)?;
    }
    println!(
        "\nEquation 14 is off by up to {:.1}% at positions to 50, risks to 0.1%",
        100.0 * worst
    );
    if let Some(folder) = std::env::args_os().nth(1) {
        let changing = EdgeServer::modulated(&[2.0, 1.0], &[[0.0, 0.8], [0.1, 0.0]])?;
        for (figure, title, policies) in [
            (2, "Informed tasks at high load", informed(users(&slow, &first)?)?),
            (
                3,
                "Informed tasks at a changing rate, scenario C",
                informed(users(&changing, &first)?)?,
            ),
            (4, "Learning tasks at high load", learners(users(&slow, &first)?)?),
        ] {
            draw(
                &Path::new(&folder).join(format!("offload-figure-{figure}.svg")),
                title,
                &policies,
                &options,
            )?;
        }
    }
    Ok(())
}

fn draw(path: &Path, title: &str, policies: &Policies, options: &Options) -> chart::Outcome<()> {
    let mut curves = Vec::new();
    for (name, population) in policies {
        let estimates = offload::estimate_from_empty(population, DURATION, options)?;
        let point = |percent: u32| {
            Ok((estimates.get(format!("utility_p{percent}"))?.value(), f64::from(percent) / 100.0))
        };
        let percents = [1].into_iter().chain((5..100).step_by(5)).chain([99]);
        curves.push((*name, percents.map(point).collect::<Result<_>>()?));
    }
    let axes = ["utility", "share of tasks at or below it"];
    chart::draw(path, title, axes, &curves, SeriesLabelPosition::LowerRight)
}

fn risks(users: Population, chosen: &[usize]) -> Result<Policies> {
    let risks = [("risk 0.1%", 0.001), ("risk 10%", 0.1), ("risk 50%", 0.5)];
    chosen.iter().map(|&i| Ok((risks[i].0, users.clone().with_risk_rule(risks[i].1)?))).collect()
}

fn limits(users: Population) -> Policies {
    vec![
        ("queue limit 5", users.clone().with_queue_limit(5)),
        ("queue limit 10", users.with_queue_limit(10)),
    ]
}

fn informed(users: Population) -> Result<Policies> {
    let timeouts = vec![
        ("time-out 3", users.clone().with_service_timeout(3.0)?),
        ("time-out 6", users.clone().with_service_timeout(6.0)?),
    ];
    Ok([risks(users.clone(), &[0, 1])?, limits(users), timeouts].concat())
}

fn learners(users: Population) -> Result<Policies> {
    let learning = |learning| users.clone().with_learning(0.1, learning);
    Ok(vec![
        ("online learning", learning(Learning::online())?),
        ("online, unbiased", learning(Learning::online().with_estimator(RateEstimator::Unbiased))?),
        ("fixed 3", learning(Learning::fixed_observations(3)?)?),
        ("fixed 6", learning(Learning::fixed_observations(6)?)?),
        ("perfect information", users.clone().with_risk_rule(0.1)?),
    ])
}

fn cells(estimates: &Estimates) -> Result<String> {
    let cell = |name: &str| {
        let estimate = estimates.get(name)?;
        let (low, high) = estimate.interval();
        Ok(format!("{:.4} ± {:.4}", estimate.value(), 0.5 * (high - low)))
    };
    Ok(["admission", "mean_utility", "utility_p50"]
        .map(cell)
        .into_iter()
        .collect::<Result<Vec<_>>>()?
        .join("   "))
}

/// The greatest relative error in the latency at risk from taking the expected rate.
fn approximation_error(server: &EdgeServer) -> Result<f64> {
    let mut worst: f64 = 0.0;
    for (state, risk) in [0, 1].into_iter().flat_map(|s| [0.5, 0.1, 0.001].map(|risk| (s, risk))) {
        let exact = server.clone().with_state(state)?;
        let rough = exact.clone().with_wait_model(WaitModel::ExpectedRate);
        for position in 1..=50 {
            let ratio = rough.latency_tail_quantile(position, risk)?
                / exact.latency_tail_quantile(position, risk)?;
            worst = worst.max((ratio - 1.0).abs());
        }
    }
    Ok(worst)
}
