//! Which tile holds each element of a variable.

use std::ops::Range;

use crate::base::error::{Error, ErrorKind, Result};

/// Which tile holds each element of a variable. A GPU or CPU counts as one tile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping(Rule);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Rule {
    Linear,
    Tile(u64),
    Ranges(Vec<(u64, Range<u64>)>),
}

impl Mapping {
    /// Spread over all tiles in order: element `i` of `n` is on tile `i * tiles / n`.
    pub fn linear() -> Self {
        Self(Rule::Linear)
    }

    /// All on one tile.
    pub fn tile(tile: u64) -> Self {
        Self(Rule::Tile(tile))
    }

    /// A tile for each range of elements. The ranges must cover the variable exactly once.
    pub fn ranges(ranges: impl IntoIterator<Item = (u64, Range<u64>)>) -> Self {
        Self(Rule::Ranges(ranges.into_iter().collect()))
    }

    pub(super) fn resolve(self, size: u64, tiles: u64) -> Result<Owners> {
        let ranges = match self.0 {
            Rule::Linear => return Ok(Owners::Linear { size, tiles }),
            Rule::Tile(tile) => {
                check_tile(tile, tiles).map_err(|error| error.under("tiles"))?;
                vec![(tile, 0..size)]
            }
            Rule::Ranges(ranges) => ranges,
        };
        for (index, (tile, range)) in ranges.iter().enumerate() {
            check_tile(*tile, tiles)
                .and_then(|()| check_range(range, size))
                .map_err(|error| error.under_item("tiles", index))?;
        }
        let piece = |(tile, Range { start, end })| Piece { tile: tile as u32, start, end };
        let mut pieces: Vec<_> = ranges.into_iter().map(piece).collect();
        pieces.retain(|piece| piece.start < piece.end);
        pieces.sort_by_key(|piece| piece.start);
        check_cover(&pieces, size).map_err(|error| error.under("tiles"))?;
        Ok(Owners::listed(pieces))
    }
}

pub(super) fn check_tile(tile: u64, tiles: u64) -> Result<()> {
    if tile < tiles {
        return Ok(());
    }
    let message = format!("there is no tile {tile}; the target has tiles 0 to {}", tiles - 1);
    Err(Error::new(ErrorKind::OutOfRange, message))
}

pub(super) fn check_range(&Range { start, end }: &Range<u64>, size: u64) -> Result<()> {
    let cause = match (start > end, end > size) {
        (true, _) => "ends before it starts".to_owned(),
        (_, true) => format!("lies outside the {size} elements"),
        _ => return Ok(()),
    };
    Err(Error::new(ErrorKind::OutOfRange, format!("the range [{start}:{end}] {cause}")))
}

fn check_cover(pieces: &[Piece], size: u64) -> Result<()> {
    let mut covered = 0;
    for (start, end) in pieces.iter().map(|piece| (piece.start, piece.end)).chain([(size, size)]) {
        if start > covered {
            return Err(Error::invalid(format!(
                "elements [{covered}:{start}] are mapped to no tile"
            )));
        }
        if start < covered {
            let end = end.min(covered);
            return Err(Error::invalid(format!("elements [{start}:{end}] are mapped twice")));
        }
        covered = end;
    }
    Ok(())
}

/// Consecutive elements on one tile.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub(super) tile: u32,
    pub(super) start: u64,
    pub(super) end: u64,
}

/// A checked mapping.
#[derive(Clone, Debug)]
pub(super) enum Owners {
    Linear { size: u64, tiles: u64 },
    Listed(Listed),
}

#[derive(Clone, Debug)]
pub(super) struct Listed {
    /// The tile and the end of each piece, in the order of the elements.
    in_order: Vec<(u32, u64)>,
    /// Each tile that holds any element, in order, with its part of `by_tile`.
    tiles: Vec<(u32, Range<usize>)>,
    /// For each piece, by tile: its start, and how many elements its tile holds up to its end.
    by_tile: Vec<(u64, u64)>,
}

impl Listed {
    fn on_tile(&self, tile: u32) -> &[(u64, u64)] {
        let found = self.tiles.binary_search_by_key(&tile, |(tile, _)| *tile);
        found.map_or(&[], |position| &self.by_tile[self.tiles[position].1.clone()])
    }
}

