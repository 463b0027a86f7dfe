//! The command `trace` on logs of 1 and 10 million rows: how its time and memory grow.
//!
//! Each run reads the file, sizes a pool by replay and by both formulas, and diagnoses the log.
//! The larger file takes 400 MB in the temporary folder. Memory is measured on Linux only.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use rand_xoshiro::Xoshiro256PlusPlus;

fn main() {
    // `cargo test --all-targets` runs this too, without the flag.
    let is_benchmark = std::env::args().any(|argument| argument == "--bench");
    let sizes = if is_benchmark { [1_000_000, 10_000_000] } else { [1000, 10_000] };
    let folder = tempfile::tempdir().unwrap();
    let [small, large] = sizes.map(|rows| {
        let path = folder.path().join("log.csv");
        write_log(&path, rows);
        let (seconds, bytes) = run(&path);
        let memory = bytes.map_or("unknown".into(), |bytes| format!("{:.1}", bytes / rows as f64));
        println!("trace on {rows} rows: {seconds:.2} s, {memory} bytes a row at the peak");
        seconds
    });
    println!("trace: ten times the rows take {:.1} times the time", large / small);
}

/// Bursty arrivals, written a little out of order as a log of completions is.
fn write_log(path: &Path, rows: u64) {
    let mut file = BufWriter::new(File::create(path).unwrap());
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let (mut now, mut rate) = (0.0, 10.0);
    writeln!(file, "time,service,status").unwrap();
    for _ in 0..rows {
        if rng.random_ratio(1, 300) {
            rate = 70.0 - rate;
        }
        now += rng.sample::<f64, _>(Exp1) / rate;
        let micros = (1e6 * (now + 0.1 * rng.random::<f64>())) as u64;
        let (seconds, service) = (micros / 1_000_000, rng.sample::<f64, _>(Exp1));
        let (day, hour, minute) = (1 + seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60);
        let (second, fraction) = (seconds % 60, micros % 1_000_000);
        writeln!(
            file,
            "2025-03-{day:02}T{hour:02}:{minute:02}:{second:02}.{fraction:06}Z,{service:.4},200"
        )
        .unwrap();
    }
    file.flush().unwrap();
}

/// The seconds that the command takes, and the most bytes that it holds.
fn run(path: &Path) -> (f64, Option<f64>) {
    let flags = "--arrival-column time --service-column service --max-wait p99=1s".split(' ');
    let start = Instant::now();
    let mut command = Command::new(env!("CARGO_BIN_EXE_lindley"));
    let mut child =
        command.arg("trace").arg(path).args(flags).stdout(Stdio::null()).spawn().unwrap();
    let mut peak = None;
    while child.try_wait().unwrap().is_none() {
        peak = peak_bytes(child.id()).or(peak);
        std::thread::sleep(Duration::from_millis(5));
    }
    assert!(child.wait().unwrap().success());
    (start.elapsed().as_secs_f64(), peak)
}

fn peak_bytes(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(1024.0 * kilobytes.trim_end_matches("kB").trim().parse::<f64>().ok()?)
}
