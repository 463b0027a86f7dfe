//! The command prints what the library answers, under one rule.

use lindley::priority::{Preemption, PriorityQueue, PriorityWorkload};
use lindley::simulate::Options;
use lindley::varying::{Schedule, Stage};
use lindley::{Dist, Evaluation, Figure, Question, Queue, Target, evaluate};

use crate::common::command::{assert_refused, json, number, run, text};
use crate::{poisson, shared_evenly};

/// The command adds only the staff that its `--shrinkage` calls for.
#[track_caller]
fn assert_prints(arguments: &str, evaluation: lindley::Result<Evaluation>) {
    let mut printed = json(arguments);
    printed.as_object_mut().unwrap().remove("staff");
    assert_eq!(printed, serde_json::to_value(evaluation.unwrap()).unwrap());
}

#[test]
fn a_serialized_evaluation_is_the_commands_json() {
    let figures =
        [Figure::ServiceLevel(0.5), Figure::WaitQuantile(0.9), Figure::ResponseQuantile(0.9)];
    let question = Question::seeded(1).with_figures(&figures).unwrap();
    let asked = "--within 0.5 --quantile p90";
    let pool = Queue::new(shared_evenly(3.0), 4).unwrap();
    assert_prints(
        &format!("queue --arrival-rate 3 --service 1 --servers 4 --discipline ps {asked}"),
        evaluate(&pool, &question),
    );

    let patient = poisson(9.0, "1").with_patience(Dist::exponential(2.0).unwrap());
    let sized = patient
        .size_servers(&[Target::service_level(0.9, 0.5).unwrap()], &question.clone().with_check());
    assert_prints(
        &format!(
            "size --arrival-rate 9 --service 1 --patience 2 --service-level 90% {asked} --check"
        ),
        sized.map(|it| it.1),
    );

    let classes =
        [(1.0, Dist::exponential(1.0).unwrap()), (0.5, Dist::deterministic(1.0).unwrap())];
    let pool = PriorityQueue::new(PriorityWorkload::new(&classes, Preemption::Resume).unwrap(), 3)
        .unwrap();
    assert_prints(
        &format!("priority --class 1@1 --class 0.5@det:mean=1 --servers 3 --preemptive {asked}"),
        evaluate(&pool, &question),
    );

    let burst = Schedule::new(
        &[Stage::new(3.0, 5.0).unwrap(), Stage::new(1.0, 5.0).unwrap()],
        Dist::exponential(1.0).unwrap(),
        2,
    );
    let question = Question::new(Options::seeded(1)).with_figures(&figures[..2]).unwrap();
    assert_prints(
        &format!("burst --stage 3@5 --stage 1@5 --service 1 --servers 2 {asked}"),
        evaluate(&burst.unwrap(), &question),
    );
}

#[test]
fn every_command_simulates_a_model_without_a_formula_unless_that_is_forbidden() {
    let folder = tempfile::tempdir().unwrap();
    let day = folder.path().join("day.csv");
    std::fs::write(&day, "calls\n20\n40\n").unwrap();
    let staff = format!(
        "staff {} --count-column calls --interval 10 --service lognormal:mean=1,scv=2 --discipline sjf",
        day.display()
    );
    for question in [
        "queue --arrival-rate 3 --service det:mean=1 --servers 4 --discipline las",
        "size --arrival-rate 3 --service det:mean=1 --discipline las --max-response mean=2",
        "shared --arrival-rate 3 --service det:mean=1 --servers 4 --slowdowns 1,1.5",
        "priority --class 1@lognormal:mean=1,scv=9 --class 1@1 --servers 3 --capacity 9",
        "priority --tasks 12 --service uniform:min=1,max=1.2 --deadline 3.4 --servers 4",
        "burst --stage 3@5 --service 1 --patience det:mean=1 --servers 2",
        "offload --arrival-rate 0.5 --service-rate 1 --service-timeout 2 --local-mean 5 --discount 0.1",
        &format!("{staff} --servers 5"),
        &format!("{staff} --service-level 80% --within 1"),
    ] {
        let answer = json(&format!("{question} --jobs 100000"));
        assert_eq!(answer["method"]["kind"], "simulated", "{question}");
        assert_refused(&format!("{question} --formulas-only"), 3, "leave out --formulas-only");
    }
    let capped = "defer --arrival-rate 5 --service 1 --laxity 2 --max-power 8 --jobs 100000";
    let variance = |flags: &str| {
        json(&format!("{capped} {flags}"))["policies"]["capped_least_laxity"]["variance"].take()
    };
    assert!(variance("").is_number() && variance("--formulas-only").is_null());
}

#[test]
fn json_gives_each_figures_error_and_each_warnings_kind() {
    let question =
        "queue --arrival-rate 14 --service hyperexp:mean=1,scv=4 --servers 20 --method two-moment";
    let kept = json(question);
    assert_eq!(
        (&kept["method"]["kind"], number(&kept, "methods.utilization.tolerance")),
        (&"approximate".into(), 0.0)
    );
    let strict = json(&format!("{question} --max-error 5%"));
    let (wait, method) = (number(&strict, "mean_wait"), &strict["methods"]["mean_wait"]);
    let longer_side =
        (number(method, "interval.1") - wait).max(wait - number(method, "interval.0"));
    assert_eq!(
        (&method["kind"], number(method, "tolerance")),
        (&"simulated".into(), longer_side / wait)
    );

    let warned = json("size --arrival-rate 1000 --service 0.05 --max-wait p99=0.2");
    assert_eq!(
        (&warned["warning_kinds"][0], warned["warnings"].as_array().unwrap().len()),
        (&"low_headroom".into(), 1)
    );
}

#[test]
fn the_table_marks_what_is_simulated() {
    let line = |table: &str, name: &str| {
        table.lines().find(|line| line.trim_start().starts_with(name)).unwrap().to_owned()
    };
    let pool =
        text("queue --arrival-rate 3 --service 1 --servers 4 --discipline ps --quantile p99");
    assert!(
        line(&pool, "mean response").ends_with("exact")
            && line(&pool, "response p99").contains("simulated ±"),
        "{pool}"
    );
    let classes = text("priority --class 1@1 --class 0.5@det:mean=1 --servers 3 --quantile p99");
    assert!(
        line(&classes, "wait p99").ends_with('*') && !line(&classes, "throughput").contains('*'),
        "{classes}"
    );
}

#[test]
fn the_check_shows_each_error_and_counts_its_verdicts() {
    let output = run(
        "queue --arrival-rate 14 --service hyperexp:mean=1,scv=4 --servers 20 --method two-moment --check --jobs 3e7",
    );
    let table = String::from_utf8(output.stdout).unwrap();
    let marked = |mark: &str| table.lines().filter(|line| line.ends_with(mark)).count();
    let counts = format!("{} disagree, {} not judged)", marked("DISAGREES"), marked("not judged"));
    assert!(
        output.status.code() == Some(1) && marked("DISAGREES") > 0 && table.contains(&counts),
        "{table}"
    );
    assert!(
        table.lines().any(|line| line.contains("mean wait") && line.contains(" 10% ")),
        "{table}"
    );
}

#[test]
fn a_batch_has_the_headroom_on_request() {
    let folder = tempfile::tempdir().unwrap();
    let rows = folder.path().join("rows.csv");
    std::fs::write(&rows, "arrival_rate\n0.5/s\n").unwrap();
    let question = format!("size --service 1 --max-wait mean=4 --batch {}", rows.display());
    assert!(json(&question).get("headroom").is_none());
    assert!((number(&json(&format!("{question} --headroom")), "headroom") - 0.6).abs() < 1e-7);
}
