//! Memory on each tile.

use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

use super::Graph;
use super::exchange::BitsByTile;
use crate::base::count::Count;
use crate::base::error::Result;
use crate::base::record::record;
use crate::model::Kind;

record! {
    /// The memory of a graph on a tile machine. All variables count as live at once. Code,
    /// padding and the data of unconnected edges are not counted.
    #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
    pub struct MemoryProfile {
        /// Whether every tile's bytes are within its capacity.
        fits: bool,
        /// The bytes that each tile has.
        capacity_bytes: u64,
        /// The bytes used on all tiles together.
        total_bytes: u64,
        /// How many tiles are over their capacity.
        tiles_over: u64,
        /// The first tile that uses the most.
        fullest_tile: u64,
        /// The bytes that it uses.
        fullest_tile_bytes: u64,
        /// What fills it, the largest first.
        fullest_tile_contents: Vec<MemoryUse> => &[MemoryUse],
        /// The codelets whose stack is not known, and so is not counted.
        unknown_stacks: Vec<String> => &[String],
    }
    private {
        #[serde(skip)]
        tile_bytes: Vec<u64>,
    }
}

record! {
    /// One thing that takes memory on a tile.
    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub struct MemoryUse {
        /// `variable NAME`, `vertex state`, `edge tables`, `exchange buffers` or `stacks`.
        name: String => &str,
        /// The bytes that it takes.
        bytes: u64,
    }
}

pub(super) fn bytes(bits: u128) -> Count {
    Count::new(bits.div_ceil(8).try_into().unwrap_or(u64::MAX))
}

/// The room that each tile needs for remote data. Compute sets take turns in it.
pub(super) struct ExchangeBuffers(Vec<Count>);

impl ExchangeBuffers {
    pub(super) fn new(graph: &Graph) -> Self {
        Self(vec![Count::ZERO; graph.tiles() as usize])
    }

    pub(super) fn make_room(&mut self, needed: BitsByTile) {
        for (tile, bits) in needed {
            self.0[tile as usize] = self.0[tile as usize].max(bytes(bits));
        }
    }
}

impl MemoryProfile {
    /// The bytes used on each tile. It is empty in a profile that was loaded.
    pub fn bytes_by_tile(&self) -> ArrayView1<'_, u64> {
        ArrayView1::from(&self.tile_bytes)
    }

    pub(super) fn new(graph: &Graph, buffers: &ExchangeBuffers) -> Result<Self> {
        let machine = graph.target.tile_machine()?;
        let stacks = stack_bytes(graph, machine.workers());
        let overheads = |tile: usize| {
            let [state, tables] = graph.vertex_bytes[tile];
            [
                ("vertex state", state),
                ("edge tables", tables),
                ("exchange buffers", buffers.0[tile]),
                ("stacks", stacks[tile]),
            ]
        };
        let overhead = |tile| overheads(tile).into_iter().map(|(_, bytes)| bytes).sum::<Count>();
        let mut used: Vec<Count> = (0..stacks.len()).map(overhead).collect();
        for variable in &graph.variables.0 {
            for (tile, elements) in variable.owners.totals(variable.size) {
                used[tile as usize] += bytes(variable.bits(elements));
            }
        }
        let total_bytes = used.iter().copied().sum::<Count>().get()?;
        let tile_bytes = used.into_iter().map(Count::get).collect::<Result<Vec<_>>>()?;
        let fullest = (0..tile_bytes.len()).rev().max_by_key(|&tile| tile_bytes[tile]).unwrap_or(0);

        let variables = graph.variables.0.iter().map(|variable| {
            let elements = variable.owners.count_on(fullest as u32, 0..variable.size);
            (format!("variable {}", variable.name), bytes(variable.bits(elements)))
        });
        let contents =
            variables.chain(overheads(fullest).map(|(name, bytes)| (name.to_owned(), bytes)));
        let mut contents = (contents.filter(|(_, bytes)| *bytes > 0))
            .map(|(name, bytes)| Ok(MemoryUse { name, bytes: bytes.get()? }))
            .collect::<Result<Vec<_>>>()?;
        contents.sort_by_key(|part| std::cmp::Reverse(part.bytes));

        let placed = graph.compute_sets.iter().flat_map(|members| members.totals.keys());
        let unknown_stacks: std::collections::BTreeSet<_> = placed
            .map(|&index| &graph.codelets[index as usize].codelet)
            .filter(|codelet| codelet.resources().stack_bytes().is_none())
            .map(|codelet| codelet.name())
            .collect();
        let capacity_bytes = machine.memory_bytes();
        let tiles_over = tile_bytes.iter().filter(|&&used| used > capacity_bytes).count() as u64;
        Ok(Self {
            fits: tiles_over == 0,
            capacity_bytes,
            total_bytes,
            tiles_over,
            fullest_tile: fullest as u64,
            fullest_tile_bytes: tile_bytes[fullest],
            fullest_tile_contents: contents,
            unknown_stacks: unknown_stacks.into_iter().map(str::to_owned).collect(),
            tile_bytes,
        })
    }
}

/// Each worker, and the supervisor, needs the deepest stack of the codelets that run on it.
fn stack_bytes(graph: &Graph, workers: u64) -> Vec<Count> {
    let mut deepest = vec![[0; 2]; graph.tiles() as usize];
    for placement in graph.compute_sets.iter().flat_map(|members| &members.placements) {
        let codelet = &graph.codelets[placement.codelet as usize].codelet;
        let [worker, supervisor] = &mut deepest[placement.tile as usize];
        *worker = codelet.resources().worker_stack_bytes().unwrap_or(0).max(*worker);
        let thread = if codelet.kind() == Kind::Supervisor { supervisor } else { worker };
        *thread = codelet.resources().stack_bytes().unwrap_or(0).max(*thread);
    }
    deepest
        .into_iter()
        .map(|[worker, supervisor]| Count::new(worker) * workers + supervisor)
        .collect()
}
