//! Sets of elements that repeat with a period. They are counted, cut and compared in a time that
//! does not grow with the number of their elements.

use std::ops::Range;

use super::quota::Effort;
use crate::base::error::Result;

/// A run of consecutive elements, repeated at each of some strides. A stride is at least as long
/// as what it repeats, so the elements come in order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Pattern {
    pub(super) start: u64,
    pub(super) run: u64,
    /// Each stride and its count, the longest first.
    pub(super) repeats: Vec<(u64, u64)>,
}

impl From<Range<u64>> for Pattern {
    fn from(range: Range<u64>) -> Self {
        Self { start: range.start, run: range.end - range.start, repeats: Vec::new() }
    }
}

impl Pattern {
    pub(super) fn is_range(&self) -> bool {
        self.repeats.is_empty()
    }

    pub(super) fn end(&self) -> u64 {
        let steps = self.repeats.iter().map(|&(stride, count)| stride * (count - 1));
        self.start + self.run + steps.sum::<u64>()
    }

    pub(super) fn extent(&self) -> Range<u64> {
        self.start..self.end()
    }

    pub(super) fn size(&self) -> u64 {
        self.repeats.iter().fold(self.run, |size, &(_, count)| size * count)
    }

    pub(super) fn repeated(mut self, stride: u64, count: u64) -> Self {
        match self.repeats.first_mut() {
            _ if count == 1 => {}
            None if self.run == stride => self.run *= count,
            Some((inner, times)) if *inner * *times == stride => *times *= count,
            _ => self.repeats.insert(0, (stride, count)),
        }
        self
    }

    pub(super) fn count_in(&self, range: Range<u64>) -> u64 {
        self.count_below(range.end) - self.count_below(range.start)
    }

    fn count_below(&self, element: u64) -> u64 {
        let (mut rest, mut size, mut below) = (element.saturating_sub(self.start), self.size(), 0);
        for &(stride, count) in &self.repeats {
            if rest / stride >= count {
                return below + size;
            }
            size /= count;
            below += rest / stride * size;
            rest %= stride;
        }
        below + rest.min(self.run)
    }

    /// One of the repeats at the longest stride.
    fn block(&self, index: u64) -> Self {
        let start = self.start + index * self.repeats[0].0;
        Self { start, run: self.run, repeats: self.repeats[1..].to_vec() }
    }

    /// The blocks whose periods meet a window within the extent.
    fn blocks_in(&self, window: &Range<u64>) -> Range<u64> {
        let stride = self.repeats[0].0;
        (window.start - self.start) / stride..(window.end - self.start).div_ceil(stride)
    }

    fn clip(&self, window: Range<u64>, parts: &mut Vec<Self>) {
        let window = window.start.max(self.start)..window.end.min(self.end());
        if window.is_empty() {
            return;
        }
        let Some(&(stride, _)) = self.repeats.first() else { return parts.push(window.into()) };
        let mut whole = self.blocks_in(&window);
        let first = self.block(whole.start);
        if first.start < window.start {
            first.clip(window.clone(), parts);
            whole.start += 1;
        }
        let last = whole.clone().next_back().map(|index| self.block(index));
        if let Some(last) = last.filter(|last| last.end() > window.end) {
            last.clip(window, parts);
            whole.end -= 1;
        }
        if !whole.is_empty() {
            parts.push(self.block(whole.start).repeated(stride, whole.end - whole.start));
        }
    }

    /// The elements that `other` has too, as disjoint patterns.
    pub(super) fn and(&self, other: &Self, effort: &Effort) -> Result<Vec<Self>> {
        let mut parts = Vec::new();
        self.select(other, true, &mut parts, effort).map(|()| parts)
    }

    /// The elements that `other` lacks, as disjoint patterns.
    pub(super) fn without(&self, other: &Self, effort: &Effort) -> Result<Vec<Self>> {
        let mut parts = Vec::new();
        self.select(other, false, &mut parts, effort).map(|()| parts)
    }

    pub(super) fn count_common(&self, other: &Self, effort: &Effort) -> Result<u64> {
        if other.is_range() {
            return Ok(self.count_in(other.extent()));
        }
        Ok(self.and(other, effort)?.iter().map(Self::size).sum())
    }

    fn select(
        &self,
        other: &Self,
        inside: bool,
        parts: &mut Vec<Self>,
        effort: &Effort,
    ) -> Result<()> {
        effort.spend_on_patterns(parts.len())?;
        let both = self.start.max(other.start)..self.end().min(other.end());
        if both.is_empty() {
            parts.extend((!inside).then(|| self.clone()));
            return Ok(());
        }
        if !inside {
            self.clip(0..both.start, parts);
            self.clip(both.end..u64::MAX, parts);
        }
        if other.is_range() || (inside && self.is_range()) {
            if inside {
                if other.is_range() { self } else { other }.clip(both, parts);
            }
            return Ok(());
        }
        // Where their extents meet, the two repeat together, so one period stands for all.
        let (ours, theirs) = (self.period(), other.period());
        let period = (ours / gcd(ours, theirs)).saturating_mul(theirs);
        let periods = (both.end - both.start) / period;
        let mut rest = both.clone();
        if periods > 1 {
            let mut first = Vec::new();
            self.select_in(other, inside, both.start..both.start + period, &mut first, effort)?;
            parts.extend(first.into_iter().map(|part| part.repeated(period, periods)));
            rest.start += periods * period;
        }
        if rest.is_empty() { Ok(()) } else { self.select_in(other, inside, rest, parts, effort) }
    }

    /// Takes apart whichever has the longer period.
    fn select_in(
        &self,
        other: &Self,
        inside: bool,
        window: Range<u64>,
        parts: &mut Vec<Self>,
        effort: &Effort,
    ) -> Result<()> {
        let is_coarser = self.period() > other.period();
        let coarse = if is_coarser { self } else { other };
        for index in coarse.blocks_in(&window) {
            effort.spend_on_patterns(parts.len())?;
            let (block, mut pieces) = (coarse.block(index), Vec::new());
            let cell = block.start.max(window.start)..window.end.min(block.start + coarse.period());
            let (ours, theirs) = if is_coarser { (&block, other) } else { (self, &block) };
            ours.clip(cell, &mut pieces);
            pieces.iter().try_for_each(|piece| piece.select(theirs, inside, parts, effort))?;
        }
        Ok(())
    }

    fn period(&self) -> u64 {
        self.repeats.first().map_or(1, |&(stride, _)| stride)
    }

    /// A range that holds the remainder of every element, divided by `period`.
    pub(super) fn phase(&self, period: u64) -> Range<u64> {
        let within = self.repeats.iter().filter(|&&(stride, _)| stride % period != 0);
        let length = self.run + within.map(|&(stride, count)| stride * (count - 1)).sum::<u64>();
        let start = self.start % period;
        if start + length <= period { start..start + length } else { 0..period }
    }
}

pub(super) fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
