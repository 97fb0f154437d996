//! `vertexcost batch --json` on a million element-wise samples, beside only parsing the same lines
//! with serde_json. Each figure is the best of five runs, from the file to the end of the output.

use std::fs::File;
use std::hint::black_box;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

const SAMPLES: u32 = 1_000_000;

/// The codelet changes on every line, so that remembering the last one gains nothing.
fn write_samples(path: &Path) -> std::io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    for index in 0..SAMPLES as usize {
        let operation = ["ADD", "MULTIPLY", "SUBTRACT"][index % 3];
        let (element, n) = (["float", "half"][index % 2], index * 7919 % 10_000);
        writeln!(
            file,
            r#"{{"target":"ipu-mk2","codelet":"popops::BinaryOp1D<popops::expr::BinaryOpType::{operation},{element}>","fields":{{"in1":{{"size":{n}}},"in2":{{"size":{n}}},"out":{{"size":{n}}}}}}}"#
        )?;
    }
    file.flush()
}

fn parse<T: serde::de::DeserializeOwned>(path: &Path) {
    let (mut file, mut line) = (BufReader::new(File::open(path).unwrap()), String::new());
    while file.read_line(&mut line).unwrap() > 0 {
        black_box(serde_json::from_str::<T>(&line).unwrap());
        line.clear();
    }
}

fn batch(path: &Path) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_vertexcost"));
    command.args(["batch", "--json"]).arg(path).stdout(Stdio::null());
    assert!(command.status().unwrap().success());
}

fn main() -> std::io::Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("samples.jsonl");
    write_samples(&path)?;

    let jobs = [batch, parse::<serde_json::Value>];
    let mut best = [f64::INFINITY; 2];
    for _ in 0..5 {
        for (job, best) in jobs.iter().zip(&mut best) {
            let start = Instant::now();
            job(&path);
            *best = best.min(start.elapsed().as_secs_f64());
        }
    }
    for (name, seconds) in ["batch --json", "parsing to serde_json::Value"].iter().zip(best) {
        println!("{name:30}{:>10.0} samples a second", f64::from(SAMPLES) / seconds);
    }
    println!("batch takes {:.2} times as long as parsing", best[0] / best[1]);
    Ok(())
}