impl Owners {
    fn listed(mut pieces: Vec<Piece>) -> Self {
        pieces.dedup_by(|next, piece| {
            let continues = next.tile == piece.tile;
            if continues {
                piece.end = next.end;
            }
            continues
        });
        // A counting sort, over the span of tiles that are used.
        let lowest = pieces.iter().map(|piece| piece.tile).min().unwrap_or(0);
        let highest = pieces.iter().map(|piece| piece.tile).max().unwrap_or(0);
        let mut next = vec![(0, 0); (highest - lowest) as usize + 1];
        pieces.iter().for_each(|piece| next[(piece.tile - lowest) as usize].0 += 1);
        let (mut tiles, mut start) = (Vec::new(), 0);
        for (tile, (place, _)) in (lowest..).zip(&mut next).filter(|(_, (count, _))| *count > 0) {
            let end = start + std::mem::replace(place, start);
            tiles.push((tile, start..end));
            start = end;
        }
        let mut by_tile = vec![(0, 0); pieces.len()];
        for piece in &pieces {
            let (place, held) = &mut next[(piece.tile - lowest) as usize];
            *held += piece.end - piece.start;
            by_tile[*place] = (piece.start, *held);
            *place += 1;
        }
        let in_order = pieces.iter().map(|piece| (piece.tile, piece.end)).collect();
        Self::Listed(Listed { in_order, tiles, by_tile })
    }

    /// The parts of `range` on each tile, in order.
    pub(super) fn pieces(&self, mut range: Range<u64>) -> impl Iterator<Item = Piece> {
        let mut listed = match self {
            Self::Linear { .. } => [].iter(),
            Self::Listed(Listed { in_order, .. }) => {
                in_order[in_order.partition_point(|&(_, end)| end <= range.start)..].iter()
            }
        };
        std::iter::from_fn(move || {
            let (tile, end) = match *self {
                _ if range.is_empty() => return None,
                Self::Linear { size, tiles } => {
                    let tile = u128::from(range.start) * u128::from(tiles) / u128::from(size);
                    (tile as u32, linear_piece(tile as u32, size, tiles).end)
                }
                Self::Listed(_) => *listed.next()?,
            };
            Some(Piece {
                tile,
                start: std::mem::replace(&mut range.start, end),
                end: end.min(range.end),
            })
        })
    }

    /// How many tiles a walk over the whole variable passes.
    pub(super) fn span(&self) -> u64 {
        match self {
            &Self::Linear { size, tiles } => size.min(tiles),
            Self::Listed(Listed { tiles, .. }) => tiles
                .first()
                .zip(tiles.last())
                .map_or(0, |(first, last)| u64::from(last.0 - first.0) + 1),
        }
    }

    /// Each tile that holds any of the `size` elements, with how many.
    pub(super) fn totals(&self, size: u64) -> Vec<(u32, u64)> {
        match self {
            Self::Linear { .. } => {
                self.pieces(0..size).map(|piece| (piece.tile, piece.end - piece.start)).collect()
            }
            Self::Listed(Listed { tiles, by_tile, .. }) => {
                tiles.iter().map(|(tile, pieces)| (*tile, by_tile[pieces.end - 1].1)).collect()
            }
        }
    }

    /// How many elements of `range` are on `tile`, without walking the range.
    pub(super) fn count_on(&self, tile: u32, range: Range<u64>) -> u64 {
        let pieces = match self {
            &Self::Linear { size, tiles } => {
                let piece = linear_piece(tile, size, tiles);
                return piece.end.min(range.end).saturating_sub(piece.start.max(range.start));
            }
            Self::Listed(listed) => listed.on_tile(tile),
        };
        let begun_before = |element: u64, pieces: &[(u64, u64)]| {
            pieces.partition_point(|&(start, _)| start < element)
        };
        let held_before = |element: u64, begun: usize| match pieces[..begun] {
            [] => 0,
            [(start, held)] => held.min(element - start),
            [.., (_, earlier), (start, held)] => held.min(earlier + element - start),
        };
        let last = begun_before(range.end, pieces);
        // Most ranges begin in the piece that they end in, or at its start.
        let first = match pieces[..last].last() {
            Some(&(start, _)) if start <= range.start => last,
            _ => begun_before(range.start, &pieces[..last]),
        };
        held_before(range.end, last) - held_before(range.start, first)
    }

    pub(super) fn holds(&self, tile: u32, range: Range<u64>) -> bool {
        self.count_on(tile, range.clone()) == range.end - range.start
    }
}

fn linear_piece(tile: u32, size: u64, tiles: u64) -> Piece {
    let first_on = |tile: u32| (u128::from(tile) * u128::from(size)).div_ceil(tiles.into()) as u64;
    Piece { tile, start: first_on(tile), end: first_on(tile + 1) }
}
