//! What a graph keeps of its vertices. Each is estimated as it is added, so its fields are not kept.

use std::collections::BTreeMap;

use super::Region;
use crate::base::count::Count;
use crate::model::{Codelet, Vertex};

/// A compute set of the [`Graph`](super::Graph) that made it: vertices that may run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ComputeSet(pub(super) usize);

#[derive(Clone, Debug, Default)]
pub(super) struct Members {
    pub(super) name: String,
    /// How many times a vertex was added.
    pub(super) entries: u32,
    pub(super) placements: Vec<PlacedVertices>,
    pub(super) reads: Vec<Access>,
    pub(super) writes: Vec<Access>,
    /// By position in the graph's codelets.
    pub(super) totals: BTreeMap<u32, Totals>,
}

/// Equal vertices on one tile.
#[derive(Clone, Copy, Debug)]
pub(super) struct PlacedVertices {
    pub(super) tile: u32,
    pub(super) codelet: u32,
    pub(super) entry: u32,
    pub(super) count: u32,
    pub(super) cycles: u64,
}

/// A field's use of a region.
#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    variable: u32,
    pub(super) placement: u32,
    pub(super) tile: u32,
    pub(super) field: u32,
    start: u64,
    end: u64,
}

impl Access {
    pub(super) fn new(region: Region, field: u32, placement: u32, tile: u32) -> Self {
        let Region { variable, start, end } = region;
        Self { variable, placement, tile, field, start, end }
    }

    pub(super) fn region(&self) -> Region {
        Region { variable: self.variable, start: self.start, end: self.end }
    }
}

/// Sums over one codelet's vertices in one compute set.
#[derive(Clone, Debug, Default)]
pub(super) struct Totals {
    pub(super) vertices: u64,
    pub(super) flops: Count,
    /// What the FLOPs take at their types' peak rates: infinite if one is not known.
    pub(super) cycles_at_peak: f64,
    pub(super) terms: Vec<(&'static str, Count)>,
    pub(super) caveats: Vec<&'static str>,
}

impl Totals {
    pub(super) fn add_caveat(&mut self, caveat: &'static str) {
        if !self.caveats.contains(&caveat) {
            self.caveats.push(caveat);
        }
    }

    pub(super) fn add_term(&mut self, name: &'static str, cycles: Count) {
        match self.terms.iter_mut().find(|(known, _)| std::ptr::eq(*known, name) || *known == name)
        {
            Some((_, sum)) => *sum += cycles,
            None => self.terms.push((name, cycles)),
        }
    }
}

/// A codelet that the graph uses.
#[derive(Clone, Debug)]
pub(super) struct UsedCodelet {
    pub(super) codelet: Codelet,
    /// Refilled for each vertex that is added.
    pub(super) scratch: Vertex,
    pub(super) state_bytes: u64,
    /// The peak rate for its first floating-point field.
    pub(super) peak: Option<f64>,
}
