//! Spares a long kernel the addresses of warps whose path has been seen.
//!
//! A warp is first scouted, with only the arithmetic that steers it. If earlier warps of its shape
//! took that path, the mean of their tallies stands for its own.

use std::collections::HashMap;

use super::operation::scramble;
use super::tally::{LANES, PATH, THREADS, Tally, WARPS};
use super::warp::Warp;
use crate::base::error::Result;
use crate::model::Launch;

/// Steps of a launch after which its warps are scouted.
const SCOUTED_AFTER: u64 = 100_000;
/// A warp of fewer steps gains nothing from being scouted.
const FEWEST_STEPS: u64 = 100;

#[derive(Default)]
pub(super) struct Paths {
    /// How many warps have been run on each path, and the mean of their tallies.
    known: HashMap<u64, (f64, Tally)>,
    longest: u64,
}

impl Paths {
    pub(super) fn run(
        &mut self,
        warp: &mut Warp<'_>,
        launch: &Launch,
        block: [u64; 3],
        index: u64,
    ) -> Result<Tally> {
        if warp.steps > SCOUTED_AFTER && self.longest >= FEWEST_STEPS {
            warp.is_scouting = true;
            let scouted = warp.run(block, index);
            warp.is_scouting = false;
            let mut scouted = scouted?;
            if let Some((_, mean)) = self.known.get(&key(warp, launch, index, &scouted)) {
                // The path is the same, but its comparisons may lean another way.
                scouted[PATH + 1..].copy_from_slice(&mean[PATH + 1..]);
                warp.recalled += 1;
                return Ok(scouted);
            }
        }
        let start = warp.steps;
        let tally = warp.run(block, index)?;
        self.longest = self.longest.max(warp.steps - start);
        if warp.steps - start >= FEWEST_STEPS {
            let known = self.known.entry(key(warp, launch, index, &tally));
            let (runs, mean) = known.or_insert_with(|| (0.0, vec![0.0; tally.len()]));
            *runs += 1.0;
            mean.iter_mut().zip(&tally).for_each(|(mean, own)| *mean += (own - *mean) / *runs);
        }
        Ok(tally)
    }
}

/// A hash of what a warp ran, and of the lanes at which it passes to the next row and plane.
fn key(warp: &Warp<'_>, launch: &Launch, index: u64, tally: &[f64]) -> u64 {
    let [x, y, _] = launch.block();
    let [row, plane] = [x, x * y].map(|size| (size - 32 * index % size).min(32));
    let mut hash = row << 8 | plane;
    // Sums of samples may differ in their last bits.
    let mut mix = |count: f64| hash = scramble(hash ^ (count + 0.5) as u64);
    for block in &warp.program.blocks {
        mix(33.0 * tally[block.counters.start + WARPS] + tally[block.counters.start + THREADS]);
    }
    let guarded = warp.program.sites.iter().filter(|site| site.guard.is_some());
    guarded.for_each(|site| mix(tally[site.counters + LANES]));
    hash
}
