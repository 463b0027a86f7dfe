//! Instants, durations and numbers.

use lindley::Result;
use lindley::io::{DateOrder, DecimalMark, ReadOptions, Table};

use crate::{assert_refused, read, read_with};

fn instants(cells: &[&str], options: &ReadOptions) -> Result<Vec<f64>> {
    let rows: String = cells.iter().map(|cell| format!("{cell};1\n")).collect();
    Ok(read_with(format!("start;handle time\n{rows}"), options)?
        .0
        .iter()
        .map(|job| job.0)
        .collect())
}

fn durations(name: &str, cells: &[&str]) -> Result<(Vec<f64>, Vec<String>)> {
    let header = name.split('=').next().unwrap();
    let file = format!(
        "id;{header}\n{}",
        cells.iter().map(|cell| format!("1;{cell}\n")).collect::<String>()
    );
    let table = Table::from_reader("f", file.as_bytes(), &[name], &ReadOptions::new())?;
    let (column, mut values) = (table.duration_column(name)?, Vec::new());
    let summary =
        table.for_each_row(|row| row.duration(&column).map(|value| values.push(value)))?;
    Ok((values, summary.warnings().to_vec()))
}

/// Each pair is 28 February 2024 at 20:30 and, after the leap day, 1 March at 00:15.
#[test]
fn instants_in_every_spelling() {
    let pairs = [
        ["2024-02-28T20:30:00", "2024-03-01T00:15:00"],
        ["2024-02-28 20:30", "2024-03-01 0:15"],
        ["2024-02-28T20:30:00Z", "2024-02-29T19:15:00.000-05:00"],
        ["2024-02-28 20:30:00-07:00", "2024-03-01 12:45:00 +0530"],
        ["2024-02-28 20:30:00 UTC", "2024-03-01T01:15:00+01:00[Europe/Paris]"],
        ["2024-02-28 20:30:00 +0100 CET", "2024-03-01 00:15:00+01"],
        ["20240228T203000Z", "20240301T0015Z"],
        ["20240228203000", "20240301001500"],
        ["202402282030", "202403010015"],
        ["2024/02/28 20:30:00,000", "2024/3/1 00:15"],
        ["28/02/2024 20:30", "01/03/2024 00:15"],
        ["28/02/24 20:30", "01/03/24 00:15"],
        ["2/28/2024 8:30:00 PM", "3/1/2024 12:15 am"],
        ["28.02.2024, 20:30", "1.3.2024, 00:15"],
        ["28.02.24:20:30", "01.03.24:00:15:00"],
        ["2024.02.28:20:30", "2024.03.01.00:15"],
        ["28-Feb-24 20:30", "1 March 2024 00:15"],
        ["Feb 28, 2024 8:30\u{202f}p.m.", "Friday, March 1, 2024 12:15 AM"],
        ["Wed, 28 Feb 2024 20:30:00 GMT", "[01/Mar/2024:00:15:00 +0000]"],
        ["2024-02-28 20:30-20:45", "2024-03-01 00:15 - 00:30"],
        ["2024-02-28T20:30:00Z[UTC]", "2024-03-01T00:15Z[Etc/UTC]"],
        ["Wed Feb 28 20:30:00 2024", "Fri Mar  1 00:15:00.000000 2024"],
        ["Wed Feb 28 20:30:00 UTC 2024", "Fri Mar 1 01:15:00 2024 +0100"],
        [
            "Wed Feb 28 20:30:00 +0000 2024",
            "Fri Mar 01 2024 01:15:00 GMT+0100 (Central European Time)",
        ],
        ["February 28, 2024 at 8:30 PM", "2024 MARCH 1 0:15"],
        ["2024-02-28 20:30:00.0000000001 GMT+0", "20240301_054500+5:30"],
        ["2024-02-28:20:30", "01MAR2024:00:15:00"],
        ["Wed 20240228 20:30", "Mar1 2024 00:15"],
        ["2024-02-28 20:30Z", "2024-02-29 7 PM -05:15"],
        ["1709152200", "1709252100.0"],
        ["1709152200000", "1.7092521E+12"],
        ["1709152200000000", "1709252100000000"],
        ["1709152200000000000", "1709252100000000000"],
        ["1709152200", "2024-03-01T00:15:00Z"],
    ];
    for pair in pairs {
        assert_eq!(instants(&pair, &ReadOptions::new()), Ok(vec![73_800.0, 173_700.0]), "{pair:?}");
    }
    let days = ReadOptions::new().with_time_unit(86_400.0).unwrap();
    assert_eq!(
        instants(&["45350,8541666667", "45352,0104166667"], &days),
        Ok(vec![73_800.0, 173_700.0])
    );
}

