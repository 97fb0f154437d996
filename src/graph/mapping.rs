//! Which tile holds each element of a variable.

use std::ops::Range;

use crate::error::{Error, ErrorKind, Result};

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
        let mut pieces = Vec::with_capacity(ranges.len());
        for (index, (tile, range)) in ranges.into_iter().enumerate() {
            check_tile(tile, tiles)
                .and_then(|()| check_range(&range, size))
                .map_err(|error| error.under_item("tiles", index))?;
            if !range.is_empty() {
                pieces.push(Piece { tile: tile as u32, start: range.start, end: range.end });
            }
        }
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
    Linear {
        size: u64,
        tiles: u64,
    },
    Listed {
        in_order: Vec<Piece>,
        /// The pieces by tile and start, each with the elements of all pieces before it.
        by_tile: Vec<(Piece, u64)>,
    },
}

impl Owners {
    fn listed(mut in_order: Vec<Piece>) -> Self {
        in_order.dedup_by(|next, piece| {
            let continues = next.tile == piece.tile;
            if continues {
                piece.end = next.end;
            }
            continues
        });
        let mut by_tile: Vec<_> = in_order.iter().map(|&piece| (piece, 0)).collect();
        by_tile.sort_by_key(|(piece, _)| piece.tile);
        let mut total = 0;
        for (piece, before) in &mut by_tile {
            *before = total;
            total += piece.end - piece.start;
        }
        Self::Listed { in_order, by_tile }
    }

    /// The piece that holds `element`, which must exist.
    pub(super) fn piece_at(&self, element: u64) -> Piece {
        match self {
            &Self::Linear { size, tiles } => {
                let tile = (u128::from(element) * u128::from(tiles) / u128::from(size)) as u32;
                linear_piece(tile, size, tiles)
            }
            Self::Listed { in_order, .. } => {
                in_order[in_order.partition_point(|piece| piece.end <= element)]
            }
        }
    }

    /// The parts of `range` on each tile, in order.
    pub(super) fn pieces(&self, mut range: Range<u64>) -> impl Iterator<Item = Piece> {
        std::iter::from_fn(move || {
            let whole = (!range.is_empty()).then(|| self.piece_at(range.start))?;
            let start = std::mem::replace(&mut range.start, whole.end);
            Some(Piece { tile: whole.tile, start, end: whole.end.min(range.end) })
        })
    }

    /// How many elements of `range` are on `tile`, without walking the range.
    pub(super) fn count_on(&self, tile: u32, range: Range<u64>) -> u64 {
        match self {
            &Self::Linear { size, tiles } => {
                let piece = linear_piece(tile, size, tiles);
                piece.end.min(range.end).saturating_sub(piece.start.max(range.start))
            }
            Self::Listed { by_tile, .. } => {
                let rank = |element: u64| {
                    let begun = by_tile
                        .partition_point(|(piece, _)| (piece.tile, piece.start) < (tile, element));
                    by_tile[..begun].last().map_or(0, |(piece, before)| {
                        let end =
                            if piece.tile == tile { piece.end.min(element) } else { piece.end };
                        before + end - piece.start
                    })
                };
                rank(range.end) - rank(range.start)
            }
        }
    }
}

fn linear_piece(tile: u32, size: u64, tiles: u64) -> Piece {
    let first_on = |tile: u32| (u128::from(tile) * u128::from(size)).div_ceil(tiles.into()) as u64;
    Piece { tile, start: first_on(tile), end: first_on(tile + 1) }
}
