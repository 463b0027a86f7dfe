//! Values as people write them, and numbers as they can read them.

use lindley::units::{parse_rate, parse_share, parse_time};
use lindley::{Dist, Queue, Result, Target, Workload};

use crate::common::assert_close;
use crate::law;

#[test]
fn rates_times_and_shares() {
    let rates = ["100rps", "100 QPS", "1e2tps", "6000rpm", "14/week", "28/2wk", "365/year"];
    let daily = 1.0 / 86_400.0;
    assert_eq!(
        rates.map(|it| parse_rate(it).unwrap()),
        [100.0, 100.0, 100.0, 100.0, 2.0 * daily, 2.0 * daily, daily]
    );
    assert_eq!(
        ["2 weeks", "5 mins", "2hrs"].map(|it| parse_time(it).unwrap()),
        [1_209_600.0, 300.0, 7200.0]
    );
    assert_eq!(
        ["1/3", " 3 / 4 ", "0/5"].map(|it| parse_share(it).unwrap()),
        [1.0 / 3.0, 0.75, 0.0]
    );
    assert!(["rps", "1/s rps", "-1rps", "5/month"].iter().all(|it| parse_rate(it).is_err()));
    assert!(["4/3", "1/0", "0/0", "1/", "1/2/3", "1/3%"].iter().all(|it| parse_share(it).is_err()));
}

#[test]
fn a_list_of_times_takes_units() {
    assert_eq!(
        law("discrete:weights=0.9/0.1,values=5ms/50ms"),
        law("discrete:weights=0.9/0.1,values=0.005/0.05")
    );
    assert_eq!(
        law("hyperexp:weights=0.8/0.2,means=500ms/4s"),
        law("hyperexp:weights=0.8/0.2,rates=2/0.25")
    );
}

#[test]
fn any_two_of_mean_median_and_sd_fix_a_law() -> Result<()> {
    // Each median and variance is the family's closed form; the gamma median solves (1 + x) e⁻ˣ = 1/2.
    let ln2 = 2f64.ln();
    for (family, own, mean, median, variance) in [
        ("lognormal", "scv=3", 6.0, 3.0, 108.0),
        ("gamma", "scv=0.5", 2.0, 1.678_346_990_016_660_7, 2.0),
        ("weibull", "shape=0.5", 2.0, ln2 * ln2, 20.0),
        ("pareto", "shape=3", 1.5, 2f64.cbrt(), 0.75f64),
    ] {
        let (sd, scv) = (variance.sqrt(), variance / mean / mean);
        for figures in [
            format!("mean={mean},sd={sd}"),
            format!("mean={mean},median={median}"),
            format!("sd={sd},median={median}"),
            format!("median={median},{own}"),
            format!("median={median},scv={scv}"),
        ] {
            let found = law(&format!("{family}:{figures}"));
            assert_close(found.mean(), mean, 1e-12);
            assert_close(found.scv(), scv, 1e-12);
            assert_close(found.quantile(0.5)?, median, 1e-12);
        }
    }
    assert_close(law("exp:median=1min").mean(), 60.0 / ln2, 1e-14);
    assert_eq!(law("hyperexp:mean=1h,sd=2h"), law("hyperexp:mean=1h,scv=4"));
    assert_eq!(law("gamma:mean=2,sd=0"), law("det:mean=2"));
    Ok(())
}

#[test]
fn figures_that_fix_no_law_are_refused() {
    for (text, words) in [
        (
            "lognormal:mean=1,median=2",
            "median is 2, but must be one that lognormal can have at a mean of 1",
        ),
        ("hyperexp:mean=2,sd=1", "sd is 1, but must be one that hyperexp can have"),
        ("lognormal:mean=2,median=1,sd=3", "two figures fix the law"),
        ("gamma:mean=2,scv=1,sd=3", "two figures fix the law"),
        ("lognormal:median=1", "two of mean, median and sd"),
        ("lognormal:sd=1", "mean is missing"),
        ("lognormal:median=0,sd=1", "median is 0"),
        ("normal:mean=1,sd=1", "phasetype, discrete, percentiles, histogram, samples"),
    ] {
        let message = text.parse::<Dist>().unwrap_err().to_string();
        assert!(message.contains(words), "{text}: {message}");
    }
}

#[test]
fn a_computed_number_in_an_error_has_six_digits() -> Result<()> {
    let load = Workload::poisson(9500.0 / 3600.0, law("1min"))?;
    let unstable = Queue::new(load.clone(), 100)?.solve().unwrap_err().to_string();
    assert!(unstable.contains("load is 158.333 but"), "{unstable}");
    let slow = load.servers_for(&[Target::response_quantile(0.99, 60.0)?]).unwrap_err().to_string();
    assert!(slow.ends_with("alone gives 276.31"), "{slow}");
    Ok(())
}
