//! Loops over whole vectors that have separate code for what is left over.

use vertexcost::Loop;
use vertexcost::prelude::*;

use super::reference;

#[derive(Clone, Copy)]
pub(super) struct TailedLoop {
    /// It handles at most 4 elements an iteration.
    pub(super) inner: Loop,
    /// The cycles for 0 to 3 elements left over.
    pub(super) tails: [u64; 4],
    /// For each element.
    pub(super) flops: u64,
}

impl TailedLoop {
    /// The cycles of the full iterations, and of the tail.
    #[inline(always)]
    pub(super) fn run(&self, elements: Count) -> (Count, Count) {
        let (full, left_over) = self.inner.cycles_and_tail(elements);
        (full, reference::tail(self.tails, left_over))
    }

    /// One worker that runs the loop, whose term is called `work`, over each row of `data`.
    #[inline]
    pub(super) fn by_rows(
        &self,
        work: &'static str,
        [setup, row]: [u64; 2],
        data: Jagged<'_>,
        target: &Target,
    ) -> Result<Cost> {
        Ok(reference::start(target)?
            .term("setup", setup)
            .term("row setup", row * data.size())
            .term(work, data.sum_rows(|elements| self.run(elements).0))
            .term("tail", data.sum_rows(|elements| self.run(elements).1))
            .flops(self.flops * data.element_count()))
    }
}
