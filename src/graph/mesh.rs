//! Routes over a mesh or a torus.

use crate::base::error::{Error, Result};
use crate::target::Target;

/// Tiles in rows, each with a link to the greater x, lesser x, greater y and lesser y. The link
/// of tile `t` in direction `d` has the number `4 * t + d`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mesh {
    /// Columns and rows.
    pub(super) size: [u32; 2],
    is_torus: bool,
    pub(super) is_one_way: bool,
}

/// A straight part of a route: its first router, its axis, and its hops up and down that axis.
type Leg = ([u32; 2], usize, [u32; 2]);

impl Mesh {
    pub(super) fn of(target: &Target) -> Result<Option<Self>> {
        let (tiles, columns) = (target.tile_machine()?.tiles(), target.parameter("mesh_columns")?);
        if columns == 0.0 {
            return Ok(None);
        }
        let is_torus = target.parameter("mesh_is_torus")? != 0.0;
        let is_one_way = target.parameter("mesh_is_one_way")? != 0.0;
        let cause = if columns.fract() != 0.0 || tiles % columns as u64 != 0 {
            format!("`mesh_columns` must divide its {tiles} tiles, and {columns} does not")
        } else if target.parameter("link_bytes_per_cycle")? == 0.0 {
            "give it `link_bytes_per_cycle`".to_owned()
        } else if is_one_way && !is_torus {
            "`mesh_is_one_way` needs `mesh_is_torus`".to_owned()
        } else {
            let size = [columns as u32, (tiles / columns as u64) as u32];
            return Ok(Some(Self { size, is_torus, is_one_way }));
        };
        Err(Error::invalid(format!("the mesh of target `{}` is not whole: {cause}", target.name())))
    }

    pub(super) fn tiles(&self) -> u32 {
        self.size[0] * self.size[1]
    }

    /// Each link that a multicast crosses, once. Of two one-way networks it takes `network`, or
    /// else the one with fewer links.
    pub(super) fn route(&self, from: u32, to: &[u32], network: Option<usize>) -> Vec<u32> {
        let route_on = |network| self.links(&self.legs(from, to, network));
        match network {
            None if self.is_one_way => std::cmp::min_by_key(route_on(0), route_on(1), Vec::len),
            _ => route_on(network.unwrap_or(0)),
        }
    }

    fn legs(&self, from: u32, to: &[u32], network: usize) -> Vec<Leg> {
        let place = |tile: u32| [tile % self.size[0], tile / self.size[0]];
        let (from, first, second) = (place(from), network, 1 - network);
        let hops = |axis: usize, to: [u32; 2]| {
            let size = self.size[axis];
            let [up, down] = [size + to[axis] - from[axis], size + from[axis] - to[axis]];
            let goes_up = match (self.is_one_way, self.is_torus) {
                (true, _) => network == 0,
                (_, true) => up % size <= down % size,
                _ => to[axis] >= from[axis],
            };
            if goes_up { [up % size, 0] } else { [0, down % size] }
        };
        let mut legs = Vec::with_capacity(2 * to.len());
        for to in to.iter().map(|&tile| place(tile)) {
            let mut turn = from;
            turn[first] = to[first];
            legs.extend([(from, first, hops(first, to)), (turn, second, hops(second, to))]);
        }
        legs.sort_unstable();
        legs.dedup_by(|next, leg| {
            let is_same_line = (next.0, next.1) == (leg.0, leg.1);
            if is_same_line {
                leg.2 = [0, 1].map(|way| leg.2[way].max(next.2[way]));
            }
            is_same_line
        });
        legs
    }

    fn links(&self, legs: &[Leg]) -> Vec<u32> {
        let mut links = Vec::new();
        for &(start, axis, hops) in legs {
            for (way, step) in [1, self.size[axis] - 1].into_iter().enumerate() {
                let mut at = start;
                for _ in 0..hops[way] {
                    links.push(4 * (at[1] * self.size[0] + at[0]) + (2 * axis + way) as u32);
                    at[axis] = (at[axis] + step) % self.size[axis];
                }
            }
        }
        links
    }
}
