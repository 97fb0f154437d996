//! Builds and profiles a graph of connected vertices: `cargo bench --bench graph -- [VERTICES]`.
//! One run is long enough to time by itself, and a fresh process gives its peak memory.

#[allow(dead_code)]
#[path = "../examples/planner/matvec.rs"]
mod matvec;

use std::time::Instant;

fn main() -> vertexcost::Result<()> {
    const SEGMENTS: u64 = 7;
    let asked = std::env::args().find_map(|argument| argument.parse::<u64>().ok());
    let product = matvec::MatVec::new(asked.unwrap_or(1_000_000) / (SEGMENTS + 1), 1000)?;

    let start = Instant::now();
    let graph = product.build(SEGMENTS)?;
    let built = start.elapsed();
    let profile = graph.profile()?;
    let total = start.elapsed();

    let vertices: u64 = profile.steps().map(|step| step.vertices()).sum();
    println!("{vertices} vertices: {total:.2?} in all, {built:.2?} of it to build");
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!("peak resident memory: {}", peak.trim());
    }
    Ok(())
}