#[test]
fn instants_without_a_date_keep_their_zero() {
    let plain = ReadOptions::new();
    assert_eq!(
        instants(&["8:00", "1 PM", "24:00", "08:15-08:30"], &plain),
        Ok(vec![28_800.0, 46_800.0, 86_400.0, 29_700.0])
    );
    assert_eq!(instants(&["90000", "0,25", "-3"], &plain), Ok(vec![90_000.0, 0.25, -3.0]));
    let (_, summary) = read_with("start,handle time\n23:59,1\n00:01,1\n", &plain).unwrap();
    assert!(summary.warnings()[0].contains("fall back on line 3"));
}

#[test]
fn instants_keep_their_digits() {
    for (pair, gap) in [
        (["2023-11-16 18:17:03.9799600", "2023-11-16 18:17:03.9799601"], 1e-7),
        (["1700158623979960001", "1700158623979960002"], 1e-9),
        (["1700158623.979960001", "1700158623.979960004"], 3e-9),
    ] {
        let times = instants(&pair, &ReadOptions::new()).unwrap();
        assert!((times[1] - times[0] - gap).abs() < 2e-11, "{pair:?}");
    }
    let json = "{\"start\":1700158623979960001,\"handle time\":0}\n{\"start\":1700158623979960002,\"handle time\":0}";
    let jobs = read(json).unwrap();
    assert!((jobs[1].0 - jobs[0].0 - 1e-9).abs() < 2e-11);
}

#[test]
fn columns_share_one_axis_across_a_change_of_offset() {
    let file = "in,out\n2019-11-03 00:30:00-07:00,2019-11-03 01:30:00-08:00\n";
    let table = Table::from_reader("f", file.as_bytes(), &["in"], &ReadOptions::new()).unwrap();
    let (arrival, departure) =
        (table.instant_column("in").unwrap(), table.instant_column("out").unwrap());
    let outcome = table.for_each_row(|row| {
        Err(row.cell_error(&departure, row.instant(&departure)? - row.instant(&arrival)?))
    });
    assert_eq!(outcome.unwrap_err().to_string(), "f, line 2, column \"out\": 7200");
}

#[test]
fn a_date_column_joins_a_clock_column() {
    let options = ReadOptions::new().with_date_column("day");
    for [one, next] in [
        ["990228", "990301"],
        ["19990228", "1999-03-01 00:00:00"],
        ["36219", "36220"],
        ["2/28/99", "3/1/99"],
    ] {
        let file = format!("day\tstart\thandle time\n{one}\t23:59:59\t1\n{next}\t0:00:01\t1\n");
        assert_eq!(
            read_with(file, &options).unwrap().0,
            [(86_399.0, 1.0), (86_401.0, 1.0)],
            "{one}"
        );
    }
    let file = "day,start,handle time\n250304,8:00,1\n";
    assert_refused(read_with(file, &options), &["column \"day\"", "`with_date_order`"]);
    assert!(read_with(file, &options.with_date_order(DateOrder::YearMonthDay)).is_ok());
}

#[test]
fn an_ambiguous_instant_names_the_flag_and_is_never_skipped() {
    let skipping = ReadOptions::new().with_bad_rows_skipped();
    let dates = ["03/03/2025", "03/04/2025"];
    assert_refused(instants(&dates, &skipping), &["line 3", "03/04/2025", "`with_date_order`"]);
    for (order, days) in [(DateOrder::DayMonthYear, 31.0), (DateOrder::MonthDayYear, 1.0)] {
        assert_eq!(
            instants(&dates, &ReadOptions::new().with_date_order(order)),
            Ok(vec![0.0, days * 86_400.0])
        );
    }
    // A later row settles the order for the earlier ones.
    assert_eq!(instants(&["03/04/2025", "13/04/2025"], &skipping), Ok(vec![0.0, 864_000.0]));
    assert_refused(
        instants(&["13/04/2025", "04/13/2025", "03/04/2025"], &skipping),
        &["`with_date_order`"],
    );
    assert_refused(instants(&["45720,5"], &skipping), &["serial date", "`with_time_unit`"]);
    assert_refused(instants(&["52000000000"], &skipping), &["`with_time_unit`"]);
    assert_refused(
        instants(&["2025-03-04 08:00Z", "2025-03-04 09:00"], &skipping),
        &["line 3", "offset"],
    );
    let (_, summary) = read_with("start;handle time\n03.04.2025;1\n", &skipping).unwrap();
    assert!(summary.warnings()[0].contains("day first"));
}

