//! A product over jagged rows: `y = A * x`, with `A` in compressed sparse rows.

use vertexcost::{
    Codelet, Cost, CostModel, Count, Estimator, Field, FieldId, Kind, Parameter, Result, Setting,
    Space, Target, Vertex,
};

use super::caches::{Caches, overflow};
use super::pipeline::{CALL_CYCLES, Pipeline, stall};

/// Three loads, a check of the column, a multiply and an add.
const ENTRY_INSTRUCTIONS: f64 = 6.0;
/// Finding and checking the row's ends, entering and leaving its loop, and the store.
const ROW_INSTRUCTIONS: f64 = 12.0;
/// A value and its column; or a row's end and its result.
const PAIR_BYTES: f64 = 8.0;

pub(super) fn model(name: &str) -> Result<CostModel> {
    let fields = [
        "Vector<Input<Vector<float>>> values",
        "partial Input<Vector<float>> x",
        "Output<Vector<float>> y",
    ];
    let codelet = Codelet::new(name, Kind::Kernel, fields)?.with_same_size(["values", "y"])?;
    let [values, x, y] = codelet.field_ids(["values", "x", "y"])?;
    let shapes = [Setting::from([3, 40, 0, 9]), Setting::equal_rows(100_000, 100)];
    let parameters = [
        Parameter::rows("rows", 1..=100_000_000, 0..=1 << 20).with_examples(shapes),
        Parameter::new("columns", 1..=u32::MAX.into()).with_examples([1000, 100_000]),
    ];
    let space = Space::new(parameters, move |point, vertex| {
        let rows = point.rows("rows");
        vertex.size(y, rows.clone().count()).row_sizes(values, rows).size(x, point.get("columns"))
    });
    Ok(CostModel::new(codelet, SparseProduct { values, x }).with_space(space))
}

/// Takes the entries to be scattered evenly over the columns.
struct SparseProduct {
    values: FieldId,
    x: FieldId,
}

impl Estimator for SparseProduct {
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        let (values, x) = (vertex.field(self.values)?, vertex.field(self.x)?);
        let (entries, rows) = (values.element_count().as_f64(), values.size().as_f64());
        let (pipeline, add_latency) = (Pipeline::of(target)?, target.parameter("add_latency")?);
        // The predictor learns where the rows of a small matrix end, and forgets in a large one.
        let forgotten = overflow(entries + rows, target.parameter("learnt_branches")?);
        let surprise = forgotten * target.parameter("mispredict_cycles")?;

        let (mut issue, mut mispredicts, mut chain_stalls) = (0.0, 0.0, 0.0);
        let mut previous = None;
        for (length, repeats) in distinct_rows(values)? {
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
fn distinct_rows(values: Field<'_>) -> Result<impl Iterator<Item = (f64, f64)>> {
    let first = values.row_sizes()?.next();
    let are_equal = values.sum_rows(|length| Count::new(u64::from(Some(length) != first)))? == 0;
    let (walked, repeats) = if are_equal { (1, values.size().as_f64()) } else { (usize::MAX, 1.0) };
    Ok(values.row_sizes()?.take(walked).map(move |length| (length.as_f64(), repeats)))
}
