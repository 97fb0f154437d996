//! Figures for each tile, with ranges of tiles kept as ranges.

use std::ops::Range;

use super::quota::Effort;
use crate::base::error::Result;

/// A figure for some tiles, in tile order. Neighbours with the same figure are one entry.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ByTile(pub(super) Vec<(Range<u32>, u64)>);

impl ByTile {
    pub(super) fn push(&mut self, tiles: Range<u32>, figure: u64) {
        match self.0.last_mut() {
            Some((last, same)) if last.end == tiles.start && *same == figure => {
                last.end = tiles.end
            }
            _ => self.0.push((tiles, figure)),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, u64)> {
        self.0.iter().flat_map(|(tiles, figure)| tiles.clone().map(|tile| (tile, *figure)))
    }

    pub(super) fn tiles(&self) -> u64 {
        self.0.iter().map(|(tiles, _)| tiles.len() as u64).sum()
    }

    pub(super) fn on(&self, tile: u32) -> u64 {
        let found = self.0.get(self.0.partition_point(|(tiles, _)| tiles.end <= tile));
        found.filter(|(tiles, _)| tiles.contains(&tile)).map_or(0, |&(_, figure)| figure)
    }
}

impl FromIterator<(u32, u64)> for ByTile {
    fn from_iter<I: IntoIterator<Item = (u32, u64)>>(figures: I) -> Self {
        let mut by_tile = Self::default();
        figures.into_iter().for_each(|(tile, figure)| by_tile.push(tile..tile + 1, figure));
        by_tile.0.shrink_to_fit();
        by_tile
    }
}

/// Visits, in order, each longest range of tiles that have the same items, with those in their
/// own order.
pub(super) fn each_range<'a, T>(
    items: &'a [T],
    tiles: impl Fn(&T) -> Range<u32>,
    effort: &Effort,
    mut visit: impl FnMut(Range<u32>, &[&'a T]) -> Result<()>,
) -> Result<()> {
    let mut by_start: Vec<&T> = items.iter().collect();
    by_start.sort_by_key(|item| tiles(item).start);
    let (mut waiting, mut open, mut at) = (by_start.into_iter().peekable(), Vec::new(), 0);
    loop {
        if open.is_empty() {
            let Some(next) = waiting.peek() else { return Ok(()) };
            at = tiles(next).start;
        }
        open.extend(std::iter::from_fn(|| waiting.next_if(|item| tiles(item).start == at)));
        open.sort_by_key(|item| std::ptr::from_ref(*item));
        effort.spend(2 * open.len() as u64)?;
        let next = waiting.peek().map_or(u32::MAX, |item| tiles(item).start);
        let end = open.iter().fold(next, |end, item| end.min(tiles(item).end));
        visit(at..end, &open)?;
        open.retain(|item| tiles(item).end > end);
        at = end;
    }
}
