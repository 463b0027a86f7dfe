//! Logs as common tools write them. Each expected value is worked out by hand from the file.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use lindley::io::{LogColumns, ReadOptions, Table, read_network};
use lindley::{Error, Result};

use crate::{Jobs, assert_refused, read};

/// The jobs, with arrivals from the first, and the warnings.
fn read_log(
    file: impl AsRef<[u8]>,
    columns: &LogColumns,
    options: &ReadOptions,
) -> Result<(Jobs, String)> {
    let (log, summary) =
        columns.read_table(Table::from_reader("f", file.as_ref(), &columns.names(), options)?)?;
    let jobs = log.jobs().iter().map(|job| (job.0 - log.jobs()[0].0, job.1));
    Ok((jobs.collect(), summary.warnings().join("|")))
}

fn log(file: impl AsRef<[u8]>, arrival: &str, service: &str) -> Result<(Jobs, String)> {
    read_log(file, &LogColumns::new(arrival, &[service])?, &ReadOptions::new())
}

fn clean() -> Result<(Jobs, String)> {
    Ok((vec![(0.0, 1.5), (10.0, 2.5)], String::new()))
}

#[track_caller]
fn assert_warns(outcome: Result<(Jobs, String)>, words: &[&str]) -> Jobs {
    let (jobs, warnings) = outcome.unwrap();
    assert!(words.iter().all(|word| warnings.contains(word)), "{words:?} not in: {warnings}");
    jobs
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_header_in_a_comment_names_the_columns_below_it() {
    for file in [
        "# t s class\n0.0 1.5 7\n10.0 2.5 9\n",
        "# t s class\n0 1.5 7\n# a remark, with a \"quote\n10 2.5 9\n# the end\n",
        "# the t and s of each job\n# Columns: class t s\n7 0 1.5\n9 10 2.5\n",
        "# t\ts\n0.000000000000000000e+00\t1.500000000000000000e+00\n1.0e+01\t2.5e+00\n",
        "# t,s\n0,1.5\n# a remark, with commas, in it\n10,2.5\n",
        "#t s\n0 1.5\n10 2.5\n",
        "; t s\n0 1.5\n10 2.5\n",
        "id t s\n# 0 1.5\n# a remark\n; Version: 2\n7 10 2.5\n",
        "id t s\n7 0 1.5\n# 8 5 9.5\n; 10 2.5\n",
        "#,t,s\n1,0,1.5\n2,10,2.5\n",
        "id,t,s\n#1,0,1.5\n# 2,10,2.5\n",
        // Zeek, Exchange and CloudFront.
        "#separator \\x09\n#set_separator\t,\n#fields\tt\tagent\ts\n#types\ttime\tstring\tinterval\n\
         1741077000.5\ta b\t1.5\n1741077010.5\t-\t2.5\n#close\t2025-03-04-09-00-00\n",
        "#Software: Exchange\n#Fields: t,s\n2025-03-04T08:00:00.000Z,1.5\n2025-03-04T08:00:10.000Z,2.5\n",
        "#Version: 1.0\n#Fields: edge t s\nAMS1\t08:00:00\t1.5\nAMS1\t08:00:10\t2.5\n",
    ] {
        assert_eq!(log(file, "t", "s"), clean(), "{file}");
    }
    let numbered = log("# t s\n1 0 1.5\n2 10 2.5\n", "t", "s");
    assert_eq!(assert_warns(numbered, &["# is taken to name"]), clean().unwrap().0);
    assert_refused(log("# t s\n0.0 1.5 7\n10.0 2.5 9\n", "t", "s"), &["line 2", "3 cells"]);
}

#[test]
fn a_w3c_log_may_restart_but_not_change_its_fields() {
    let start =
        "#Software: IIS 10.0\r\n#Date: 2025-03-04 10:00:00\r\n#Fields: date time time-taken\r\n";
    let file = format!("{start}2025-03-04 10:00:00 1500\r\n{start}2025-03-04 10:00:10 2500\r\n");
    let columns = LogColumns::new("time", &["time-taken=1ms"]).unwrap();
    let options = ReadOptions::new().with_date_column("date");
    assert_eq!(read_log(&file, &columns, &options), clean());
    let changed = format!("{file}#Fields: date time sc-bytes\r\n2025-03-04 10:00:20 900\r\n");
    assert_refused(
        read_log(changed, &columns, &options.with_bad_rows_skipped()),
        &["line 9", "fields change"],
    );
}

#[test]
fn columns_of_spaces_need_no_header() {
    let swf = "; Version: 2.2\n; Note: \"a, b; c\n;\n  1   0 -1 1.5\n  2  10 -1 2.5 \n";
    assert_eq!(log(swf, "2", "4"), clean());
    assert_eq!(log("0 1.5\n10 2.5\n", "1", "2"), clean());
    let line = |second, took| {
        format!(
            "192.0.2.1 - - [10/Oct/2025:13:55:{second} -0700] \"GET /?q=\\\"a b\\\" HTTP/1.1\" 200 23 \"-\" \
             \"Mozilla/5.0 (X11; Linux) (KHTML, like Gecko)\" {took}\n"
        )
    };
    assert_eq!(log(line(10, 1.5) + &line(20, 2.5), "4", "10"), clean());
    // A wrong position must not turn a date into columns.
    assert_refused(log("4 Mar 2025 08:00,5\n4 Mar 2025 08:01,5\n", "1", "3"), &["from 1 to 2"]);
}

#[test]
fn a_row_that_may_have_slipped_is_named() {
    for file in [
        "t,q,s,n\n0,5,1,700\n10,1,700\n20,5,1,700\n",
        "t  q  s  n\n0  5  1  700\n10    1  700\n20 5  1  700\n",
    ] {
        assert_warns(log(file, "t", "s"), &["fewer cells", "line 3;"]);
    }
    assert_eq!(log("t,s,note\n0,1.5\n10,2.5,slow\n", "t", "s"), clean());
}

#[test]
fn no_row_vanishes_in_a_fence_or_a_quote() {
    assert_eq!(log("```\nprompt,t,s\n```sh ls```,0,1.5\n```,10,2.5\n```\n", "t", "s"), clean());
    for file in [
        "t\ts\tq\n0\t1\t\"red shoes\n5\t9\tfoo\n10\t2\tshoes\"\n20\t2\tx\n",
        "q,t,s\n\"red shoes,0,1\nshoes\",10,2\nx,20,2\n",
    ] {
        assert_refused(log(file, "t", "s"), &["line 2", "double quote"]);
    }
    assert_warns(log("t,s,q\n0,1,\"sum\n3,4,5\"\n9,1,x\n", "t", "s"), &["may be rows on line 2"]);
    for file in [
        "t,s,q\n0,1.5,\"one, two,\n\nthree, four, 5\"\n10,2.5,x\n",
        "q,t,s\n\"one\ntwo\",0,1.5\nx,10,2.5\n",
    ] {
        assert_eq!(log(file, "t", "s"), clean(), "{file}");
    }
}

#[test]
fn a_unit_in_the_name_beats_a_guess_from_the_size() {
    let times = |name: &str, [first, second]: [u64; 2]| {
        log(format!("{name},s\n{first},1.5\n{second},2.5\n"), name, "s").unwrap().0[1].0
    };
    assert_eq!(times("arrival_us", [1_000_000_000, 1_010_000_000]), 10.0);
    assert_eq!(times("uptime_ns", [1_000_000_000_000, 1_010_000_000_000]), 10.0);
    assert_eq!(times("uptime (s)", [20_250_304, 20_250_401]), 97.0);
    assert_eq!(times("time_ms", [1_741_077_000_000, 1_741_077_010_000]), 10.0);
    // These name the period that a time starts. As counts they would be millennia.
    assert_eq!(times("hour", [1_741_075_200, 1_741_078_800]), 3600.0);
    assert_eq!(times("day", [20_250_228, 20_250_301]), 86_400.0);
}

#[test]
fn compact_dates_and_times_are_not_seconds() {
    let gap = |name: &str, first: &str, second: &str, words: &[&str]| {
        assert_warns(log(format!("t,s\n{first},1.5\n{second},2.5\n"), name, "s"), words)[1].0
    };
    assert_eq!(gap("t", "2025030423", "2025030500", &["yyyymmddhh"]), 3600.0);
    assert_eq!(gap("t", "2503042359", "2503050001", &["yyyymmddhh"]), 120.0);
    assert_eq!(gap("t", "085959", "090005.5", &["hhmmss"]), 6.5);
    assert_eq!(gap("t", "0930", "1000", &["hhmm"]), 1800.0);
    assert_eq!(gap("t", "105959", "110005", &["NAME=hhmmss"]), 4046.0);
    assert_eq!(gap("t=hhmmss", "95959", "100005", &[]), 6.0);
    assert_eq!(gap("t=1s", "085959", "090005", &[]), 4046.0);

    let rows = (36_000..40_000)
        .step_by(7)
        .map(|at| format!("{}{:02}{:02},1.5\n", at / 3600, at / 60 % 60, at % 60));
    let jobs =
        assert_warns(log(format!("t,s\n{}", String::from_iter(rows)), "t", "s"), &["hhmmss"]);
    assert!(jobs.windows(2).all(|pair| pair[1].0 - pair[0].0 == 7.0));
}

#[test]
fn an_assumed_unit_that_gives_an_implausible_log_is_named() {
    let file = |first: u64, step: u64, service: &str| {
        let rows = (0..100).map(|job| format!("{},{service}\n", first + job * step));
        format!("t,s\n{}", String::from_iter(rows))
    };
    let (jmeter, epoch) = (file(1_741_077_000_000, 60_100, "200"), 1_741_077_000);
    assert_warns(log(&jmeter, "t", "s"), &["\"s\" is read as seconds", "whole numbers", "=1ms"]);
    assert_warns(log(file(epoch, 1, "2000.5"), "t", "s"), &["\"s\"", "33.34 min in a log of 99 s"]);
    assert_warns(log(file(0, 500, "6s"), "t", "s"), &["\"t\" is read as seconds", "=1ms"]);
    for (file, arrival, service) in [
        (jmeter, "t", "s=1ms"),
        (file(0, 500, "6s"), "t=1s", "s"),
        (file(epoch, 500, "200"), "t", "s"),
        (file(0, 70, "3600"), "t", "s"),
    ] {
        assert_eq!(log(&file, arrival, service).unwrap().1, "", "{file}");
    }
}

#[test]
fn a_thousand_with_a_point_is_ambiguous_beside_hundreds() {
    assert_refused(read("start,handle time\n0,980\n1,1.204\n"), &["line 3", "with_decimal_mark"]);
    assert_eq!(read("start,handle time\n0,2\n1,1.204\n").unwrap()[1].1, 1.204);
    assert_eq!(read("start,handle time\n0,980\n1,1.204\n2,0.5\n").unwrap()[1].1, 1.204);
}

#[test]
fn rows_that_lie_years_from_the_rest_are_named() {
    let with = |strays: &str| {
        let rows =
            String::from_iter((10..20).map(|minute| format!("2025-03-04 08:{minute},90.5\n")));
        log(format!("t,s\n{rows}{strays}{rows}"), "t", "s")
    };
    assert_warns(with("1970-01-01 00:00,1\n"), &["from the rest on line 12;"]);
    assert_warns(with("2024-03-04 08:00,1\n"), &["line 12;"]);
    assert_warns(with("1900-01-01,1\n1900-01-01,1\n9999-12-31,1\n"), &["line 12 and 2 more"]);
    assert_eq!(with("2025-04-04 08:00,1\n").unwrap().1, "");
}

#[test]
fn service_runs_from_a_start_or_the_arrival_to_an_end() {
    let stays = |file: &str, start| {
        read_log(file, &LogColumns::between("in", start, "out"), &ReadOptions::new())
    };
    let file = "in,start,out\n1741077000000000000,1741077001000000001,1741077002000000002\n\
                1741077010000000000,1741077010000000000,1741077012500000000\n";
    assert_eq!(stays(file, "start").unwrap().0, [(0.0, 1.000_000_001), (10.0, 2.5)]);
    assert_eq!(stays(file, "in").unwrap().0, [(0.0, 2.000_000_002), (10.0, 2.5)]);
    let night = stays("in,out\n23:50,23:55\n23:59,0:02\n", "in");
    assert_eq!(
        assert_warns(night, &["day after its start on line 3"]),
        [(0.0, 300.0), (540.0, 180.0)]
    );
    assert_refused(
        stays("in,out\n8:00,7:59\n", "in"),
        &["line 2, column \"out\"", "before the start"],
    );
    assert_refused(
        stays("in,out\n2025-03-04 23:59,2025-03-04 00:02\n", "in"),
        &["before the start"],
    );
}

#[test]
fn gzip_is_unpacked_whole_and_counts_against_the_limits() {
    let joined = [gzip(b"t,s\n0,1.5\n"), gzip(b"10,2.5\n")].concat();
    assert_eq!(log(&joined, "t", "s"), clean());
    assert_refused(log(&joined[..joined.len() - 9], "t", "s"), &["cut short"]);
    let mut damaged = joined.clone();
    damaged[joined.len() - 6] ^= 1;
    assert_refused(log(damaged, "t", "s"), &["cannot be read"]);

    let mut megabyte = Vec::new();
    std::io::repeat(b'\n').take(1 << 20).read_to_end(&mut megabyte).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("network.toml.gz");
    std::fs::write(&path, gzip(&megabyte).repeat(17)).unwrap();
    assert!(
        matches!(read_network(&path), Err(Error::PastLimit { quantity, .. }) if quantity.contains("unpacked"))
    );
    // The stated size is refused before anything is unpacked, so the damage behind it is never met.
    let mut stating = gzip(&megabyte.repeat(17));
    stating[10..20].fill(0xff);
    std::fs::write(&path, &stating).unwrap();
    assert_refused(read_network(&path), &["unpacked size", "17825792"]);
    std::fs::write(&path, [&gzip(b"[[station]]")[..12], &[0xff; 4]].concat()).unwrap();
    assert!(matches!(read_network(&path), Err(Error::File { .. })));
}

#[test]
fn a_filter_finds_its_value_in_any_encoding() {
    let options = ReadOptions::new().with_filter("city=Zürich").unwrap();
    let (columns, latin) = (LogColumns::new("t", &["s"]).unwrap(), b"10,2.5,Z\xfcrich\n");
    let (start, filler) = ("t,s,city\n0,1.5,Zürich\n", "5,1,Bern\n".repeat(130_000));
    for file in [
        [start, "10,2.5,Zu\u{308}rich\n"].concat().into_bytes(),
        [start.as_bytes(), latin].concat(),
        [start.as_bytes(), filler.as_bytes(), latin].concat(),
    ] {
        assert_eq!(read_log(file, &columns, &options), clean());
    }
}

#[test]
fn windows_1252_is_known_from_a_few_letters() {
    for word in [
        "é",
        "Größe",
        "año",
        "São João",
        "Århus",
        "1\u{a0}234",
        "5 µs",
        "9 €",
        "l’été",
        "Ísafjörður",
        "ÄÖÜ",
        "8–9",
    ] {
        let text = format!("a;b\n1;{word}\n");
        let file = encoding_rs::WINDOWS_1252.encode(&text).0;
        let table = Table::from_reader("f", &*file, &["b"], &ReadOptions::new()).unwrap();
        let (column, mut found) = (table.column("b").unwrap(), String::new());
        let visited = table.for_each_row(|row| {
            found += row.text(&column);
            Ok(())
        });
        assert_eq!((visited.unwrap().rows(), found.as_str()), (1, word));
    }
}
