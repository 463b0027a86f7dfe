//! Laws from histograms, and the range of sizes that a histogram or percentiles allow.

use lindley::evaluate::{Key, Measure, Part};
use lindley::{Dist, Error, Figure, Question, Queue, Target, Workload};
use proptest::prelude::*;

use crate::common::{assert_close, seeded};
use crate::{assert_covers, poisson, service, simulated};

const BOUNDS: [f64; 6] = [0.25, 0.5, 1.0, 2.5, 5.0, f64::INFINITY];

/// What Prometheus would keep of 1,000 times of a law.
fn observed(law: &Dist, has_sum: bool) -> Dist {
    let count = |bound: f64| 1000.0 * if bound.is_finite() { law.cdf(bound).unwrap() } else { 1.0 };
    Dist::histogram(
        &BOUNDS.map(|bound| (bound, count(bound))),
        has_sum.then(|| 1000.0 * law.mean()),
    )
    .unwrap()
}

/// The greatest rate on one server for a mean wait of 2: under the lightest law, the guess and the heaviest.
fn rates(law: &Dist) -> [lindley::Result<f64>; 3] {
    let server = Queue::new(Workload::poisson(0.0, law.clone()).unwrap(), 1).unwrap();
    let (_, answer) =
        server.size_arrival_rate(&[Target::mean_wait(2.0).unwrap()], &Question::seeded(1)).unwrap();
    [Part::LightTail, Part::Whole, Part::HeavyTail]
        .map(|part| Ok(answer.get(Key::new(part, Measure::ArrivalRate))?.value()))
}

/// The same by Pollaczek and Khinchine, from the first two moments.
fn rate_for(mean: f64, square: f64) -> f64 {
    4.0 / (square + 4.0 * mean)
}

#[test]
fn the_histogram_of_an_exponential_law_gives_it_back() {
    let truth = Dist::exponential(1.3).unwrap();
    let law = observed(&truth, true);
    for t in [0.1, 0.5, 0.7, 4.0, 9.0, 200.0] {
        assert_close(law.tail(t).unwrap(), truth.tail(t).unwrap(), 1e-9);
        assert_close(law.tail_quantile(truth.tail(t).unwrap()).unwrap(), t, 1e-9);
        assert_close(law.laplace(t).unwrap(), 1.0 / (1.0 + 1.3 * t), 1e-9);
    }
    for order in [2, 3, 16] {
        assert_close(law.moment(order).unwrap(), truth.moment(order).unwrap(), 1e-9);
    }
}

#[test]
fn empty_buckets_hold_nothing() {
    let law: Dist = "histogram:1=0,2=30,4=30,8=40,16=40,+Inf=40".parse().unwrap();
    assert_eq!((law.cdf(1.0), law.cdf(3.0), law.tail(8.0)), (Ok(0.0), Ok(0.75), Ok(0.0)));
    assert_eq!((law.quantile(0.75), law.quantile(0.875)), (Ok(2.0), Ok(6.0)));
    assert_close(law.mean(), 0.75 * 1.5 + 0.25 * 6.0, 1e-14);
    assert_close(law.moment(2).unwrap(), 0.75 * 7.0 / 3.0 + 0.25 * 112.0 / 3.0, 1e-14);
    assert_eq!(law.to_string().parse(), Ok(law));
}

#[test]
fn a_sum_can_lean_either_way_and_is_sampled_so() {
    for sum in [1.75, 1.8, 2.625, 3.4, 3.5] {
        let law = Dist::histogram(&[(1.0, 0.0), (2.0, 0.75), (4.0, 0.75), (8.0, 1.0)], Some(sum))
            .unwrap();
        assert_close(law.moment(1).unwrap(), sum, 1e-9);
        let server = service(Workload::poisson(0.1, law.clone()).unwrap(), 1);
        let wait = 0.05 * law.moment(2).unwrap() / (1.0 - 0.1 * sum);
        assert_covers(&simulated(&server, 300_000), Figure::MeanWait, wait, 0.03);
    }
}

#[test]
fn impossible_histograms_are_refused() {
    for (text, words) in [
        ("5ms=10,10ms=8,inf=12", "cumulative"),
        ("1=5,2=10,sum=16", "from 5 to 15"),
        ("1=5,inf=10,sum=4", "at least 5"),
        ("1=0,inf=0", "total count"),
        ("inf=10", "finite bound"),
        ("1s=5,1000ms=6", "given twice"),
        ("1=-5", "the count up to 1"),
        ("1=many", "many"),
    ] {
        let error = format!("histogram:{text}").parse::<Dist>().unwrap_err();
        assert!(error.is_invalid_input() && error.to_string().contains(words), "{text}: {error}");
    }
}

#[test]
fn the_range_is_that_of_the_extreme_laws() {
    let [light, _, heavy] = rates(&"histogram:1=50,2=100".parse().unwrap());
    assert_close(light.unwrap(), rate_for(0.5, 0.5), 1e-7);
    assert_close(heavy.unwrap(), rate_for(1.5, 2.5), 1e-7);
    // With a mean of 1.2: half at 1 and half at 1.4; or 30% at 0, 20% at 1 and half at 2.
    let [light, _, heavy] = rates(&"histogram:1=50,2=100,sum=120".parse().unwrap());
    assert_close(light.unwrap(), rate_for(1.2, 0.5 + 0.5 * 1.96), 1e-7);
    assert_close(heavy.unwrap(), rate_for(1.2, 2.2), 1e-7);
    let [light, _, heavy] = rates(&"histogram:1=50,2=99,inf=100".parse().unwrap());
    assert!(light.is_ok() && matches!(heavy, Err(Error::NoAnswer { .. })));
}

