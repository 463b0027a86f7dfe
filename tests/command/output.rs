use std::process::{Command, Stdio};

use crate::common::command::{assert_refused, text};

const POOL: &str = "queue --arrival-rate 80/s --service 10ms --servers 1";

#[test]
fn the_table_has_the_model_readable_units_and_the_method() {
    let table = text(POOL).split_whitespace().collect::<Vec<_>>().join(" ");
    for words in
        ["M/M/1 ", "utilization 80%", "mean wait 40 ms", "response p99 230.3 ms", "(exact)"]
    {
        assert!(table.contains(words), "{table}");
    }
}

#[test]
fn every_command_has_help() {
    for name in [
        "queue", "size", "trace", "defer", "reward", "priority", "offload", "burst", "staff",
        "network",
    ] {
        assert!(text(&format!("{name} --help")).contains(&format!("Usage: lindley {name}")));
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(env!("CARGO_BIN_EXE_lindley"));
    let output =
        command.args(POOL.split(' ')).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
fn a_plot_is_written_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("plot.svg");
    let (plot, read) =
        (format!("--plot {}", path.display()), || std::fs::read_to_string(&path).unwrap());
    text(&format!("{POOL} --check --jobs 1e5 {plot}"));
    assert!(read().contains("jobs that wait longer") && read().matches("<circle").count() > 8);
    text(&format!("size --arrival-rate 9 --service 1 --max-wait p99=1 {plot}"));
    let before = read();
    assert!(before.contains("target") && before.trim_end().ends_with("</svg>"));
    assert_refused(
        &format!("queue --arrival-rate 2 --service 1 --servers 1 {plot}"),
        3,
        "unstable",
    );
    assert_refused(&format!("{POOL} {plot}/below.svg"), 2, "cannot be written");
    assert_refused(&format!("{POOL} {plot}.png"), 2, ".svg");
    assert_eq!((read(), folder.path().read_dir().unwrap().count()), (before, 1));
}
