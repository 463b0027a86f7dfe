//! What is refused, and what the message says.

use std::io::Read;

use lindley::Error;
use lindley::io::{ReadOptions, Table};

use crate::{assert_refused, read, read_with};

#[test]
fn a_bad_row_gives_its_line_and_column() {
    let error =
        read("Title\r\n\r\nstart,handle time,note\r\n1,2,\"a\r\nb\"\r\n3,oops\r\n").unwrap_err();
    assert!(
        matches!(&error, Error::File { line: Some(6), column: Some(name), .. } if name == "handle time"),
        "{error}"
    );
}

#[test]
fn bad_rows_are_skipped_only_on_request_and_counted() {
    let file = "start,handle time\n1,2\n2,\n3,1,5\n4,5\nTotal,7\n";
    assert_refused(read(file), &["line 3", "empty"]);
    let skipping = ReadOptions::new().with_bad_rows_skipped();
    let (jobs, summary) = read_with(file, &skipping).unwrap();
    assert_eq!((jobs, summary.skipped_rows()), (vec![(1.0, 2.0), (4.0, 5.0)], 3));
    assert!(summary.warnings()[0].starts_with("skipped 3 of 5 rows; the first is f, line 3"));
    assert_refused(read_with("start,handle time\n1,x\n", &skipping), &["line 2"]);
}

#[test]
fn each_flaw_is_named() {
    let cases: [(&[u8], &[&str]); 16] = [
        (b"", &["is empty"]),
        (b"start,handle time\n", &["no rows"]),
        (
            b"Calls\nbegin;Handle time\n1;2\n",
            &["no column \"start\"", "\"begin\", \"Handle time\""],
        ),
        (b"1,2\n", &["no header", "from 1 to 2"]),
        (b"start,handle time,start\n1,2,3\n", &["twice", "1 or 3"]),
        (b"start,handle time\n1,2,5\n", &["line 2", "3 cells"]),
        (b"start,handle time\ns,s\n1,2\n", &["line 2", "units"]),
        (b"id,start,handle time\n7,1,2\nTotal,1,2\n", &["line 3", "totals"]),
        (b"start,handle time,note\n1,2,\"a\n3,4,b\n", &["line 2", "not closed"]),
        (b"start,handle time,note\n1,2,\"a\n3,4,\"b\n5,6,c\n", &["line 2", "not closed"]),
        (b"{\"start\":1,\"handle time\":2}\n{\"start\":NaN}\n", &["line 2", "NaN"]),
        (b"[\n{\"start\":1}\n]", &["one object a line"]),
        (b"\x1f\x8b\x08\0\0\0", &["compressed"]),
        (b"\x28\xb5\x2f\xfd\x04\x58\x71\0\0t,s", &["binary", "compressed"]),
        (b"PAR1\x15\x04\x15\x30", &["binary", "Parquet"]),
        (b"PK\x03\x04", &["xlsx"]),
    ];
    for (file, words) in cases {
        assert_refused(read(file), words);
    }
    let options = ReadOptions::new().with_filter("start=9").unwrap();
    assert_refused(read_with("start,handle time\n1,2\n", &options), &["leave no row", "\"1\""]);
    assert_refused(ReadOptions::new().with_filter("size>=5"), &["COLUMN=VALUE"]);
}

#[test]
fn limits_are_met_at_once() {
    let options = ReadOptions::new();
    let endless_line =
        Table::from_reader("f", b"a,b\n".chain(std::io::repeat(b'x')), &[], &options);
    assert_refused(endless_line, &["length of line 2", "1048576"]);
    assert_refused(Table::from_reader("f", std::io::repeat(0), &[], &options), &["binary"]);
    assert_refused(read("a,".repeat(20_000)), &["number of columns", "16384"]);

    let folder = tempfile::tempdir().unwrap();
    assert_refused(Table::open(folder.path(), &[], &options), &["folder"]);
    assert_refused(Table::open(folder.path().join("absent"), &[], &options), &["no such file"]);
    // The file is all hole, so it takes no room.
    #[cfg(unix)]
    {
        let huge = folder.path().join("huge.csv");
        std::fs::File::create(&huge).unwrap().set_len(17 << 30).unwrap();
        assert!(matches!(Table::open(&huge, &[], &options), Err(Error::PastLimit { .. })));
    }
}
