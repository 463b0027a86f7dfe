use lindley::Dist;
use statrs::distribution::{self as peer, ContinuousCDF};

use crate::common::assert_close;

pub const CONTINUOUS: [&str; 12] = [
    "2",
    "erlang:mean=2,phases=3",
    "gamma:mean=2,scv=2.5",
    "gamma:mean=2,scv=0.03",
    "lognormal:mean=2,scv=1.5",
    "weibull:mean=2,shape=0.6",
    "pareto:mean=2,shape=5.5",
    "uniform:min=1,max=3",
    "hyperexp:mean=2,scv=4",
    "phasetype:initial=0.6/0.4,generator=-3/2/0.25/-0.5",
    "percentiles:p50=1,p95=4,p99=11",
    "percentiles:p10=0.2,p50=1,p99=11,mean=2,tail=light",
];

/// ∫ weight(t) P(X > t) dt, by the trapezoid rule on a log scale.
fn tail_integral(law: &Dist, weight: impl Fn(f64) -> f64) -> f64 {
    let step = 2e-3;
    (-11_000..9_000)
        .map(|n| (f64::from(n) * step).exp())
        .map(|t| t * step * weight(t) * law.tail(t).unwrap())
        .sum()
}

#[test]
fn moments_and_transform_are_integrals_of_the_tail() {
    for text in CONTINUOUS {
        let law: Dist = text.parse().unwrap();
        assert_close(law.mean(), tail_integral(&law, |_| 1.0), 2e-6);
        assert_close(law.variance() + law.mean().powi(2), tail_integral(&law, |t| 2.0 * t), 2e-6);
        assert_close(law.moment(3).unwrap(), tail_integral(&law, |t| 3.0 * t * t), 2e-6);
        for s in [1e-4, 0.7, 30.0] {
            assert_close(
                1.0 - law.laplace(s).unwrap(),
                tail_integral(&law, |t| s * (-s * t).exp()),
                2e-6,
            );
        }
    }
}

#[test]
fn quantiles_invert_both_tails_in_any_time_unit() {
    for text in CONTINUOUS {
        let law: Dist = text.parse().unwrap();
        for p in [1e-4, 0.3, 0.99] {
            assert_close(law.cdf(law.quantile(p).unwrap()).unwrap(), p, 1e-10);
            assert_close(law.tail(law.tail_quantile(p).unwrap()).unwrap(), p, 1e-10);
            for unit in [1e-9, 1e9] {
                let scaled = law.scaled(unit).unwrap();
                assert_close(scaled.quantile(p).unwrap(), unit * law.quantile(p).unwrap(), 1e-10);
                assert_close(scaled.laplace(p / unit).unwrap(), law.laplace(p).unwrap(), 1e-11);
            }
        }
    }
}

#[test]
fn tails_agree_with_statrs() {
    for t in [0.1, 1.7, 9.0] {
        assert_close(
            Dist::gamma(2.0, 2.5).unwrap().tail(t).unwrap(),
            peer::Gamma::new(0.4, 0.2).unwrap().sf(t),
            1e-9,
        );
        assert_close(
            Dist::weibull(2.0, 0.5).unwrap().tail(t).unwrap(),
            peer::Weibull::new(0.5, 1.0).unwrap().sf(t),
            1e-12,
        );
        assert_close(
            Dist::pareto(1.5, 3.0).unwrap().tail(t).unwrap(),
            peer::Pareto::new(1.0, 3.0).unwrap().sf(t),
            1e-12,
        );
        assert_close(
            Dist::lognormal(2.0, 3.0).unwrap().tail(t).unwrap(),
            peer::LogNormal::new(0.0, 4f64.ln().sqrt()).unwrap().sf(t),
            1e-9,
        );
    }
}

#[test]
fn a_chain_of_equal_phases_is_erlang() {
    let chain =
        Dist::phase_type(&[1.0, 0.0, 0.0], &[[-1.5, 1.5, 0.0], [0.0, -1.5, 1.5], [0.0, 0.0, -1.5]])
            .unwrap();
    let erlang = Dist::erlang(2.0, 3).unwrap();
    for t in [1e-6, 0.5, 4.0, 100.0] {
        assert_close(chain.tail(t).unwrap(), erlang.tail(t).unwrap(), 1e-12);
        assert_close(chain.cdf(t).unwrap(), erlang.cdf(t).unwrap(), 1e-11);
    }
}

#[test]
fn discrete_quantiles_are_the_least_value_that_reaches_the_share() {
    let law = Dist::discrete(&[0.7, 0.2, 0.1], &[1.0, 2.0, 10.0]).unwrap();
    assert_eq!(
        [0.1, 0.7, 0.71, 0.9, 0.91].map(|p| law.quantile(p).unwrap()),
        [1.0, 1.0, 2.0, 2.0, 10.0]
    );
    assert_close(law.mean(), 2.1, 1e-15);
    let samples = Dist::samples(&(1..=100).map(f64::from).collect::<Vec<_>>()).unwrap();
    for n in 1..100 {
        assert_eq!(samples.quantile(f64::from(n) / 100.0), Ok(f64::from(n)));
    }
}

#[test]
fn a_missing_moment_is_infinite() {
    let law = Dist::pareto(1.0, 2.0).unwrap();
    assert_eq!((law.scv(), law.moment(2)), (f64::INFINITY, Ok(f64::INFINITY)));
}
