//! Sums a launch over its grid, one dimension inside another.

use super::sampling::{self, Plan};
use super::tally::{EFFORT, Tally, add};
use super::warp::Warp;
use crate::base::error::Result;
use crate::model::Launch;

/// Steps for the whole launch. One takes some tens of nanoseconds.
const ALLOWANCE: u64 = 400_000;
/// A launch that takes no more steps is run whole.
const ALL_WITHIN: u64 = 40_000;
/// Samples that a dimension needs at least, if it has edges.
const SAMPLES: u64 = 5;

pub(super) struct Totals {
    pub(super) launch: Tally,
    /// Of the first trips of the busiest block, with the sectors that were new to it.
    pub(super) followed: Tally,
}

struct Grid<'w, 'a> {
    warp: &'w mut Warp<'a>,
    sizes: [u64; 3],
    warps: u64,
    /// Steps within which all warps of a block are run.
    block_allowance: u64,
    busiest: (f64, [u64; 3]),
}

pub(super) fn sum(warp: &mut Warp<'_>, launch: &Launch, runs_all: bool) -> Result<Totals> {
    let (sizes, warps) = (launch.grid(), launch.block().iter().product::<u64>().div_ceil(32));
    let blocks: u64 = sizes.iter().map(|&size| size.min(SAMPLES)).product();
    let block_allowance = if runs_all { u64::MAX } else { 2 * ALLOWANCE / blocks };
    let loop_allowance = ALLOWANCE / blocks / warps.min(SAMPLES) / 2;
    warp.allowance = (!runs_all).then_some(loop_allowance);
    let mut grid = Grid { warp, sizes, warps, block_allowance, busiest: (-1.0, [0; 3]) };
    let all_within = if runs_all { u64::MAX } else { ALL_WITHIN };
    let is_rough = grid.warp.program.is_rough;
    let launch = grid.along(3, [0; 3], Plan { all_within, allowance: ALLOWANCE, is_rough })?;

    let mut followed = vec![0.0; launch.len()];
    (grid.warp.touched, grid.warp.allowance) = (Some(Default::default()), Some(0));
    let start = grid.warp.steps;
    for index in 0..warps {
        add(&mut followed, 1.0, &grid.warp.run(grid.busiest.1, index)?);
        if grid.warp.steps - start > ALLOWANCE / 2 && !runs_all {
            break;
        }
    }
    Ok(Totals { launch, followed })
}

impl Grid<'_, '_> {
    /// Sums the first `axes` dimensions, at this place in the others.
    fn along(&mut self, axes: usize, mut block: [u64; 3], plan: Plan) -> Result<Tally> {
        let Some(axis) = axes.checked_sub(1) else { return self.block(block) };
        let size = self.sizes[axis];
        let inner = Plan {
            all_within: if plan.all_within == u64::MAX { u64::MAX } else { plan.all_within / size },
            allowance: plan.allowance / size.min(2 * SAMPLES),
            ..plan
        };
        sampling::sum(size, plan, &mut |index| {
            let start = self.warp.steps;
            block[axis] = index;
            Ok((self.along(axis, block, inner)?, self.warp.steps - start))
        })
    }

    fn block(&mut self, block: [u64; 3]) -> Result<Tally> {
        let plan = Plan {
            all_within: self.block_allowance,
            allowance: self.block_allowance / 2,
            is_rough: false,
        };
        let tally = sampling::sum(self.warps, plan, &mut |index| {
            let start = self.warp.steps;
            Ok((self.warp.run(block, index)?, self.warp.steps - start))
        })?;
        if tally[EFFORT] > self.busiest.0 {
            self.busiest = (tally[EFFORT], block);
        }
        Ok(tally)
    }
}
