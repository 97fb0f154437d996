//! What a whole program costs.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::{MemoryProfile, StepProfile};
use crate::base::record::record;
use crate::base::spelling::spelled_enum;
use crate::model::Unit;
use crate::target::MachineKind;

spelled_enum! {
    /// What takes most of a program's time.
    pub enum Bottleneck as "bound" {
        /// Vertices, copies within tiles and control flow.
        Compute = "compute",
        /// Exchanges between tiles, with their syncs.
        Exchange = "exchange",
        /// Transfers to and from the host.
        Host = "host",
    }
}

record! {
    /// What a [`Graph`](super::Graph)'s program costs, and where the cycles go.
    ///
    /// It prints as the report of `vertexcost estimate`, and serializes as that command's JSON.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct Profile {
        /// The target's name.
        target: String => &str,
        /// The target's kind.
        target_kind: MachineKind,
        /// On a GPU, whether its constants were fitted to measurements of it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        fitted: Option<bool>,
        /// The target's tiles; 1 for a GPU or CPU.
        tiles: u64,
        /// The whole program: compute, exchange, sync, host and control cycles.
        cycles: u64,
        /// What the cycles count: always clock cycles.
        unit: Unit,
        /// The whole program in microseconds.
        time_us: f64,
        /// Floating-point operations of the whole program.
        flops: u128,
        /// The slowest tile's cycles, summed over every run of every step.
        compute_cycles: u64,
        /// Cycles of exchange between tiles.
        exchange_cycles: u64,
        /// Cycles of syncs, without the waiting for slower tiles.
        sync_cycles: u64,
        /// Cycles of transfers to and from the host.
        host_cycles: u64,
        /// Cycles of deciding branches and loop conditions.
        control_cycles: u64,
        /// What takes the most time.
        bound: Bottleneck,
        /// The mean compute time of all tiles over [`Profile::compute_cycles`].
        balance: f64,
        /// The FLOPs as a percentage of what the target could do in the time, if it says.
        peak_flops_percent: Option<f64>,
        /// Compute cycles as Poplar's summary gives them.
        tile_averages: TileAverages,
        /// Every compute set, whether it runs or not, in the order that they were added.
        compute_sets: Vec<StepProfile> => &[StepProfile],
        /// Every distinct copy and host transfer, in program order.
        transfers: Vec<StepProfile> => &[StepProfile],
        /// Reasons to doubt the figures.
        caveats: Vec<String> => &[String],
    }
    private {
        format: u64,
        /// The target itself, unless the profile was loaded.
        #[serde(skip)]
        machine: Option<crate::target::Target>,
        memory: Option<MemoryProfile>,
        #[serde(skip)]
        timeline: Timeline,
    }
}

record! {
    /// Compute cycles of the whole program, averaged over all tiles of the target.
    #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
    pub struct TileAverages {
        /// Including idle workers: the tiles' own times.
        compute: f64,
        /// Excluding idle workers: the plain sum of the vertices' estimates.
        compute_active: f64,
    }
}

/// The order in which the steps run, with repeats left folded.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Timeline(pub(crate) Vec<Event>);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Event {
    /// A position in [`Profile::steps`].
    Step(usize),
    /// The deciding of a branch, with its cycles.
    Decide(u64),
    /// How often, the cycles of one time, and the body.
    Repeat(u64, u64, Timeline),
}

impl Event {
    /// The cycles of the event, given the profile's steps. Their total has been checked to fit.
    pub(crate) fn cycles(&self, step_cycles: impl Fn(usize) -> u64) -> u64 {
        match *self {
            Self::Step(step) => step_cycles(step),
            Self::Decide(cycles) => cycles,
            Self::Repeat(times, each, _) => times.saturating_mul(each),
        }
    }
}

impl Profile {
    /// Memory on the tiles; `None` on a GPU or CPU.
    pub fn memory(&self) -> Option<&MemoryProfile> {
        self.memory.as_ref()
    }

    /// The compute sets, and then the transfers.
    pub fn steps(&self) -> impl Iterator<Item = &StepProfile> + Clone {
        self.compute_sets.iter().chain(&self.transfers)
    }

    pub(crate) fn step(&self, position: usize) -> &StepProfile {
        self.compute_sets
            .get(position)
            .unwrap_or_else(|| &self.transfers[position - self.compute_sets.len()])
    }

    /// The compute cycles of one run, with a row for each of [`Profile::steps`] and a column for
    /// each tile. They are not saved, so a profile that was loaded has no columns.
    pub fn cycles_by_step_and_tile(&self) -> Array2<u64> {
        let was_loaded = self.steps().any(|step| step.tile_cycles.len() as u64 != step.tiles_used);
        let tiles = if was_loaded { 0 } else { self.tiles as usize };
        let mut cycles = Array2::zeros((self.steps().count(), tiles));
        for (mut row, step) in cycles.rows_mut().into_iter().zip(self.steps()) {
            step.tile_cycles.iter().for_each(|&(tile, cycles)| row[tile as usize] = cycles);
        }
        cycles
    }
}
