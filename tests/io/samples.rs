//! Laws from a file of measured times.

use lindley::io::parse_law;
use lindley::{Dist, Result};

use crate::assert_refused;

fn law(file: &str, settings: &str) -> Result<Dist> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("times, copy.csv");
    std::fs::write(&path, file).unwrap();
    parse_law(&format!("samples:file={}{settings}", path.display()))
}

#[test]
fn each_form_gives_the_same_law() {
    let cases = [
        ("1.5\n2\n4\n", ""),
        ("latency\n1.5\n2\n4", ""),
        ("latency\n1,5\n2\n4\n", ""),
        ("Times, measured\n\nlatency\n1.5\n2\n4\n", ""),
        ("# exported\n# by hand, twice\nlatency\n1.5\n2\n4\n", ""),
        ("1,5\n2,0\n4,0\n", ",decimal-mark=comma"),
        ("1500ms\n2s\n0:00:04\n", ""),
        ("1500\n2000\n4000\n", ",unit=ms"),
        ("latency_ms\n1500\n2000\n4000\n", ""),
        ("ms_taken\n1500\n2000\n4000\n", ",unit=ms"),
        ("path;time\n/a;1,5\n/b;9\n/a;2\n/a;4\n", ",column=Time,where=path=/a"),
        ("{\"t\":1.5}\n{\"t\":2}\n{\"t\":4}\n", ""),
    ];
    for (file, settings) in cases {
        assert_eq!(law(file, settings), Dist::samples(&[1.5, 2.0, 4.0]), "{file}");
    }
}

#[test]
fn what_is_unclear_names_the_setting() {
    assert_refused(law("path,time\n/a,1\n", ""), &["\"path\", \"time\"", "column=NAME"]);
    assert_refused(law("1,5\n2,5\n", ""), &["decimal-mark=comma"]);
    assert_refused(law("t\n1,234\n", ""), &["line 2", "decimal-mark=point"]);
    assert_refused(law("ms_taken\n250\n", ""), &["\"ms\" may be its unit", "unit=TIME"]);
    assert_refused(law("q,t,n\n5,1,700\n1,700\n", ",column=t"), &["fewer cells", "line 3"]);
    assert_refused(law("NaN\n1\n", ""), &["line 1"]);
    assert_refused(law("1\noops\n2\n", ""), &["line 2"]);
    assert_refused(law("1\n", ",colum=t"), &["colum=t", "column"]);
    assert_refused(parse_law("samples:unit=1s"), &["file is missing"]);
}