#[test]
fn dates_that_may_start_with_the_year_are_not_read_day_first_unsaid() {
    let (plain, ymd) = (ReadOptions::new(), DateOrder::YearMonthDay);
    for night in [["25/03/04 23:59", "25/03/05 00:01"], ["25.03.31 23:59", "25.04.01 00:01"]] {
        assert_refused(instants(&night, &plain), &["line 2", "`with_date_order`"]);
        assert_eq!(
            instants(&night, &plain.clone().with_date_order(ymd)),
            Ok(vec![86_340.0, 86_460.0])
        );
    }
    for (cells, second) in
        [(["25/03/24", "26/03/24"], 86_400.0), (["25/03/04", "25/03/04 0:01"], 60.0)]
    {
        let file = format!("start,handle time\n{},1\n{},1\n", cells[0], cells[1]);
        let (jobs, summary) = read_with(file, &plain).unwrap();
        assert!(jobs[1].0 == second && summary.warnings().is_empty(), "{cells:?}");
    }

    let stay = "in,out\n25/03/04 23:00,25/03/05 07:00\n";
    let table = Table::from_reader("f", stay.as_bytes(), &["in", "out"], &plain).unwrap();
    let departure = table.instant_column("out").unwrap();
    assert_refused(
        table.for_each_row(|row| row.instant(&departure).map(drop)),
        &["`with_date_order`"],
    );

    // The second date comes after the rows that are read ahead.
    let first_day = "25/03/04 23:59,1\n".repeat(90_000);
    let long = format!("start,handle time\n{first_day}25/03/05 00:01,1\n");
    assert!(read_with(long, &plain).unwrap().1.warnings()[0].contains("`with_date_order`"));
}

#[test]
fn an_instant_that_cannot_be_is_refused() {
    for cell in [
        "2025-02-29 08:00",
        "2025-03-04 25:00",
        "2025-03-04 08:60",
        "2025-03-04 13:00 PM",
        "2025-03-04 08:00 CST",
        "17:03.9",
        "5",
        "soon",
    ] {
        let cells = ["2025-03-04 07:00", "2025-03-04 07:00", "2025-03-04 07:00", cell];
        assert_refused(instants(&cells, &ReadOptions::new()), &["line 5", cell]);
    }
    assert_refused(instants(&["1709152200", "1709152201", "0"], &ReadOptions::new()), &["line 4"]);
}

#[test]
fn durations_in_every_spelling() {
    let cells = [
        "90",
        "9e1",
        "９０",
        "0:01:30",
        "00:01:30,0",
        "1:30.0",
        "90s",
        "1,5 min",
        "90000ms",
        "1m30s",
        "PT1M30S",
        "0 days 00:01:30",
        "0:1:30.0000000000",
        "P0DT0H1M30S",
        "+0:01:30",
        "1.5 mins",
        "90 Secs",
        "1 min 30 secs",
    ];
    assert_eq!(durations("t", &cells), Ok((vec![90.0; cells.len()], vec![])));
    assert_eq!(
        durations("t", &["150:00:01", "2 days, 0:00:00"]).unwrap().0,
        [540_001.0, 172_800.0]
    );
    let days = [
        "1-04:00:00",
        "1-04:00",
        "1.04:00:00",
        "1.04:00:00.0000000",
        "P1DT4H",
        "1d 4h",
        "1 day 04:00:00",
    ];
    assert_eq!(durations("t", &days).unwrap().0, [100_800.0; 7]);
    assert_eq!(durations("t=1min", &["1:30", "1.5", "0:01:30"]).unwrap().0, [90.0; 3]);
    assert_eq!(durations("t=h", &["1:30"]).unwrap().0, [5400.0]);
    assert_refused(durations("t", &["1:30"]), &["ambiguous", "NAME=1min"]);
    for cell in [
        "-1",
        "-0:01:30",
        "0:61:00",
        "NaN",
        "inf",
        "1e999",
        "3m",
        "P1M",
        "3 months",
        "1x04:00:00",
        "12%",
        "1,2,3",
        "",
    ] {
        assert_refused(durations("t", &[cell]), &["line 2, column \"t\""]);
    }
}

