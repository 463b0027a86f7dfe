use lindley::deferral::{Job, Policy, Site};
use lindley::network::{Network, Station};
use lindley::varying::{Schedule, Stage};
use lindley::{Dist, Queue, Result, Workload};
use serde_json::{json, to_value};

use crate::common::assert_close;

#[test]
fn results_serialize_under_the_names_of_their_accessors() -> Result<()> {
    let service = Dist::exponential(1.0)?;
    let steady = Queue::new(Workload::poisson(0.5, service.clone())?, 1)?.solve()?;
    let steady = to_value(steady).unwrap();
    assert_close(steady["mean_response"].as_f64().unwrap(), 2.0, 1e-15);
    assert_eq!(steady["method"]["kind"], "exact");

    let network = Network::poisson(0.5, &[Station::new("only", service.clone(), 1)?])?;
    let network = to_value(network.solve()?).unwrap();
    assert_eq!((&network["stations"][0], &network["max_throughput"]), (&steady, &json!(1.0)));

    let rest = Schedule::new(&[Stage::new(0.0, 5.0)?], service, 1)?.with_backlog(3)?;
    let rest = to_value(rest.solve()?).unwrap();
    assert_eq!(rest["peak"]["mean_in_system"], 3.0);
    assert!(rest["peak"]["mean_response"].is_null());

    let replay = Site::new(&[Job::new(8.0, 2.0, 16.0)?])?.replay(Policy::ExactScheduling)?;
    assert_eq!(to_value(replay).unwrap()["capacity"], json!({ "steps": [[8.0, 16.0, 0.25]] }));
    Ok(())
}
