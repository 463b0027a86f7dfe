use lindley::units::{parse_rate, parse_share, parse_time};
use lindley::{Dist, Figure, Target};
use proptest::prelude::*;

use crate::common::{assert_close, seeded};
use crate::laws::CONTINUOUS;

#[test]
fn times_rates_and_shares_parse_as_people_write_them() {
    assert_eq!(
        ["250ms", " 20 s", "3min", "1.5h", "2d", "1e-3", "5us"]
            .map(|text| parse_time(text).unwrap()),
        [0.25, 20.0, 180.0, 5400.0, 172_800.0, 0.001, 5e-6]
    );
    assert_eq!(
        ["120/s", "7200/h", "900/30min", "3", "2/ms"].map(|text| parse_rate(text).unwrap()),
        [120.0, 2.0, 0.5, 3.0, 2000.0]
    );
    assert_eq!(["0.8", "80%", "99.9 %"].map(|text| parse_share(text).unwrap()), [0.8, 0.8, 0.999]);
    // `5m` could be minutes or milliseconds.
    for text in ["", "5m", "-1s", "NaN", "inf", "1e999", "1e308d", "s"] {
        assert!(parse_time(text).is_err(), "{text}");
    }
    assert!(
        parse_rate("1/0s").is_err()
            && parse_rate("0/0").is_err()
            && parse_rate("5/").is_err()
            && parse_share("80").is_err()
    );
}

#[test]
fn a_law_prints_as_text_that_parses_back() {
    for text in CONTINUOUS.into_iter().chain(["det:mean=0", "discrete:weights=0.9/0.1,values=1/10"])
    {
        let law: Dist = text.parse().unwrap();
        let again: Dist = law.to_string().parse().unwrap();
        assert_close(again.quantile(0.95).unwrap(), law.quantile(0.95).unwrap(), 1e-13);
    }
}

#[test]
fn a_bad_law_names_the_value_and_the_rule() {
    for (text, words) in [
        ("pareto:mean=1,shape=0.9", "shape is 0.9, but must be above 1"),
        ("lognormal:mean=1", "scv is missing"),
        ("exp:mean=1,scv=2", "\"scv\", but must be one that exp takes"),
        ("exp:mean=1,mean=2", "given twice"),
        ("normal:mean=1", "one of exp, det"),
        ("discrete:weights=0.5/0.4,values=1/2", "the sum of the weights is 0.9, but must be 1"),
        ("hyperexp:weights=0.5/0.5,rates=1", "the number of rates is 1"),
        ("percentiles:p50=8ms,p95=5ms", "p95 is 0.005, but must be at least p50"),
        ("percentiles:p50=8,p95=20,mean=1", "mean is 1, but must be from"),
        ("phasetype:initial=1/0,generator=-1/2/0/-1", "the sum of generator row 0 is 1"),
        ("phasetype:initial=1/0,generator=-1/1/1/-1", "ever finishing"),
    ] {
        let message = text.parse::<Dist>().unwrap_err().to_string();
        assert!(message.contains(words), "{text}: {message}");
    }
}

#[test]
fn figures_and_targets_parse_from_what_they_print_and_from_what_people_write() {
    let more = [
        Figure::ServedMeanWait,
        Figure::ServedResponseQuantile(0.999),
        Figure::WaitQuantile(0.07),
        Figure::ServiceLevel(1e-7),
        Figure::StateProbability(3),
    ];
    for figure in Figure::BASIC.iter().copied().chain(more) {
        assert_eq!(figure.to_string().parse(), Ok(figure));
    }
    for (text, target) in [
        ("wait_p99 <= 200ms", Target::wait_quantile(0.99, 0.2)),
        ("served_response_p99.9<=1.5min", Target::response_quantile(0.999, 90.0)),
        (" mean_wait ≤ 2 ", Target::mean_wait(2.0)),
        ("mean_response <= 1h", Target::mean_response(3600.0)),
        ("service_level(20s) >= 80%", Target::service_level(0.8, 20.0)),
        ("wait_probability <= 0.2", Target::wait_probability(0.2)),
        ("blocking_probability <= 1e-9", Target::blocking_probability(1e-9)),
        ("abandon_probability <= 2%", Target::abandon_probability(0.02)),
        ("utilization <= 85%", Target::utilization(0.85)),
    ] {
        assert_eq!(text.parse(), target);
        assert_eq!(target.clone().unwrap().to_string().parse(), target);
    }
    for (text, words) in [
        ("wait_p99 < 200ms", "as in wait_p99 <= 200ms"),
        ("wait_p99 >= 200ms", "a ceiling"),
        ("service_level(20) <= 80%", "a floor"),
        ("wait_p100 <= 1", "quantile is 1"),
        ("wait_p99 <= 5%", "a finite time"),
        ("utilization <= 85", "from 0 to 1"),
        ("throughput <= 5", "on a wait"),
        ("latency <= 5", "\"latency \", but must be a figure's name"),
    ] {
        let message = text.parse::<Target>().unwrap_err().to_string();
        assert!(message.contains(words), "{text}: {message}");
    }
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn damaged_text_is_refused_or_gives_a_proper_value(
        text in prop::sample::select(CONTINUOUS.into_iter().chain(["250ms", "100/30min", "80%"]).collect::<Vec<_>>()),
        edits in prop::collection::vec((0..60usize, 0..3usize, prop::sample::select(vec!["", "0", "9", "e", "e99", "e-99", "-", ".", ",", "/", "=", ":", "µ", "%", "nan", "inf", " "])), 1..4),
    ) {
        let mut letters: Vec<char> = text.chars().collect();
        for (place, cut, insert) in edits {
            let place = place % (letters.len() + 1);
            letters.splice(place..(place + cut).min(letters.len()), insert.chars());
        }
        let text: String = letters.into_iter().collect();
        for value in [parse_time(&text), parse_rate(&text), parse_share(&text), text.parse::<Dist>().map(|law| law.mean())].into_iter().flatten() {
            prop_assert!(value.is_finite() && value >= 0.0, "{text}");
        }
    }
}
