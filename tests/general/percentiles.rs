//! The law through a dashboard's percentiles.

use lindley::dist::{Percentiles, TailGuess};
use lindley::{Dist, Target, Workload};

use crate::common::assert_close;
use crate::law;

const SEEN: [(f64, f64); 3] = [(0.5, 0.008), (0.95, 0.032), (0.99, 0.085)];

fn servers(service: &Dist, arrival_rate: f64, p99: f64) -> u64 {
    let load = Workload::poisson(arrival_rate, service.clone()).unwrap();
    load.servers_for(&[Target::wait_quantile(0.99, p99).unwrap()]).unwrap()
}

#[test]
fn three_rounded_percentiles_size_a_pool_like_their_lognormal() {
    // exp(σz - σ² / 2) with σ² = ln 2, to two digits as a dashboard shows them.
    let (seen, source) =
        (law("percentiles:p50=0.71,p95=2.8,p99=4.9"), law("lognormal:mean=1,scv=1"));
    for load in [5.0, 10.0, 20.0, 35.0, 50.0] {
        assert!(servers(&seen, load, 1.0).abs_diff(servers(&source, load, 1.0)) <= 1, "{load}");
    }
}

#[test]
fn passes_through_every_percentile_and_has_the_moments_of_its_tail() {
    let seen = Percentiles::new(&SEEN).unwrap();
    let with_mean = seen.clone().with_mean(0.012).unwrap();
    let variants = [
        seen.clone().with_tail(TailGuess::Light),
        seen.clone().with_max(0.2).unwrap(),
        with_mean.clone().with_max(1.0).unwrap(),
        with_mean.clone(),
        seen,
    ];
    for given in variants {
        let service = Dist::percentiles(&given).unwrap();
        for (p, value) in SEEN {
            assert_close(service.quantile(p).unwrap(), value, 1e-12);
            assert_close(service.cdf(value).unwrap(), p, 1e-12);
        }
        // E[Xⁿ] = ∫ n tⁿ P(X > t) d ln t, by the midpoint rule.
        let times = (0..40_000).map(|step| (-26.0 + 1e-3 * (f64::from(step) + 0.5)).exp());
        for order in [1, 2] {
            let terms = times.clone().map(|t| t.powi(order) * service.tail(t).unwrap());
            let moment = 1e-3 * f64::from(order) * terms.sum::<f64>();
            assert_close(service.moment(order as u32).unwrap(), moment, 3e-4);
        }
    }
    assert_close(Dist::percentiles(&with_mean).unwrap().mean(), 0.012, 1e-12);
    assert_eq!(law("percentiles:p50=8ms,p99=85ms,max=0.2").tail(0.2), Ok(0.0));
}

#[test]
fn a_heavier_tail_takes_more_servers() {
    let size = |tail| {
        servers(
            &Dist::percentiles(&Percentiles::new(&SEEN).unwrap().with_tail(tail)).unwrap(),
            2000.0,
            0.01,
        )
    };
    let [light, usual, heavy] =
        [TailGuess::Light, TailGuess::Lognormal, TailGuess::Heavy].map(size);
    assert!(light <= usual && usual <= heavy && light < heavy, "{light} {usual} {heavy}");
}

#[test]
fn bad_laws_are_clear_errors() {
    for (text, words) in [
        ("percentiles:p50=9ms,p95=8ms", "percentiles rise in order"),
        ("percentiles:p50=8ms,p99=85ms,max=50ms", "max is 0.05"),
        ("percentiles:p50=8ms,p99=85ms,mean=1ms", "to fit these percentiles"),
        ("hyperexp:weights=0.5/0.4,rates=1/2", "sum"),
        ("discrete:weights=0.9/0.2,values=1/2", "sum"),
        ("phasetype:initial=1/0,generator=-1/2/0/-1", "the sum of generator row 0"),
        ("phasetype:initial=1/0,generator=-1/1/1/-1", "ever finishing"),
        ("phasetype:initial=1/0,generator=-1/-1/0/-1", "from phase 0 to 1"),
    ] {
        let error = text.parse::<Dist>().unwrap_err();
        assert!(error.is_invalid_input() && error.to_string().contains(words), "{text}: {error}");
    }
}
