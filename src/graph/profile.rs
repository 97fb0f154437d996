//! What a whole program costs.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use super::{MemoryProfile, StepProfile, Timeline};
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
        /// The bandwidth of off-chip memory.
        OffChip = "off_chip",
        /// The busiest links of a mesh.
        Links = "links",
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
        /// The whole program: compute, exchange, off-chip, sync, host and control cycles. Where
        /// steps overlap, those count what binds.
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
        /// The part of those in which a link of a mesh binds.
        #[serde(default)]
        link_cycles: u64,
        /// Cycles in which the bandwidth of off-chip memory binds.
        #[serde(default)]
        off_chip_cycles: u64,
        /// Cycles of syncs, without the waiting for slower tiles.
        sync_cycles: u64,
        /// Cycles of transfers to and from the host.
        host_cycles: u64,
        /// Cycles of deciding branches and loop conditions.
        control_cycles: u64,
        /// How much longer the program would take if no steps overlapped.
        #[serde(default)]
        hidden_cycles: u64,
        /// What takes the most time.
        bound: Bottleneck,
        /// The mean compute time of all tiles over that of each step's slowest.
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
        #[serde(skip)]
        mesh_columns: u64,
        #[serde(skip)]
        link_bytes: Vec<u64>,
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

    /// The bytes that cross each link of a mesh in the whole program: a row for each tile, with
    /// its links to the greater x, lesser x, greater y and lesser y. It has no rows if no link is
    /// used, or in a profile that was loaded.
    pub fn bytes_by_link(&self) -> Array2<u64> {
        let shape = (self.link_bytes.len() / 4, 4);
        Array2::from_shape_fn(shape, |(tile, way)| self.link_bytes[4 * tile + way])
    }

    /// The compute cycles of one run, with a row for each of [`Profile::steps`] and a column for
    /// each tile. They are not saved, so a profile that was loaded has no columns.
    pub fn cycles_by_step_and_tile(&self) -> Array2<u64> {
        let was_loaded = self.steps().any(|step| step.tile_cycles.tiles() != step.tiles_used);
        let tiles = if was_loaded { 0 } else { self.tiles as usize };
        let mut cycles = Array2::zeros((self.steps().count(), tiles));
        for (mut row, step) in cycles.rows_mut().into_iter().zip(self.steps()) {
            step.tile_cycles.iter().for_each(|(tile, cycles)| row[tile as usize] = cycles);
        }
        cycles
    }
}
