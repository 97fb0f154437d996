//! Loops over whole vectors that have separate code for what is left over.

use vertexcost::{Cost, Count, Estimator, FieldId, Loop, Result, Target, Vertex};

use super::reference;

#[derive(Clone, Copy)]
pub(super) struct TailedLoop {
    /// It handles at most 4 elements an iteration.
    pub(super) inner: Loop,
    /// The cycles for 0 to 3 elements left over.
    pub(super) tails: [u64; 4],
}

impl TailedLoop {
    /// The cycles of the full iterations, and of the tail.
    #[inline(always)]
    pub(super) fn run(&self, elements: Count) -> (Count, Count) {
        let (full, left_over) = self.inner.cycles_and_tail(elements);
        (full, reference::tail(self.tails, left_over))
    }
}

/// One worker that runs such a loop over each row of `data`.
pub(super) struct RowByRow {
    pub(super) data: FieldId,
    pub(super) setup: u64,
    pub(super) row: u64,
    /// The name of the loop's term.
    pub(super) work: &'static str,
    pub(super) inner: TailedLoop,
    /// For each element.
    pub(super) flops: u64,
}

impl Estimator for RowByRow {
    #[inline]
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        let data = vertex.field(self.data)?;
        Ok(reference::start(target)?
            .term("setup", self.setup)
            .term("row setup", self.row * data.size())
            .term(self.work, data.sum_rows(|elements| self.inner.run(elements).0)?)
            .term("tail", data.sum_rows(|elements| self.inner.run(elements).1)?)
            .flops(self.flops * data.element_count()))
    }
}
