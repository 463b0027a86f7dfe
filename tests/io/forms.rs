//! One table in many forms.

use lindley::io::{ReadOptions, Table};

use crate::{read, read_with};

const CLEAN: &str =
    "start,handle time,café\n2025-03-24 08:00:00,1.5,é\n2025-03-24 08:30:00,1234.25,b\n";
const JOBS: [(f64, f64); 2] = [(28_800.0, 1.5), (30_600.0, 1234.25)];

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn layouts_give_the_same_rows() {
    let german = CLEAN.replace(',', ";").replace('.', ",");
    let files = [
        CLEAN.to_owned(),
        CLEAN.trim_end().to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', "\n\n  \n,,\n"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " , "),
        CLEAN.replace("start,handle time", "START,Handle_Time"),
        CLEAN.replace(",é", ", \"x, \"\"y\"\"\nz\""),
        CLEAN.replace(",é", ",5\" disk"),
        CLEAN.replace(",é", ""),
        CLEAN.replace("1234.25", "\"1,234.25\""),
        CLEAN.replace("1.5", "\"1,5\"").replace("1234.25", "\"1234,25\""),
        CLEAN.replace(
            "é\n2025-03-24 08:30",
            "é\n# a remark\n\u{feff}start,handle time,café\n2025-03-24 08:30",
        ),
        format!("Calls, by start\nExported,2025-03-25\n\n{CLEAN}"),
        format!("When,Work,\n{CLEAN}"),
        format!("```csv\n{CLEAN}```\n"),
        format!("sep=^\n{}", CLEAN.replace(',', "^")),
        german.replace("1234", "1.234"),
        german.replace("1234", "1\u{a0}234"),
        german,
        "  start   handle_time\n 08:00  1.5\n 08:30\t1234.25\n".to_owned(),
    ];
    for file in files {
        assert_eq!(read(&file), Ok(JOBS.to_vec()), "{file}");
    }
}

#[test]
fn encodings_give_the_same_text() {
    let marked = format!("\u{feff}{CLEAN}");
    let files = [
        marked.as_bytes().to_vec(),
        CLEAN.chars().map(|c| c as u8).collect(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        utf16(CLEAN, u16::to_le_bytes),
        utf16(CLEAN, u16::to_be_bytes),
    ];
    for file in files {
        assert_eq!(read(&file), Ok(JOBS.to_vec()));
        let options = ReadOptions::new().with_filter("CAFÉ=É").unwrap();
        assert_eq!(read_with(&file, &options).unwrap().0, JOBS[..1]);
    }
}

#[test]
fn json_lines_give_the_same_rows() {
    let file = r#"# exported
        {"start": "2025-03-24T08:00:00", "handle": {"time": 1.5}, "tags": [1, 2]}

        {"extra": null, "handle": {"time": "1234.25"}, "start": "2025-03-24T08:30:00"}"#;
    assert_eq!(read(file), Ok(JOBS.to_vec()));
}

/// Longer than the rows read ahead, with characters and line ends across the reader's chunks.
#[test]
fn a_long_file_streams_with_its_line_numbers() {
    let rows = 90_000;
    let body: String = (0..rows).map(|row| format!("{row},2,😀\r\n")).collect();
    let text = format!("\u{feff}start,handle time,note\r\n{body}");
    for file in [text.as_bytes().to_vec(), utf16(&text, u16::to_le_bytes)] {
        let table = Table::from_reader("f", &file[..], &["start"], &ReadOptions::new()).unwrap();
        let (start, note) = (table.column("start").unwrap(), table.column("note").unwrap());
        let summary = table.for_each_row(|row| {
            assert_eq!((row.number(&start)? + 2.0, row.text(&note)), (row.line() as f64, "😀"));
            Ok(())
        });
        assert_eq!(summary.unwrap().rows(), rows);
    }
}

#[test]
fn every_cell_is_there_as_text_without_names_to_look_for() {
    let file = "Questions\n\nrate;service;servers\n1,5;\"gamma:mean=1,scv=2\";\n\n2;3s;4\n";
    let table = Table::from_reader("f", file.as_bytes(), &[], &ReadOptions::new()).unwrap();
    let (columns, mut rows) = (table.columns(), Vec::new());
    table
        .for_each_row(|row| {
            let cells =
                columns.iter().map(|column| format!(" {}={}", column.name(), row.text(column)));
            rows.push(format!("{}{}", row.line(), cells.collect::<String>()));
            Ok(())
        })
        .unwrap();
    assert_eq!(
        rows,
        ["4 rate=1,5 service=gamma:mean=1,scv=2 servers=", "6 rate=2 service=3s servers=4"]
    );
}

#[test]
fn a_file_without_a_header_is_read_by_position() {
    let table =
        Table::from_reader("f", &b"1,2\n3,4\n"[..], &["1", "2"], &ReadOptions::new()).unwrap();
    let (second, mut values) = (table.column("2").unwrap(), Vec::new());
    table.for_each_row(|row| row.number(&second).map(|value| values.push(value))).unwrap();
    assert_eq!(values, [2.0, 4.0]);
}

#[test]
fn filters_combine_and_are_counted() {
    let file = "start,handle time,kind,code\n1,1,A,200.0\n2,1,b,200\n3,x,C,200\n4,1,a,500\n";
    let with = |filters: &[&str]| {
        let options =
            filters.iter().try_fold(ReadOptions::new(), |options, it| options.with_filter(it));
        let (jobs, summary) = read_with(file, &options.unwrap()).unwrap();
        assert_eq!(summary.filtered_rows() + summary.rows(), 4);
        (Vec::from_iter(jobs.iter().map(|job| job.0)), summary.warnings().concat())
    };
    assert_eq!(with(&["kind=a", "kind=B"]), (vec![1.0, 2.0, 4.0], String::new()));
    assert_eq!(with(&["kind!=C", "code=200"]).0, [1.0, 2.0]);
    assert!(with(&["kind=a", "code!=404"]).1.contains("no row has \"404\""));
}
