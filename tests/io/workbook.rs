//! Workbooks, built here part by part.

use lindley::io::{DecimalMark, ReadOptions, Table};

use crate::{assert_refused, read, read_with};

/// Style 1 is a date and time, 2 a time of day and 3 an elapsed time.
pub const CALLS: &str = r#"
    <row r="1"><c r="A1" t="inlineStr"><is><t>Calls</t></is></c></row>
    <row r="3"><c r="B3" t="s"><v>0</v></c><c r="C3" t="s"><v>1</v></c></row>
    <row r="4"><c r="B4" s="1"><v>45740.333333333328</v></c><c r="C4"><v>1.234</v></c></row>
    <row r="6"><c r="B6" s="1"><v>45741.5</v></c><c r="C6" s="2"><v>1.0416666666666667E-3</v></c></row>
    <row r="7"><c r="B7" t="inlineStr"><is><t>2025-03-25 13:00</t></is></c><c r="C7" s="3"><v>2.5</v></c></row>"#;
const NOTES: &str = r#"<row r="1"><c r="A1" t="inlineStr"><is><t>Read me</t></is></c></row>"#;
const JOBS: [(f64, f64); 3] = [(28_800.0, 1.234), (129_600.0, 90.0), (133_200.0, 216_000.0)];

pub fn workbook(sheets: &[(&str, &str)]) -> Vec<u8> {
    const OFFICE: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let each = |part: &dyn Fn(&str) -> String| {
        sheets.iter().map(|sheet| part(sheet.0)).collect::<String>()
    };
    let link = |id: &str, kind: &str, target: &str| {
        format!(r#"<Relationship Id="{id}" Type="{OFFICE}/{kind}" Target="{target}"/>"#)
    };
    let links = each(&|name| link(name, "worksheet", &format!("worksheets/{name}.xml")));
    let names = each(&|name| {
        let state = if name == "Hidden" { "hidden" } else { "visible" };
        format!(r#"<sheet name="{name}" sheetId="1" state="{state}" r:id="{name}"/>"#)
    });
    let styles = [0, 22, 21, 46].map(|format| format!(r#"<xf numFmtId="{format}"/>"#)).concat();
    let parts = [
        (
            "_rels/.rels",
            format!(
                "<Relationships>{}</Relationships>",
                link("book", "officeDocument", "xl/workbook.xml")
            ),
        ),
        (
            "xl/workbook.xml",
            format!(r#"<workbook xmlns:r="{OFFICE}"><sheets>{names}</sheets></workbook>"#),
        ),
        ("xl/_rels/workbook.xml.rels", format!("<Relationships>{links}</Relationships>")),
        ("xl/styles.xml", format!("<styleSheet><cellXfs>{styles}</cellXfs></styleSheet>")),
        (
            "xl/sharedStrings.xml",
            "<sst><si><t>Start</t></si><si><t>Handle time</t></si></sst>".to_owned(),
        ),
    ];
    let sheets = sheets.iter().map(|(name, rows)| {
        (
            format!("xl/worksheets/{name}.xml"),
            format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"),
        )
    });
    zip(parts.into_iter().map(|(name, text)| (name.to_owned(), text)).chain(sheets))
}

/// An archive without compression.
fn zip(parts: impl Iterator<Item = (String, String)>) -> Vec<u8> {
    let (mut archive, mut directory, mut count) = (Vec::new(), Vec::new(), 0_u16);
    let long = |number: usize| (number as u32).to_le_bytes();
    for (name, text) in parts {
        let shift = |crc: u32, _| (crc >> 1) ^ (0xedb8_8320 * (crc & 1));
        let crc = !text.bytes().fold(!0, |crc, byte| (0..8).fold(crc ^ u32::from(byte), shift));
        let size = long(text.len());
        let about = [
            &[20, 0, 0, 0, 0, 0, 0, 0, 33, 0][..],
            &crc.to_le_bytes(),
            &size,
            &size,
            &long(name.len()),
        ]
        .concat();
        directory.extend(
            [&b"PK\x01\x02\x14\0"[..], &about, &[0; 10], &long(archive.len()), name.as_bytes()]
                .concat(),
        );
        archive.extend([&b"PK\x03\x04"[..], &about, name.as_bytes(), text.as_bytes()].concat());
        count += 1;
    }
    let count = count.to_le_bytes();
    let end = [
        &b"PK\x05\x06\0\0\0\0"[..],
        &count,
        &count,
        &long(directory.len()),
        &long(archive.len()),
        &[0; 2],
    ]
    .concat();
    [archive, directory, end].concat()
}

#[test]
fn dates_times_and_numbers_are_read_by_their_type() {
    let file = workbook(&[("Notes", NOTES), ("March", CALLS)]);
    assert_eq!(read(&file), Ok(JOBS.to_vec()));
    let comma = ReadOptions::new().with_decimal_mark(DecimalMark::Comma);
    assert_eq!(read_with(&file, &comma).unwrap().0, JOBS);
}

#[test]
fn a_sheet_is_chosen_by_name_or_position() {
    let file = workbook(&[("March", CALLS), ("April", &CALLS.replace("1.234", "7"))]);
    let (jobs, summary) = read_with(&file, &ReadOptions::new()).unwrap();
    assert!(jobs == JOBS && summary.warnings()[0].contains("not \"April\""));
    for sheet in ["april", "2"] {
        assert_eq!(read_with(&file, &ReadOptions::new().with_sheet(sheet)).unwrap().0[0].1, 7.0);
    }
    assert_refused(
        read_with(&file, &ReadOptions::new().with_sheet("May")),
        &["\"March\", \"April\""],
    );
}

fn warnings(sheets: &[(&str, &str)]) -> String {
    read_with(workbook(sheets), &ReadOptions::new()).unwrap().1.warnings().concat()
}

#[test]
fn what_is_hidden_is_passed_over_or_named() {
    let sheets = [("Hidden", &*CALLS.replace("1.234", "7")), ("March", CALLS)];
    assert_eq!((read(workbook(&sheets)), warnings(&sheets)), (Ok(JOBS.to_vec()), String::new()));
    assert!(warnings(&[("Notes", NOTES), ("Hidden", CALLS)]).contains("the hidden sheet"));
    let filtered = CALLS.replace(r#"<row r="6">"#, r#"<row r="6" hidden="1">"#);
    assert!(
        warnings(&[("Notes", NOTES), ("March", &filtered)])
            .contains("hidden row is read on line 6;")
    );
    assert_eq!(warnings(&[("Hidden", &filtered), ("March", CALLS)]), "");
}

#[test]
fn a_law_tells_of_hidden_rows() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("calls.xlsx");
    let filtered = CALLS.replace(r#"<row r="6">"#, r#"<row r="6" hidden="1">"#);
    std::fs::write(&path, workbook(&[("March", &filtered)])).unwrap();
    let law = format!("samples:file={},column=handle_time,unit=1s", path.display());
    let (_, warnings) = lindley::io::parse_law_with_warnings(&law).unwrap();
    let said = "calls.xlsx: a hidden row is read on line 6; where= leaves rows out";
    assert!(matches!(&warnings[..], [only] if only.message().ends_with(said)), "{warnings:?}");
    #[cfg(feature = "cli")]
    {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_lindley"));
        command.args(["queue", "--arrival-rate", "1/d", "--servers", "infinite", "--json"]);
        let output = command.args(["--service", &law]).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains(said), "{output:?}");
    }
}

#[test]
fn formulas_that_were_never_calculated_are_named() {
    let with = |value: &str| CALLS.replace("<v>1.234</v>", &format!("<f>A4*2</f>{value}"));
    assert_eq!(warnings(&[("A", &with("<v>1.234</v>"))]), "");
    // openpyxl leaves the value out, and XlsxWriter writes 0.
    assert_refused(read(workbook(&[("A", &with("<v/>"))])), &["line 4", "never calculated"]);
    assert!(
        warnings(&[("A", &with("<v>0</v>"))]).contains("never calculated, from the one on line 4")
    );
}

#[test]
fn differences_of_times_are_not_seconds_unsaid() {
    let first_row = CALLS.split(r#"<row r="6">"#).next().unwrap();
    // 45740.335416666669 less 45740.333333333336, which is three minutes.
    assert!(
        warnings(&[("A", &first_row.replace("1.234", "2.0833333328482695E-3"))]).contains("=1d")
    );
    for seconds in ["0.25", "0.00208412345678"] {
        assert_eq!(warnings(&[("A", &first_row.replace("1.234", seconds))]), "");
    }
}

#[test]
fn a_bad_cell_gives_its_row_and_a_far_one_costs_nothing() {
    let broken = CALLS.replace(r#"<c r="C4"><v>1.234"#, r#"<c r="C4" t="e"><v>#DIV/0!"#);
    assert_refused(read(workbook(&[("A", &broken)])), &["line 4", "#DIV/0!"]);
    let far = format!(r#"{CALLS}<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>"#);
    assert_refused(read(workbook(&[("A", &far)])), &["line 1048576"]);
}

#[test]
fn a_workbook_that_unpacks_past_the_limit_is_refused() {
    let mut file = workbook(&[("A", CALLS)]);
    let entry = file.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    file[entry + 27] = 0x7f;
    assert_refused(read(file), &["unpacked size"]);
}

/// The durations and warnings of a column of time cells that hold these seconds.
fn time_cells(name: &str, stored: &[f64]) -> (Vec<f64>, String) {
    let header = r#"<row r="1"><c r="A1" t="s"><v>1</v></c></row>"#.to_owned();
    let rows = stored.iter().zip(2..).fold(header, |rows, (seconds, row)| {
        let days = seconds / 86_400.0;
        format!(r#"{rows}<row r="{row}"><c r="A{row}" s="2"><v>{days}</v></c></row>"#)
    });
    let file = workbook(&[("A", &rows)]);
    let table = Table::from_reader("f", &file[..], &[name], &ReadOptions::new()).unwrap();
    let (column, mut values) = (table.duration_column(name).unwrap(), Vec::new());
    let summary = table.for_each_row(|row| row.duration(&column).map(|value| values.push(value)));
    (values, summary.unwrap().warnings().concat())
}

#[test]
fn a_typed_time_follows_the_unit_of_its_column() {
    // 3:20 and 0:45, as a spreadsheet stores them.
    let typed = [12_000.0, 2700.0];
    let (values, warning) = time_cells("handle time=1min", &typed);
    assert!(values == [200.0, 45.0] && warning.contains("03:20 is read as minutes and seconds"));
    assert_eq!(time_cells("handle time=1h", &typed), (typed.to_vec(), String::new()));
    let (values, warning) = time_cells("handle time", &typed);
    assert!(values == typed && warning.contains("as hours and minutes"), "{warning}");
    // A cell with seconds shows that the column was typed in full.
    let full = [200.0, 180.0];
    assert_eq!(time_cells("handle time=1min", &full), (full.to_vec(), String::new()));
    assert_eq!(time_cells("handle time", &[180.0]), (vec![180.0], String::new()));
}
