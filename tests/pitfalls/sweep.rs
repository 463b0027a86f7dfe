//! One input over a range.

use serde_json::Value;

use crate::command::file;
use crate::common::assert_close;
use crate::common::command::{assert_refused, json, number, text};

fn points(arguments: &str) -> Vec<Value> {
    json(arguments)["points"].as_array().unwrap().clone()
}

#[test]
fn growth_by_half_crosses_the_cliff() {
    let question =
        "queue --arrival-rate 2700/h --service 1s --servers 1 --sweep arrival-rate=1x..1.5x";
    let found = points(question);
    assert_eq!(found.len(), 11);
    for (step, point) in found.iter().enumerate() {
        // The mean wait of M/M/1 is ρ / (1 - ρ) service times.
        let load = 0.75 * (1.0 + 0.05 * step as f64);
        assert_close(0.75 * number(point, "value"), load, 1e-14);
        if load < 1.0 {
            assert_close(number(point, "answer.mean_wait"), load / (1.0 - load), 1e-12);
        } else {
            assert!(point["status"] == "unstable" && point["answer"].is_null(), "{point}");
        }
    }
    let table = text(&format!(
        "{question} --sweep-steps 5 --sweep-show mean_wait --sweep-show utilization"
    ));
    let lines: Vec<String> =
        table.lines().map(|it| it.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(
        lines[2..8],
        [
            "arrival rate mean wait utilization",
            "1x 3 s 75%",
            "1.1x 4.714 s 82.5%",
            "1.2x 9 s 90%",
            "1.3x 39 s 97.5%",
            "1.4x - - unstable"
        ]
    );
    let folder = tempfile::tempdir().unwrap();
    let plot = folder.path().join("growth.svg");
    text(&format!("{question} --plot {}", plot.display()));
    assert!(std::fs::read_to_string(plot).unwrap().contains("unstable"));
    assert!(table.contains("At 1.4x: unstable") && table.contains("(exact)"), "{table}");
}

#[test]
fn a_range_keeps_the_user_s_unit() {
    let pool = "queue --arrival-rate 1/h --service gamma:mean=1s,scv=2 --servers 2";
    for (sweep, wanted) in [
        ("servers=5..2", &["5", "4", "3", "2"][..]),
        ("servers=1..3 --sweep-steps 8", &["1", "2", "3"]),
        ("arrival_rate=100..200/30min --sweep-steps 2", &["100/30min", "150/30min", "200/30min"]),
        ("service=500ms..2s --sweep-steps 3", &["500ms", "1000ms", "1500ms", "2000ms"]),
        ("service.scv=0.1..0.4 --sweep-steps 3", &["0.1", "0.2", "0.3", "0.4"]),
        ("discipline=fcfs,ps", &["fcfs", "ps"]),
        ("service=1s;erlang:mean=1s,phases=2", &["1s", "erlang:mean=1s,phases=2"]),
    ] {
        let found = points(&format!("{pool} --sweep {sweep}"));
        assert_eq!(
            found.iter().map(|it| it["input"].as_str().unwrap()).collect::<Vec<_>>(),
            wanted
        );
        assert!(found.iter().all(|point| point["status"] == "ok"), "{sweep}");
    }
}

#[test]
fn every_command_gives_what_it_gives_alone_and_draws_it() {
    let folder = tempfile::tempdir().unwrap();
    let log = file(&folder, "log.csv", "t,n\n0,100\n7,50\n9,70\n300,20\n");
    let line =
        file(&folder, "line.toml", "arrival_rate = 0.1\n[[station]]\nname = 'a'\nservice = 1\n");
    let plot = folder.path().join("sweep.svg");
    for (question, given, sweep, last) in [
        (
            "queue --arrival-rate 0.5 --servers 1",
            "--service gamma:mean=1,scv=1",
            "service.scv=2..3",
            "--service gamma:mean=1,scv=3",
        ),
        (
            "size --service 50ms --max-wait p99=200ms",
            "",
            "arrival-rate=100/s..150/s",
            "--arrival-rate 150/s",
        ),
        ("size --service 50ms --servers 9", "", "max-wait.p99=100ms..1s", "--max-wait p99=1s"),
        (
            "shared --arrival-rate 200/h --service 6min --slowdowns 1,1.3",
            "",
            "servers=14..16",
            "--servers 16",
        ),
        (
            "priority --servers 4",
            "--class 1/s@1s --class 0.5/s@1s",
            "class=1x..2x",
            "--class 2/s@1s --class 1/s@1s",
        ),
        (
            "priority --tasks 500 --service 1 --probability 99%",
            "",
            "deadline=1min..2min",
            "--deadline 2min",
        ),
        (
            "burst --service 1 --servers 2",
            "--stage 3@5 --stage 0.5@9@4",
            "stage=1x..2x",
            "--stage 6@5 --stage 1@9@4",
        ),
        (
            &format!("staff {log} --count-column n --interval 30min --service 3min --within 20s"),
            "",
            "service-level=70%..90%",
            "--service-level 90%",
        ),
        (
            &format!("trace {log} --arrival-column t --service-column n --servers 2"),
            "",
            "scale=1..2",
            "--scale 2",
        ),
        (&format!("network {line}"), "", "arrival-rate=0.2..0.8", "--arrival-rate 0.8"),
        ("offload --service-rate 2 --risk 0.1% --local 6s", "", "position=1..9", "--position 9"),
        ("defer --arrival-rate 50/h --service 1h", "", "laxity=1h..2h", "--laxity 2h"),
        (
            "reward --arrival-rate 50 --service 1 --utility quadratic --tolerance uniform:min=0,max=1",
            "",
            "variance-weight=10..1000",
            "--variance-weight 1000",
        ),
    ] {
        let found = points(&format!(
            "{question} {given} --sweep {sweep} --sweep-steps 1 --plot {}",
            plot.display()
        ));
        assert_eq!(found[1]["answer"], json(&format!("{question} {last}")), "{question}");
        assert_ne!(found[0]["answer"], found[1]["answer"], "{question}");
        let svg = std::fs::read_to_string(&plot).unwrap();
        assert!(svg.matches("<circle").count() >= 2 && svg.contains("against"), "{question}");
        std::fs::remove_file(&plot).unwrap();
    }
}

#[test]
fn a_sweep_that_cannot_be_made_says_why() {
    let pool = "queue --arrival-rate 1 --service gamma:mean=1,scv=2 --servers 2 --sweep";
    for (rest, status, words) in [
        ("servers", 2, "FLAG=FROM..TO"),
        ("servers=2", 2, "2 to 1001 values"),
        ("servers=2..many", 2, "FLAG=FROM..TO"),
        ("service=1s..2/s", 2, "FLAG=FROM..TO"),
        ("traffic=1..2", 2, "one of arrival-rate,"),
        ("plot=a.svg,b.svg", 2, "one of arrival-rate,"),
        ("servers=2..9 --sweep-steps 1001", 2, "from 1 to 1000"),
        ("servers=2..9 --sweep servers=3..4", 2, "once"),
        ("servers=2..9 --sweep-show delay", 2, "mean_wait"),
        ("servers=2..9 --batch rows.csv", 2, "--batch cannot"),
        ("servers=2..9 --sevrers 3", 2, "--sevrers"),
        ("service=1x..2x", 2, "sweep service.mean"),
        ("service.shape=1..2", 2, "shape="),
        ("discipline=fcfs,ps --plot never.svg", 2, "over numbers"),
        ("arrival-rate=5..6", 3, "unstable"),
    ] {
        assert_refused(&format!("{pool} {rest}"), status, words);
    }
    assert_refused(
        "trace - --arrival-column t --service-column s --sweep servers=1..2",
        2,
        "cannot be -",
    );
}
