//! The data that must move between tiles for a compute set, and how long that takes.

use super::Region;
use super::compute_set::Access;
use super::rollup::whole_cycles;
use super::variable::Variables;
use crate::base::count::Count;
use crate::base::error::Result;
use crate::target::Target;

/// The clock cycles of an exchange in which the busiest tile receives `bytes`: nothing for no
/// bytes, and otherwise the target's `exchange_overhead_cycles` and the time of the bytes. The
/// sync before it is not included.
///
/// ```
/// let mk2 = vertexcost::Target::preset("ipu-mk2")?;
/// assert_eq!(vertexcost::graph::exchange_cycles(&mk2, 572)?, 100 + 143);
/// # Ok::<(), vertexcost::Error>(())
/// ```
///
/// # Errors
/// If the target is no tile machine, or the figure overflows.
pub fn exchange_cycles(target: &Target, bytes: impl Into<Count>) -> Result<u64> {
    cycles_to_receive(target, bytes.into().get()? as f64)
}

fn cycles_to_receive(target: &Target, bytes: f64) -> Result<u64> {
    let rate = target.tile_machine()?.exchange_bytes_per_cycle();
    if bytes == 0.0 {
        return Ok(0);
    }
    (whole_cycles(target.parameter("exchange_overhead_cycles")?) + whole_cycles(bytes / rate)).get()
}

/// Bits for each of some tiles, in tile order.
pub(super) type BitsByTile = Vec<(u32, u128)>;

/// Sums amounts that were listed in any order.
pub(super) fn by_tile(mut amounts: BitsByTile) -> BitsByTile {
    amounts.sort_unstable_by_key(|&(tile, _)| tile);
    amounts.dedup_by(|next, sum| {
        let is_same_tile = next.0 == sum.0;
        if is_same_tile {
            sum.1 += next.1;
        }
        is_same_tile
    });
    amounts
}

/// One exchange.
#[derive(Default)]
pub(super) struct Exchange {
    pub(super) received: BitsByTile,
    /// The most that any tile receives, with what it shares with its neighbour at half.
    busiest_bits: u128,
}

impl Exchange {
    pub(super) fn unshared(received: BitsByTile) -> Self {
        let received = by_tile(received);
        Self { busiest_bits: received.iter().map(|&(_, bits)| bits).max().unwrap_or(0), received }
    }

    /// Brings each tile the remote elements that its vertices read, each once.
    pub(super) fn of_inputs(reads: &[Access], variables: &Variables, pairs_share: bool) -> Self {
        let mut wanted = Vec::new();
        // Neighbouring vertices often read the same region, so each field's last one is skipped.
        let mut last_of_field = [None; 8];
        for read in reads {
            let (tile, region) = (read.tile, read.region());
            let last = &mut last_of_field[read.field as usize % last_of_field.len()];
            let is_new = last.replace((tile, region)) != Some((tile, region));
            if is_new && !variables.of(region).owners.holds(tile, region.range()) {
                wanted.push((tile, region));
            }
        }
        wanted.sort_unstable();
        wanted.dedup_by(|(next_tile, next), (tile, region)| {
            let joins =
                (*next_tile, next.variable) == (*tile, region.variable) && next.start <= region.end;
            if joins {
                region.end = region.end.max(next.end);
            }
            joins
        });

        let remote_bits = |region: Region, tiles: &[u32]| {
            let variable = variables.of(region);
            let local: u64 =
                tiles.iter().map(|&tile| variable.owners.count_on(tile, region.range())).sum();
            variable.bits(region.size() - local)
        };
        let mut exchange = Self::default();
        for pair in wanted.chunk_by(|a, b| a.0 / 2 == b.0 / 2) {
            let first_tile = pair[0].0 & !1;
            let (first, second) =
                pair.split_at(pair.partition_point(|&(tile, _)| tile == first_tile));
            let shared: u128 = (common_regions(first, second).take_while(|_| pairs_share))
                .map(|region| remote_bits(region, &[first_tile, first_tile + 1]))
                .sum();
            for (tile, regions) in [(first_tile, first), (first_tile + 1, second)] {
                let bits: u128 =
                    regions.iter().map(|&(_, region)| remote_bits(region, &[tile])).sum();
                exchange.received.extend((bits > 0).then_some((tile, bits)));
                exchange.busiest_bits = exchange.busiest_bits.max(bits - shared / 2);
            }
        }
        exchange
    }

    /// Takes written elements to the tiles that hold them. Also returns what each tile sends.
    pub(super) fn of_outputs(writes: &[Access], variables: &Variables) -> (Self, BitsByTile) {
        let (mut received, mut sent) = (Vec::new(), Vec::new());
        for write in writes {
            let variable = variables.of(write.region());
            if variable.owners.holds(write.tile, write.region().range()) {
                continue;
            }
            let pieces = variable.owners.pieces(write.region().range());
            for piece in pieces.filter(|piece| piece.tile != write.tile) {
                let bits = variable.bits(piece.end - piece.start);
                received.push((piece.tile, bits));
                sent.push((write.tile, bits));
            }
        }
        (Self::unshared(received), by_tile(sent))
    }

    /// The cycles of the exchange, and of the sync before it.
    pub(super) fn cycles(&self, target: &Target) -> Result<[u64; 2]> {
        if self.received.is_empty() {
            return Ok([0, 0]);
        }
        let sync = whole_cycles(target.parameter("sync_cycles")?).get()?;
        Ok([cycles_to_receive(target, self.busiest_bits as f64 / 8.0)?, sync])
    }

    pub(super) fn bits(&self) -> u128 {
        self.received.iter().map(|&(_, bits)| bits).sum()
    }
}

/// The overlaps of two sorted lists of disjoint regions.
fn common_regions<'a>(
    mut first: &'a [(u32, Region)],
    mut second: &'a [(u32, Region)],
) -> impl Iterator<Item = Region> + 'a {
    let step = move || {
        let (a, b) = (first.first()?.1, second.first()?.1);
        let ending_first =
            if (a.variable, a.end) <= (b.variable, b.end) { &mut first } else { &mut second };
        *ending_first = &ending_first[1..];
        Some(a.overlap(b))
    };
    std::iter::from_fn(step).flatten()
}