#[test]
fn percentiles_show_the_doubt_between_them() {
    // Nearly all times are just over 1, or just under 3; and both laws have these percentiles.
    let [light, _, heavy] = rates(&"percentiles:p10=1,p99=3,max=3".parse().unwrap());
    assert!(light.unwrap() >= rate_for(0.1 + 0.89 + 0.03, 0.1 + 0.89 + 0.09));
    assert!(heavy.unwrap() <= rate_for(0.1 + 2.7, 0.1 + 8.1) * (1.0 + 1e-7));
}

#[test]
fn a_missing_sum_is_asked_for() {
    let asks = |law: &str| {
        let answer = crate::by_formula(&service(poisson(0.1, law), 1));
        answer.warnings().iter().any(|it| it.message().contains("sum="))
    };
    assert!(asks("histogram:1=50,2=100") && !asks("histogram:1=50,2=100,sum=120"));
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn the_range_holds_the_law_that_was_observed(
        values in prop::collection::vec(0.26..5.0_f64, 1..6),
        has_sum in any::<bool>(),
    ) {
        let truth = Dist::samples(&values).unwrap();
        let rate = rate_for(truth.mean(), truth.moment(2).unwrap());
        let [light, guess, heavy] = rates(&observed(&truth, has_sum)).map(Result::unwrap);
        prop_assert!(heavy <= rate.min(guess) * (1.0 + 1e-7) && rate.max(guess) <= light * (1.0 + 1e-7));
    }
}

#[cfg(feature = "io")]
mod files {
    use lindley::{Dist, io};

    const SCRAPE: &str = r#"# HELP work_seconds Time in the handler, {le="x"} and all
# TYPE work_seconds histogram
work_seconds_bucket{path="/a,b}",le="0.1"} 30 1700000000000
work_seconds_bucket{path="/a,b}",le="1"} 40
work_seconds_bucket{path="/a,b}",le="+Inf"} 40
work_seconds_sum{path="/a,b}"} 6
work_seconds_count{path="/a,b}"} 40
work_seconds_bucket{le="1.0", path="/c"} 6e1
work_seconds_bucket{le="1e-1", path="/c"} 10 # {trace_id="7"} 0.05
work_seconds_bucket{le="+Inf", path="/c"} 60
work_seconds_sum{path="/c"} 30
gc_seconds{quantile="0.5"} NaN
gc_seconds_sum 3
checksum_errors_total 0
"#;

    fn read(content: impl AsRef<[u8]>, settings: &str) -> lindley::Result<Dist> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, content).unwrap();
        io::parse_law(&format!("histogram:file={}{settings}", file.path().display()))
    }

    #[test]
    fn series_are_added_up_or_picked() {
        let all = "histogram:0.1=40,1=100,inf=100,sum=36".parse();
        assert_eq!(read(SCRAPE, ""), all);
        assert_eq!(read(format!("\u{feff}{}", SCRAPE.replace('\n', "\r\n")), ""), all);
        let utf16: Vec<u8> =
            format!("\u{feff}{SCRAPE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(read(utf16, ",metric=work_seconds_bucket"), all);
        assert_eq!(read(SCRAPE, ",where=path=/a,b}"), "histogram:0.1=30,1=40,inf=40,sum=6".parse());
        let in_ms = read(SCRAPE.replace("work_seconds", "work_milliseconds"), "").unwrap();
        assert!((in_ms.mean() / 0.00036 - 1.0).abs() < 1e-12);
    }

    #[test]
    fn doubts_are_refused_by_name() {
        let more = |line: &str| format!("{SCRAPE}{line}\n");
        for (content, settings, words) in [
            (more(r#"size_bytes_bucket{le="+Inf"} 3"#), "", "add metric=NAME"),
            (more(r#"work_seconds_bucket{le="+Inf",path="/d"} 3"#), "", "different bounds"),
            (more(r#"work_seconds_bucket{le="0.2",path="/c"#), "", "line 15"),
            (SCRAPE.repeat(2), "", "one scrape"),
            (SCRAPE.replace("work_seconds", "work"), "", "add unit="),
            (SCRAPE.replace(" 30 17", " 50 17"), ",where=path=/a,b}", "cumulative"),
            (SCRAPE.lines().take(4).collect::<Vec<_>>().join("\n"), "", "cut short"),
            (SCRAPE.into(), ",where=path=/x", "path=/c"),
            (SCRAPE.into(), ",metric=other", "work_seconds"),
            ("a,b\n1,2\n".into(), "", "no histogram"),
        ] {
            let error = read(content, settings).unwrap_err();
            assert!(
                error.is_invalid_input() && error.to_string().contains(words),
                "{words}: {error}"
            );
        }
    }
}
