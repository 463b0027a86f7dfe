use tempfile::TempDir;

use crate::common::assert_close;
use crate::common::command::{assert_refused, json, number, run, text};

const TARGET: &str = "--service 180s --service-level 80% --within 20s";

/// The folder that holds the file, and the start of a command that reads it.
fn staff(contents: &str) -> (TempDir, String) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("calls.csv");
    std::fs::write(&path, contents).unwrap();
    (folder, format!("staff {} --time-column time --count-column calls", path.display()))
}

#[test]
fn burst_gives_each_stage_the_peak_and_a_plot() {
    let folder = TempDir::new().unwrap();
    let plot = folder.path().join("burst.svg");
    let burst = "burst --stage 15@60 --stage 2@120 --service 1 --servers 12";
    let answer = json(&format!("{burst} --points 7 --check --plot {}", plot.display()));
    assert_close(number(&answer, "stages.0.mean_in_system"), 189.805_116_922_029_75, 1e-10);
    assert_eq!([number(&answer, "peak.time"), number(&answer, "curve.1.time")], [60.0, 30.0]);
    assert_eq!(answer["check"]["verdict"], "agrees");
    assert!(std::fs::read_to_string(plot).unwrap().contains("Jobs present"));
}

#[test]
fn burst_adds_servers_after_a_delay_and_refuses_what_it_cannot_solve() {
    let helped =
        json("burst --stage 15@20 --service 1 --servers 12 --extra-servers 6 --startup-delay 15");
    let spelled = json("burst --stage 15@15@12 --stage 15@5@18 --service 1");
    assert_close(
        number(&helped, "stages.0.mean_wait"),
        number(&spelled, "stages.1.mean_wait"),
        1e-10,
    );
    assert_refused("burst --stage 15 --service 1 --servers 2", 2, "120/s@90s");
    assert_refused("burst --stage 15@5 --service 1", 2, "--servers");
    let fixed = "burst --stage 3@5 --service det:mean=1 --servers 2";
    assert_refused(fixed, 3, "--check");
    assert_eq!(json(&format!("{fixed} --check"))["method"]["kind"], "simulated");
}

#[test]
fn staff_sorts_rows_takes_zeros_and_rounds_once() {
    let (_folder, staff) = staff("time,calls\n09:00,0\n08:00,100\n08:30,165\n");
    let answer = json(&format!("{staff} {TARGET} --staffing stationary --shrinkage 30%"));
    let column =
        |key: &str| [0, 1, 2].map(|row| number(&answer, &format!("intervals.{row}.{key}")));
    assert_eq!(column("servers"), [14.0, 21.0, 0.0]);
    assert_eq!(column("staff"), [20.0, 30.0, 0.0]);
    assert_close(column("fractional_staff")[0], column("fractional_servers")[0] / 0.7, 1e-14);
}

#[test]
fn staff_takes_a_handle_time_a_row_and_scores_a_roster() {
    let (_folder, staff) =
        staff("time,calls,aht,agents\n08:00,100,0:03:00,20\n08:30,50,0:06:00,15\n09:00,0,,0\n");
    let flags = "--service-column aht --roster-column agents --shrinkage 0.3 --service-level 0.8 --within 20";
    let answer = json(&format!("{staff} {flags} --staffing stationary"));
    assert_eq!(number(&answer, "intervals.0.servers"), 14.0);
    assert_close(number(&answer, "intervals.0.wait_probability"), 0.174_131_933_595_049_8, 1e-12);
    assert_eq!(answer["intervals"][1]["mean_wait"], "inf");
    assert_eq!(number(&answer, "intervals.1.needed_servers"), 14.0);
    assert_eq!(number(&answer, "intervals_missing_targets"), 1.0);
}

#[test]
fn a_night_shift_runs_over_midnight() {
    let (_night, night) = staff("time,calls\n23:00,90\n23:30,60\n00:00,20\n");
    let (_day, day) = staff("time,calls\n11:00,90\n11:30,60\n12:00,20\n");
    let level =
        |staff: &str| number(&json(&format!("{staff} {TARGET}")), "intervals.2.service_level");
    assert_eq!(level(&night), level(&day));
}

#[test]
fn the_check_exposes_the_stationary_method() {
    let (_folder, staff) = staff("time,calls\n08:00,40\n08:30,60\n09:00,20\n");
    let command = format!("{staff} --service 30min --service-level 80% --within 60s --check");
    assert_eq!(json(&command)["check"]["verdict"], "agrees");
    assert_eq!(
        run(&format!("{command} --staffing stationary --jobs 200000")).status.code(),
        Some(1)
    );
}

#[test]
fn staff_writes_csv_and_a_plot_and_keeps_an_old_file_on_failure() {
    let (folder, staff) = staff("time,calls\n08:00,100\n08:30,165\n");
    let (output, plot) = (folder.path().join("plan.csv"), folder.path().join("plan.svg"));
    let files = format!("--output {} --plot {}", output.display(), plot.display());
    text(&format!("{staff} {TARGET} {files}"));
    let written = std::fs::read_to_string(&output).unwrap();
    assert_eq!(written, text(&format!("{staff} {TARGET} --csv")));
    assert!(written.starts_with("time,arrivals,servers,") && written.lines().count() == 3);
    assert!(std::fs::read_to_string(plot).unwrap().contains("offered load"));
    assert_refused(
        &format!("{staff} --service 180s --service-level 100% --within 20s {files}"),
        3,
        "out of reach",
    );
    assert_eq!(std::fs::read_to_string(&output).unwrap(), written);
    let itself = folder.path().join("calls.csv");
    assert_refused(
        &format!("{staff} {TARGET} --output {}", itself.display()),
        2,
        "file that is read",
    );
}

#[test]
fn bad_files_name_their_line() {
    for (contents, words) in [
        (
            "time,calls\n08:00,1\n08:30,2\n08:00,3\n",
            "line 4: the interval at \"08:00\" is a duplicate of line 2",
        ),
        ("time,calls\n08:00,1\n08:30,-2\n", "line 3, column \"calls\": -2 is negative"),
        (
            "time,calls\n08:00,1\n08:30,2\n08:35,2\n09:05,2\n",
            "line 4: \"08:35\" is 5 min after line 3",
        ),
        ("time,offered\n08:00,1\n", "\"offered\""),
        ("time,calls\n08:00,1\n", "--interval"),
    ] {
        let (_folder, staff) = staff(contents);
        assert_refused(&format!("{staff} {TARGET}"), 2, words);
    }
}

#[test]
fn shared_solves_and_sizes_both_ways() {
    let agents = "shared --service 1 --slowdowns 1,1.3,1.8 --routing balanced";
    let solved = json(&format!("{agents} --servers 2 --arrival-rate 2.5"));
    assert_close(number(&solved, "wait_probability"), 0.292494807784, 1e-10);
    let target = "--max-wait-probability 0.292494807785";
    assert_eq!(number(&json(&format!("{agents} --arrival-rate 2.5 {target}")), "servers"), 2.0);
    assert_close(
        number(&json(&format!("{agents} --servers 2 {target}")), "arrival_rate"),
        2.5,
        1e-9,
    );
    assert_refused(&format!("{agents} --servers 1 --arrival-rate 2.5"), 3, "unstable");
}
