//! An autotuner with no GPU: ranks the builds and block shapes of two kernels by their PTX.
//!
//! The source of the kernels is `tests/fixtures/ptx/kernels.cu`.

use vertexcost::binary::{Query, read_ptx};
use vertexcost::gpu::ptx::Call;
use vertexcost::{Launch, Result, Target};

const FATBIN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/ptx/nvcc.fatbin");
const SIDE: u64 = 4096;

/// A kernel's name, and its call on a square of floats.
type Candidate = (&'static str, [u64; 2], Call);

fn transpositions() -> Vec<Candidate> {
    let call = Call::new(Launch::new([SIDE / 32, SIDE / 32, 1], [32, 8, 1])).argument("2", SIDE);
    ["transpose<0>", "transpose<1>"].map(|name| (name, [32, 8], call.clone())).into()
}

fn stencils() -> Vec<Candidate> {
    let shapes = [[1, 128], [4, 32], [8, 4], [32, 1], [32, 8], [256, 1], [32, 32]];
    let call = |[x, y]: [u64; 2]| Call::new(Launch::new([SIDE / x, SIDE / y, 1], [x, y, 1]));
    shapes
        .map(|block| ("stencil", block, call(block).argument("2", SIDE).argument("3", SIDE)))
        .into()
}

/// Each candidate's microseconds and description, the fastest first.
fn ranked(candidates: Vec<Candidate>, target: &Target) -> Result<Vec<(f64, String)>> {
    let mut all = Vec::new();
    for (name, [x, y], call) in candidates {
        let kernel = read_ptx(FATBIN, &Query::new(name).for_arch(target.arch()))?;
        let cycles = kernel.derive(&call)?.cost(target)?.cycles()?;
        all.push((cycles as f64 / target.clock_mhz(), format!("{name} in blocks of {x} x {y}")));
    }
    all.sort_by(|one, other| one.0.total_cmp(&other.0));
    Ok(all)
}

fn main() -> Result<()> {
    let target = Target::preset("a100_sxm_80")?;
    for candidates in [transpositions(), stencils()] {
        for (microseconds, description) in ranked(candidates, &target)? {
            println!("{microseconds:8.1} us  {description}");
        }
        println!();
    }
    Ok(())
}

#[test]
fn conflicts_and_columns_come_last() -> Result<()> {
    let target = Target::preset("a100_sxm_80")?;
    assert!(ranked(transpositions(), &target)?[1].1.starts_with("transpose<0>"));
    assert!(ranked(stencils(), &target)?[5..].iter().any(|it| it.1.ends_with("1 x 128")));
    Ok(())
}
