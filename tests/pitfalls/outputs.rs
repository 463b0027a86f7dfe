//! No output takes the place of an input, or of a file that is read-only.

use std::fs::{self, File};
use std::process::{Command, Stdio};

use crate::command::file;
use crate::common::command::text;

const TIMES: &str = "n\n100\n200\n150\n";
const STAFF: &str =
    "--count-column n --interval 30min --service-level 80% --within 20s --staffing stationary";

#[track_caller]
fn assert_kept(path: &str, arguments: &str, input: Stdio, words: &str) {
    let before = fs::read(path).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_lindley"));
    let output = command.args(arguments.split_whitespace()).stdin(input).output().unwrap();
    assert!(fs::read(path).unwrap() == before, "{arguments} replaced the file");
    assert_eq!(output.status.code(), Some(2), "{arguments}");
    assert!(String::from_utf8_lossy(&output.stderr).contains(words), "{output:?}");
}

#[test]
fn a_file_of_samples_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let day = file(&folder, "day.csv", TIMES);
    let (table, plot) = (file(&folder, "a,b.csv", TIMES), file(&folder, "times.svg", TIMES));
    let network =
        "arrival_rate = 0.001\n[[station]]\nname = 'a'\nservice = 'samples:file=times.svg'\n";
    for (path, arguments) in [
        (
            &table,
            format!("staff {day} {STAFF} --service samples:file={table},column=n --output {table}"),
        ),
        (
            &table,
            format!(
                "staff {day} {STAFF} --service 3min --patience=samples:file={table} --output={table}"
            ),
        ),
        (
            &plot,
            format!(
                "queue --arrival-rate 1/h --servers 1 --service samples:file={plot} --plot {plot}"
            ),
        ),
        (
            &plot,
            format!("priority --class 1/h@samples:file={plot} --sweep servers=1..2 --plot {plot}"),
        ),
        (&plot, format!("network {} --plot {plot}", file(&folder, "line.toml", network))),
    ] {
        assert_kept(path, &arguments, Stdio::null(), "names the file that is read");
    }
}

#[test]
fn a_table_is_kept_by_any_of_its_names() {
    let folder = tempfile::tempdir().unwrap();
    let log = file(&folder, "log.svg", "t,n\n0,1\n1,2\n5,1\n");
    let twin = folder.path().join("twin.svg");
    fs::hard_link(&log, &twin).unwrap();
    for name in [twin, folder.path().join(".").join("log.svg")] {
        let arguments =
            format!("trace {log} --arrival-column t --service-column n --plot {}", name.display());
        assert_kept(&log, &arguments, Stdio::null(), "names the file that is read");
    }
}

#[test]
fn a_file_on_standard_input_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    for (name, flag) in [("day.csv", "--output"), ("day.svg", "--plot")] {
        let day = file(&folder, name, TIMES);
        let arguments = format!("staff - {STAFF} --service 3min {flag} {day}");
        assert_kept(&day, &arguments, File::open(&day).unwrap().into(), "standard input");
    }
}

#[test]
fn a_read_only_file_is_kept_and_any_other_is_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let day = file(&folder, "day.csv", TIMES);
    for (name, flag) in [("plan.csv", "--output"), ("plan.svg", "--plot")] {
        let plan = file(&folder, name, "last week's");
        let arguments = format!("staff {day} {STAFF} --service 3min {flag} {plan}");
        text(&arguments);
        assert!(fs::read_to_string(&plan).unwrap().contains("servers"));
        fs::write(&plan, "signed off").unwrap();
        let mut permissions = fs::metadata(&plan).unwrap().permissions();
        permissions.set_readonly(true);
        fs::set_permissions(&plan, permissions).unwrap();
        assert_kept(&plan, &arguments, Stdio::null(), "read-only");
    }
}
