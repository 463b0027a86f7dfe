//! What a plot shows, read back from its SVG.

use crate::common::command::text;

/// The plot of a command, in which `FILE` stands for a file with these contents.
fn plot(arguments: &str, contents: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (file, plot) = (folder.path().join("in.csv"), folder.path().join("plot.svg"));
    std::fs::write(&file, contents).unwrap();
    text(&format!(
        "{} --plot {}",
        arguments.replace("FILE", file.to_str().unwrap()),
        plot.display()
    ));
    let svg = std::fs::read_to_string(plot).unwrap();
    assert!(!svg.contains("NaN") && !svg.contains("2147483"), "{arguments}");
    svg
}

fn attribute<'a>(element: &'a str, name: &str) -> &'a str {
    element.split(&format!(" {name}=\"")).nth(1).unwrap().split('"').next().unwrap()
}

/// Each text with its distance from the left.
fn texts(svg: &str) -> Vec<(&str, f64)> {
    let read = |element| {
        (str::lines(element).nth(1).unwrap_or(""), attribute(element, "x").parse().unwrap())
    };
    svg.split("<text").skip(1).map(read).collect()
}

fn place(svg: &str, wanted: &str) -> f64 {
    texts(svg)
        .into_iter()
        .find(|it| it.0 == wanted)
        .unwrap_or_else(|| panic!("no {wanted}: {:?}", texts(svg)))
        .1
}

/// The left and right ends of each blue line of more than two points.
fn curves(svg: &str) -> Vec<(f64, f64)> {
    let lines = svg.split("<polyline").skip(1).filter(|it| attribute(it, "stroke") == "#0072B2");
    let across = |line| -> Vec<f64> {
        let points = attribute(line, "points").split_whitespace();
        points.map(|it| it.split(',').next().unwrap().parse().unwrap()).collect()
    };
    lines.map(across).filter(|it| it.len() > 2).map(|it| (it[0], it[it.len() - 1])).collect()
}

#[test]
fn a_roster_has_days_clock_times_and_staff_and_no_line_across_the_night() {
    let rows = ["04 09:00,90", "04 10:00,120", "03 09:00,100", "03 10:00,140"];
    let file = format!("t,n\n2025-03-{}\n", rows.join("\n2025-03-"));
    let staff = "staff FILE --time-column t --count-column n --service 3min --service-level 80% --within 20s";
    let svg = plot(&format!("{staff} --shrinkage 30%"), &file);
    let (monday, tuesday) = (place(&svg, "Mon 3 Mar"), place(&svg, "Tue 4 Mar"));
    assert!(place(&svg, "09:00") < monday && monday < tuesday);
    let curves = curves(&svg);
    assert_eq!(curves.len(), 4);
    assert!(curves.iter().all(|&(from, to)| to < tuesday || from > monday));
    assert!(curves.iter().all(|curve| curve.1 < place(&svg, "staff to schedule")));
    assert!(svg.contains("width=\"1280\" height=\"720\""));
}

#[test]
fn a_log_axis_of_times_has_round_ticks() {
    let svg = plot(
        "priority --class 3/h@10min --class 0.4/h@80min --preemptive --sweep servers=2..4",
        "",
    );
    let texts = texts(&svg);
    let times = texts
        .iter()
        .filter_map(|it| it.0.split_once(' '))
        .filter(|it| ["s", "min", "h"].contains(&it.1));
    let times: Vec<_> = times.collect();
    assert!(
        times.contains(&("1", "min"))
            && times.iter().all(|it| ["1", "2", "5", "10", "20"].contains(&it.0)),
        "{times:?}"
    );
}

#[test]
fn servers_get_a_scale_of_their_own_only_beside_a_backlog() {
    let burst = |rate| {
        plot(&format!("burst --stage {rate}/s@30s --stage 8/s@1min --service 1s --servers 10"), "")
    };
    assert!(burst(24).contains("servers (right)") && !burst(9).contains("servers (right)"));
}

#[test]
fn a_log_is_drawn_on_its_own_clock() {
    let rows: String = (10..50).map(|minute| format!("2025-03-04 14:{minute}:00,20\n")).collect();
    let trace = "trace FILE --arrival-column t --service-column s --servers 1";
    let svg = plot(trace, &format!("t,s\n{rows}"));
    assert!(place(&svg, "14:15") < place(&svg, "time of day, Tue 4 Mar"));
    assert!(!plot(&format!("{trace} --scale 2"), &format!("t,s\n{rows}")).contains("14:15"));
}

#[test]
fn extreme_and_empty_curves_are_drawn() {
    for arguments in [
        "queue --arrival-rate 1e-30 --service 1e29 --servers 1",
        "queue --arrival-rate 1e30 --service 1e-31 --servers 1",
        "queue --arrival-rate 1 --service 1 --servers 300",
        "queue --arrival-rate 0 --service 1 --servers 1",
        "queue --arrival-rate 9 --service 1 --sweep servers=9..10",
        "staff FILE --count-column n --interval 1h --service 1min --servers 1",
    ] {
        assert!(texts(&plot(arguments, "n\n0\n0\n")).len() > 6, "{arguments}");
    }
}
