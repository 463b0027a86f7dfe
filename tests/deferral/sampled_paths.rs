//! Each formula against sampled paths. A case raises a false alarm with probability 1e-6.

use lindley::deferral::Policy::*;
use lindley::deferral::{Demand, Figure, Incentive, Utility, closed_form};
use lindley::simulate::{Options, Report, Verdict, deferral};
use lindley::{Dist, Result};
use proptest::prelude::*;

use crate::common::seeded;
use crate::{exponential, law};

fn options(seed: u64) -> Options {
    let options = Options::seeded(seed).with_jobs(120_000).unwrap();
    options.with_precision(0.1).unwrap().with_false_alarm_rate(1e-6).unwrap()
}

#[track_caller]
fn assert_agrees(report: Result<Report>) {
    let report = report.unwrap();
    assert_eq!(report.verdict(), Verdict::Agrees, "{report}");
}

fn any_law() -> impl Strategy<Value = Dist> {
    prop::sample::select(&[
        "1",
        "det:mean=1",
        "gamma:mean=1,scv=0.3",
        "lognormal:mean=1,scv=0.8",
        "uniform:min=0,max=2",
        "discrete:weights=0.2/0.6/0.2,values=0/0.5/3.5",
    ])
    .prop_map(law)
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn the_closed_forms(load in 0.5..3.0, delta in 0.2..3.0, level in 0.3..0.95, seed: u64) {
        let policies = [Immediate, EqualService { level }, LeastLaxity { level }, ExpiringLaxity { level }, ExactScheduling];
        let options = options(seed).with_false_alarm_rate(4e-8)?;
        let estimates = deferral::estimate(&exponential(load, delta).with_power(2.0)?, &policies, &[Figure::CapacityTail(0.0)], &options)?;
        let check = |name: &str, value: Result<f64>| {
            let estimate = estimates.get(name).unwrap();
            assert_eq!(estimate.check(value.unwrap(), &options), Ok(Verdict::Agrees), "{name}: {estimate:?}");
        };
        for policy in policies {
            let name = |figure: Figure| format!("{}.{figure}", policy.name());
            check(&name(Figure::MeanCapacity), closed_form::mean_capacity(load, 2.0));
            check(&name(Figure::Variance), closed_form::variance(policy, load, delta, 2.0));
            check(&name(Figure::MeanInSystem), closed_form::mean_in_system(policy, load, delta));
        }
        check("equal_service.cv2", closed_form::equal_service_cv2(load, level));
        check("least_laxity.cv2", closed_form::least_laxity_cv2(load, level));
        check("expiring_laxity.cv2", closed_form::expiring_laxity_cv2(load, delta, level));
        check("exact_scheduling.cv2", closed_form::exact_scheduling_cv2(load, delta));
        check("equal_service.miss_probability", closed_form::miss_probability(policies[1], delta));
        let empty = closed_form::expiring_laxity_probability(load, delta, level, 0, 0)?;
        check("expiring_laxity.capacity_tail(0)", Ok(1.0 - empty));
        for name in ["immediate", "expiring_laxity", "exact_scheduling"] {
            prop_assert_eq!(estimates.get(format!("{name}.miss_probability"))?.value(), 0.0);
        }
    }

    #[test]
    fn the_misses_with_a_constant(delta in 0.5..2.0, level in 0.3..0.55, seed: u64) {
        let cases = [
            (law("det:mean=1"), Dist::exponential(delta)?, closed_form::equal_service_miss_fixed_service(delta, level)?),
            (law("1"), Dist::deterministic(delta)?, closed_form::equal_service_miss_fixed_laxity(delta, level)?),
        ];
        for (service, laxity, miss) in cases {
            let estimates = deferral::estimate(&Demand::new(1.0, service, laxity)?, &[EqualService { level }], &[], &options(seed))?;
            prop_assert_eq!(estimates.get("equal_service.miss_probability")?.check(miss, &options(seed))?, Verdict::Agrees);
        }
    }

    #[test]
    fn any_laws(service in any_law(), other in any_law(), delta in 0.2..2.5, level in 0.3..0.95, is_relative: bool, seed: u64) {
        let describe = if is_relative { Demand::relative } else { Demand::new };
        let demand = describe(2.0, service, other.scaled(delta)?)?.with_power(3.0)?;
        let policies = [EqualService { level }, LeastLaxity { level }, ExpiringLaxity { level }, ExactScheduling];
        let figures = [Figure::CapacityQuantile(0.95), Figure::CapacityTail(8.0)];
        assert_agrees(deferral::cross_check(&demand, &policies, &figures, &options(seed)));
    }

    #[test]
    fn dependent_pairs(pairs in prop::collection::vec((0.2..2.0, 0.0..3.0), 1..20), seed: u64) {
        let demand = Demand::from_pairs(2.0, &pairs)?;
        let policies = [ExpiringLaxity { level: demand.best_expiring_level()? }, ExactScheduling];
        assert_agrees(deferral::cross_check(&demand, &policies, &[Figure::CapacityQuantile(0.9)], &options(seed)));
    }

    #[test]
    fn rewards(tolerance in any_law(), reward in 0.5..2.0, is_log: bool, seed: u64) {
        let utility = if is_log { Utility::Log } else { Utility::Quadratic };
        let incentive = Incentive::new(1.0, law("2"), 30.0, utility, tolerance.scaled(0.7)?)?.with_valuation(0.6)?;
        assert_agrees(deferral::cross_check_reward(&incentive, reward, &options(seed)));
    }
}

#[test]
fn a_wrong_variance_is_caught() -> Result<()> {
    let estimates =
        deferral::estimate(&exponential(2.0, 2.0), &[ExactScheduling], &[], &options(1))?;
    let wrong = closed_form::variance(ExpiringLaxity { level: 0.41 }, 2.0, 2.0, 1.0)?;
    assert_eq!(
        estimates.get("exact_scheduling.variance")?.check(wrong, &options(1))?,
        Verdict::Disagrees
    );
    Ok(())
}

#[test]
fn a_heavy_tail_is_inconclusive_and_not_an_alarm() -> Result<()> {
    let demand = crate::demand(2.0, "pareto:mean=1,shape=1.2", "2");
    let report = deferral::cross_check(&demand, &[Immediate], &[], &options(1))?;
    assert_eq!(report.verdict(), Verdict::Inconclusive, "{report}");
    Ok(())
}

/// With exponential service and a cap of whole jobs, the number present is that of M/M/k.
#[test]
fn a_power_cap_is_erlang_c() -> Result<()> {
    let policies = [CappedLeastLaxity { max_power: 4.0 }];
    let estimates = deferral::estimate(&exponential(2.5, 2.0), &policies, &[], &options(1))?;
    let present = 2.5 + lindley::erlang::erlang_c(4, 2.5)? * 2.5 / 1.5;
    assert_eq!(
        estimates.get("capped_least_laxity.mean_in_system")?.check(present, &options(1))?,
        Verdict::Agrees
    );
    Ok(())
}
