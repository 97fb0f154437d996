//! The counters of a run, as one vector that sampling can add and scale.

/// A sum that differs between runs which take different paths, or whose comparisons lean
/// different ways.
pub(super) const PATH: usize = 0;
/// The same for the cost of their accesses.
pub(super) const MEMORY: usize = 1;
/// Instructions, and how many of them were interpolated without a check.
pub(super) const EFFORT: usize = 2;
pub(super) const GUESSED: usize = 3;
pub(super) const HEAD: usize = 4;

/// Each basic block counts the warps and the threads that run it.
pub(super) const WARPS: usize = 0;
pub(super) const THREADS: usize = 1;
pub(super) const BLOCK_COUNTERS: usize = 2;

/// Each site counts for one of its members. Fresh sectors are those new to the block.
pub(super) const REQUESTS: usize = 0;
pub(super) const LANES: usize = 1;
pub(super) const SECTORS: usize = 2;
pub(super) const WAVEFRONTS: usize = 3;
pub(super) const FRESH_SECTORS: usize = 4;
pub(super) const SITE_COUNTERS: usize = 5;

pub(super) type Tally = Vec<f64>;

pub(super) fn add(sum: &mut [f64], times: f64, more: &[f64]) {
    sum.iter_mut().zip(more).for_each(|(sum, more)| *sum += times * more);
}
