//! A product over jagged rows: `y = A * x`, with `A` in compressed sparse rows.

use vertexcost::Setting;
use vertexcost::prelude::*;

use super::caches::{Caches, overflow};
use super::pipeline::{CALL_CYCLES, Pipeline, stall};

/// Three loads, a check of the column, a multiply and an add.
const ENTRY_INSTRUCTIONS: f64 = 6.0;
/// Finding and checking the row's ends, entering and leaving its loop, and the store.
const ROW_INSTRUCTIONS: f64 = 12.0;
/// A value and its column; or a row's end and its result.
const PAIR_BYTES: f64 = 8.0;

/// Takes the entries to be scattered evenly over the columns.
#[derive(Fields)]
#[codelet("cpu::SparseProduct", kind = Kernel)]
#[parameter(
    rows[] = (1..=100_000_000, 0..=1 << 20),
    examples = [Setting::from([3, 40, 0, 9]), Setting::equal_rows(100_000, 100)]
)]
#[parameter(columns = 1..=u32::MAX.into(), examples = [1000, 100_000])]
pub(super) struct SparseProduct<'v> {
    #[field("Vector<Input<Vector<float>>>", from = rows)]
    values: Jagged<'v>,
    #[field("partial Input<Vector<float>>", from = columns)]
    x: Vector<'v>,
    #[field("Output<Vector<float>>", same_size = values)]
    y: Vector<'v>,
}

impl Costed for SparseProduct<'_> {
    fn cost(&self, target: &Target) -> Result<Cost> {
        let Self { values, x, .. } = *self;
        let (entries, rows) = (values.element_count().as_f64(), values.size().as_f64());
        let (pipeline, add_latency) = (Pipeline::of(target)?, target.parameter("add_latency")?);
        // The predictor learns where the rows of a small matrix end, and forgets in a large one.
        let forgotten = overflow(entries + rows, target.parameter("learnt_branches")?);
        let surprise = forgotten * target.parameter("mispredict_cycles")?;

        let (mut issue, mut mispredicts, mut chain_stalls) = (0.0, 0.0, 0.0);
        let mut previous = None;
        for (length, repeats) in distinct_rows(values) {
            let instructions = ROW_INSTRUCTIONS + ENTRY_INSTRUCTIONS * length;
            let is_surprising = previous.replace(length).is_some_and(|before| before != length);
            let mispredict = if is_surprising { surprise } else { 0.0 };
            let row_issue = pipeline.issue(instructions);
            let chain = pipeline.chain(add_latency * length, instructions);
            issue += repeats * row_issue;
            mispredicts += mispredict;
            chain_stalls += repeats * stall(chain, row_issue + mispredict);
        }

        let (caches, matrix_bytes) = (Caches::of(target)?, PAIR_BYTES * (entries + rows));
        let streams: f64 = caches.stream(matrix_bytes, matrix_bytes).iter().sum();
        let gathers = caches.gather(entries, x.bytes().get()? as f64);
        Ok(Cost::new()
            .term("call", CALL_CYCLES)
            .term("issue", issue)
            .term("mispredicts", mispredicts)
            .term("chain stalls", chain_stalls)
            .term("memory stalls", stall(streams + gathers, issue + mispredicts + chain_stalls))
            .flops(2 * values.element_count()))
    }
}

/// The length of each row, and how many rows it stands for: equal rows are costed once.
fn distinct_rows(values: Jagged<'_>) -> impl Iterator<Item = (f64, f64)> {
    let are_equal = values.has_row_size(values.longest_row());
    let (walked, repeats) = if are_equal { (1, values.size().as_f64()) } else { (usize::MAX, 1.0) };
    values.row_sizes().take(walked).map(move |length| (length.as_f64(), repeats))
}
