//! `MaxPooling`.

use vertexcost::prelude::*;
use vertexcost::{Family, split};

use crate::ipu::reference::{self, WORKERS, up_to};

pub(super) fn families() -> Vec<Family> {
    vec![MaxPooling::family().with_instances([["float"], ["half"]])]
}

/// Its space has square windows that do not overlap, and shares the output's rows among the workers.
#[derive(Fields)]
#[codelet("popnn::MaxPooling", template(FPType), kind = Multi)]
#[parameter(height = 1..=48, examples = [1, 2, 7, 14])]
#[parameter(width = 1..=48, examples = [1, 2, 7, 14])]
#[parameter(window = 1..=5, default = 2, examples = [1, 2, 3, 2])]
#[parameter(groups = 1..=256, default = 1, examples = [1, 1, 2, 4])]
#[parameter(vectors = 1..=16, default = 1, examples = [1, 1, 1, 2])]
#[define(area = window * window, slice = height * width * vectors * reference::lanes(element))]
struct MaxPooling<'v> {
    #[template(FPType)]
    element: ElementType,
    #[field("Output<Vector<{FPType}, ONE_PTR, 8>>", from = groups * slice)]
    out: Vector<'v>,
    #[field("partial Input<Vector<{FPType}, ONE_PTR, 8>> in", from = groups * slice * area)]
    input: Vector<'v>,
    #[field(
        "Input<Vector<unsigned short, ONE_PTR, 4>> startPos",
        size = WORKERS,
        from = running_total(split(height, WORKERS))
    )]
    ends: Values<'v>,
    #[field(
        "Input<Vector<unsigned short, ONE_PTR, 4>> offsetBase",
        size = 2 * work_list.size(),
        values = up_to(height).flat_map(|row| [row * width, row * width * area])
    )]
    bases: Vector<'v>,
    #[field(
        "Input<VectorList<unsigned short, COMPACT_DELTAN>> workList",
        from = up_to(height).map(|_| runs(width, window))
    )]
    work_list: RowValues<'v>,
    #[field("unsigned short initInfo", from = height * width)]
    outputs: Count,
    #[field("unsigned short numChanGroupsM1", from = groups - 1)]
    groups_m1: Count,
    #[field("unsigned short chansPerGroupDM1", from = vectors - 1)]
    vectors_m1: Count,
    #[field("unsigned inStrideD", from = window * vectors)]
    in_stride: Scalar<'v>,
    #[field("unsigned outStrideD", from = vectors)]
    out_stride: Scalar<'v>,
    #[field("unsigned inSliceSize", from = slice * area)]
    in_slice: Scalar<'v>,
    #[field("unsigned outSliceSize", from = slice)]
    out_slice: Scalar<'v>,
}

fn running_total(counts: impl Iterator<Item = Count>) -> impl Iterator<Item = Count> {
    counts.scan(Count::ZERO, |total, count| {
        *total += count;
        Some(*total)
    })
}

/// The work of one row of the output: a triple for each place in the window.
fn runs(width: Count, window: Count) -> impl Iterator<Item = Count> {
    up_to(window * window)
        .flat_map(move |at| [Count::ZERO, at / window * width * window + at % window, width - 1])
}

/// One worker's own cycles.
#[derive(Clone, Copy, Default)]
struct Worker {
    setup: Count,
    clear: Count,
    windows: Count,
    compare: Count,
}

impl Worker {
    fn total(&self) -> Count {
        self.setup + self.clear + self.windows + self.compare
    }
}

impl Costed for MaxPooling<'_> {
    fn cost(&self, target: &Target) -> Result<Cost> {
        let Self { out, ends, work_list, outputs, .. } = *self;
        let (groups, vectors) = (self.groups_m1 + 1, self.vectors_m1 + 1);
        let setup = 24 + out.unpack_cycles(target)? + ends.unpack_cycles(target)?;
        let work_setup = 9 + 2 * work_list.unpack_cycles(target)?;

        // PopLibs takes the shares of vectors from the number of positions to find what is left.
        let share = outputs * vectors / WORKERS;
        let left_over =
            if outputs < WORKERS * share { WORKERS.into() } else { outputs - WORKERS * share };

        let mut rows = work_list.rows();
        let (mut slowest, mut start, mut all_further) = (Worker::default(), 0, Count::ZERO);
        for (worker, end) in (0..).zip(ends.iter::<usize>()) {
            let row_count = end? - start;
            start += row_count;
            let (mut triples, mut further) = (Count::ZERO, Count::ZERO);
            for row in rows.by_ref().take(row_count) {
                triples += row.size() / 3;
                further += row.counts().skip(2).step_by(3).sum::<Count>();
            }
            let cycles = Worker {
                setup: if row_count > 0 { setup + work_setup } else { setup },
                clear: groups * (4 + share + (left_over > worker)),
                windows: Count::from(row_count) * 15 + triples * (19 + 6 * groups),
                compare: groups * vectors * (7 * triples + 3 * further),
            };
            if cycles.total() > slowest.total() {
                slowest = cycles;
            }
            all_further += further;
        }
        let channels = groups * vectors * target.vector_width(out.element_type());
        Ok(reference::start(target)?
            .term("launch", 13)
            .term("worker setup", WORKERS * slowest.setup)
            .term("clear", WORKERS * slowest.clear)
            .term("window setup", WORKERS * slowest.windows)
            .term("compare", WORKERS * slowest.compare)
            .flops(channels * all_further)
            .caveat_if(
                work_list.element_count() > 0,
                "known fault in the reference model: the FLOPs miss one position of each run",
            )
            .caveat_if(
                vectors > 1,
                "known fault in the reference model: clearing confuses positions with vectors",
            ))
    }

    fn check(&self) -> Result<()> {
        let (rows, totals) = (self.work_list.size(), self.ends.counts());
        self.ends.require(
            totals.clone().is_sorted() && totals.last() == Some(rows),
            format_args!("it must be a running total that ends at the {rows} rows of `workList`"),
        )?;
        let has_triples = self.work_list.row_sizes().all(|size| size % 3 == 0);
        self.work_list.require(has_triples, "each row must hold triples")
    }
}
