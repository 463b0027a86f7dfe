//! A check allows a formula its stated error, but never more than 10%.

use lindley::queue::Solver;
use lindley::simulate::{Options, Verdict, cross_check};
use lindley::{Figure, Queue};

use crate::common::assert_close;
use crate::poisson;

#[test]
fn a_formula_that_is_far_off_disagrees_whatever_error_it_states() {
    let load = poisson(14.0, "hyperexp:mean=1,scv=4");
    let exact = Queue::new(load.clone(), 20).unwrap().solve().unwrap().mean_wait().unwrap();
    let textbook = Queue::new(load.with_solver(Solver::TwoMoment), 20).unwrap();
    let options = Options::seeded(1).with_jobs(30_000_000).unwrap();
    let report = cross_check(&textbook, &options).unwrap();
    let wait = report.get(Figure::MeanWait).unwrap();
    let error = wait.formula().unwrap() / exact - 1.0;
    assert!(0.2 < error && error < wait.method().unwrap().tolerance(), "{report}");
    assert_eq!((report.verdict(), wait.verdict()), (Verdict::Disagrees, Verdict::Disagrees));
    assert_close(1.0 + wait.error().unwrap(), 1.0 + error, 0.05);
    assert_close(wait.tolerance().unwrap(), 0.1, 1e-12);
    assert_eq!(report.get(Figure::Utilization).unwrap().tolerance(), Some(0.0));

    let lenient = cross_check(&textbook, &options.with_tolerance(error).unwrap()).unwrap();
    assert_ne!(lenient.verdict(), Verdict::Disagrees, "{lenient}");
}

#[test]
fn a_schedule_has_simulated_percentiles_of_the_wait() {
    use lindley::varying::{Schedule, Stage};

    let stages = [Stage::new(4.0, 5.0).unwrap(), Stage::new(1.0, 3.0).unwrap()];
    let burst = Schedule::new(&stages, "1".parse().unwrap(), 2).unwrap();
    let options = Options::seeded(1).with_figures(&[Figure::WaitQuantile(0.9)]).unwrap();
    let report = cross_check(&burst, &options.with_jobs(3_000_000).unwrap()).unwrap();
    for name in ["stages.0.wait_p90", "stages.1.wait_p90"] {
        assert_eq!(report.get(name).unwrap().verdict(), Verdict::Agrees, "{report}");
    }
}
