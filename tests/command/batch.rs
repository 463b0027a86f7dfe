use serde_json::Value;

use crate::common::assert_close;
use crate::common::command::{number, run};

/// The exit status, output and messages of a batch.
fn batch(command: &str, contents: &str) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("questions.csv");
    std::fs::write(&path, contents).unwrap();
    let output = run(&format!("{command} --batch {}", path.display()));
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn rows(command: &str, contents: &str) -> (i32, Vec<Value>) {
    let (status, text, _) = batch(&format!("{command} --json"), contents);
    (status, text.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
}

#[test]
fn cells_replace_flags_and_an_unstable_row_stops_nothing() {
    let contents = "team,arrival_rate,Servers,quantile\na,0.8,,0.9;0.99\nb,5,2,\nc,3,4,\n";
    let (status, rows) = rows("queue --service 1 --servers=1 --quantile 0.5", contents);
    assert_eq!(status, 0);
    assert!(rows.iter().map(|row| &row["status"]).eq(["ok", "unstable", "ok"]));
    assert_close(number(&rows[0], "wait_p99"), 21.910_133_173_369_41, 1e-11);
    assert!(rows[0].get("wait_p50").is_none() && rows[2]["team"] == "c");
    assert_close(number(&rows[2], "mean_wait"), 0.509_433_962_264_150_9, 1e-11);
}

#[test]
fn a_spreadsheets_numbers_and_times_are_read() {
    let contents = "\u{feff}Plan\r\n\r\nArrival rate;Service;Service level;Within\r\n100/30min;0:03:00;0,8;20\r\n";
    assert_eq!(rows("size", contents).1[0]["servers"], 14);
}

#[test]
fn an_invalid_row_is_reported_with_its_line() {
    let (status, rows) = rows("queue --service 1 --servers 2", "arrival-rate\nfast\n1\n");
    assert!(status == 2 && rows[0]["status"] == "invalid" && rows[1]["status"] == "ok");
    assert!(
        rows[0]["error"]
            .as_str()
            .unwrap()
            .starts_with("line 2: invalid value 'fast' for '--arrival-rate")
    );
}

#[test]
fn a_column_that_would_be_ignored_by_mistake_is_refused() {
    for (column, words) in
        [("capcity", "capacity"), ("within (min)", "within"), ("plot", "cannot be a column")]
    {
        let (status, _, message) =
            batch("queue --service 1 --servers 2", &format!("arrival-rate,{column}\n1,3\n"));
        assert!(status == 2 && message.contains(words), "{message}");
    }
}

#[test]
fn csv_holds_no_formula() {
    let (_, text, _) =
        batch("queue --service 1 --servers 1", "name,arrival-rate\n=1+1,0.5\n@A1,0.5\n");
    let lines: Vec<&str> = text.lines().collect();
    assert!(lines[0].starts_with("name,arrival-rate,status,error,"), "{text}");
    assert!(lines[1].starts_with("'=1+1,0.5,ok,") && lines[2].starts_with("'@A1,"), "{text}");
}