#[test]
fn a_unit_in_the_name_is_used_and_reported() {
    for name in ["latency_ms", "durationMs", "Time (ms)"] {
        let (values, warnings) = durations(name, &["250"]).unwrap();
        assert!(values == [0.25] && warnings[0].contains("milliseconds"), "{name}");
    }
    assert_eq!(durations("latency_ms=1s", &["250"]), Ok((vec![250.0], vec![])));
    assert_eq!(durations("items", &["250"]), Ok((vec![250.0], vec![])));
}

#[test]
fn a_unit_is_found_in_any_spelling_and_a_possible_one_is_reported() {
    for name in ["AHT (min.)", "AHT (mins.)", "Dauer (Minuten)", "AHT [in minutes]"] {
        let (values, warnings) = durations(name, &["3"]).unwrap();
        assert!(values == [180.0] && warnings[0].contains("as minutes"), "{name}");
    }
    for (name, word) in [
        ("AHT (m)", "m"),
        ("aht_m", "m"),
        ("minutes_per_call", "minutes"),
        ("ms_taken", "ms"),
        ("Kesto (tuntia)", "tuntia"),
        ("work per day", "day"),
    ] {
        let (values, warnings) = durations(name, &["3"]).unwrap();
        let cause = format!("seconds, though \"{word}\" may be its unit; NAME=TIME");
        assert!(values == [3.0] && warnings[0].contains(&cause), "{name}: {warnings:?}");
    }
    for name in
        ["AHT (s)", "AHT (sec.)", "min_latency_s", "seconds_per_day", "AHT (s) (avg)", "t (2)"]
    {
        assert_eq!(durations(name, &["3"]), Ok((vec![3.0], vec![])), "{name}");
    }
    assert_eq!(durations("AHT (m)=1min", &["3"]), Ok((vec![180.0], vec![])));
    assert_eq!(durations("AHT (h:mm:ss)", &["0:03:00"]), Ok((vec![180.0], vec![])));
}

#[test]
fn a_possible_unit_of_instants_is_reported_only_for_plain_numbers() {
    let warnings = |name: &str, cell: &str| {
        let file = format!("{name}\n{cell}\n");
        let table = Table::from_reader("f", file.as_bytes(), &[name], &ReadOptions::new()).unwrap();
        let column = table.instant_column(name).unwrap();
        table.for_each_row(|row| row.instant(&column).map(drop)).unwrap().warnings().concat()
    };
    assert!(warnings("ms_since_start", "250").contains("\"ms\" may be its unit"));
    assert_eq!(warnings("Time (UTC)", "2025-03-04 08:00"), "");
    assert_eq!(warnings("Time (UTC)", "1709152200"), "");
}

#[test]
fn a_mark_with_two_readings_is_settled_by_its_column_or_by_the_caller() {
    assert_eq!(durations("t", &["1,234", "0,5"]).unwrap().0, [1.234, 0.5]);
    assert_eq!(durations("t", &["1,234", "0.5"]).unwrap().0, [1234.0, 0.5]);
    assert_eq!(durations("t", &["1.234", "1.234.567"]).unwrap().0, [1234.0, 1_234_567.0]);
    assert_eq!(read("start,handle time\n0,1.234\n"), Ok(vec![(0.0, 1.234)]));
    for cell in ["1,234", "1.234"] {
        assert_refused(durations("t", &["12", cell]), &["line 3", "`with_decimal_mark`"]);
    }
    let comma = ReadOptions::new().with_decimal_mark(DecimalMark::Comma);
    assert_eq!(read_with("start;handle time\n0;1.234\n", &comma).unwrap().0, [(0.0, 1234.0)]);
    assert_eq!(read_with("start;handle time\n0;1.500ms\n", &comma).unwrap().0, [(0.0, 1.5)]);
    assert_refused(
        read_with("start;handle time\n0;1.5\n", &comma),
        &["decimal mark that was given"],
    );
}
