//! `MaxPooling`.

use vertexcost::{
    Codelet, Cost, CostModel, Count, ElementType, Estimator, Family, FieldId, Kind, Parameter,
    Result, Space, Target, TemplateArguments, Vertex, split,
};

use super::reference::{self, WORKERS};

pub(super) fn family() -> Family {
    Family::new("popnn::MaxPooling", ["FPType"], model).with_instances([["float"], ["half"]])
}

#[derive(Clone, Copy)]
struct MaxPooling {
    out: FieldId,
    start_positions: FieldId,
    offset_bases: FieldId,
    work_list: FieldId,
    outputs: FieldId,
    groups_less_one: FieldId,
    vectors_less_one: FieldId,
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

impl Estimator for MaxPooling {
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        let value = |field| vertex.field(field)?.value::<Count>();
        let (groups, vectors) =
            (value(self.groups_less_one)? + 1, value(self.vectors_less_one)? + 1);
        let (out, ends) = (vertex.field(self.out)?, vertex.field(self.start_positions)?);
        let work_list = vertex.field(self.work_list)?;
        let setup = 24 + out.unpack_cycles(target)? + ends.unpack_cycles(target)?;
        let work_setup = 9 + 2 * work_list.unpack_cycles(target)?;

        // PopLibs takes the shares of vectors from the number of positions to find what is left.
        let outputs = value(self.outputs)?;
        let share = outputs * vectors / WORKERS;
        let left_over =
            if outputs < WORKERS * share { WORKERS.into() } else { outputs - WORKERS * share };

        let mut rows = work_list.rows()?;
        let (mut slowest, mut start, mut all_further) = (Worker::default(), 0, Count::ZERO);
        for (worker, end) in (0..).zip(ends.constants()?.iter::<usize>()) {
            let row_count = end? - start;
            start += row_count;
            let (mut triples, mut further) = (Count::ZERO, Count::ZERO);
            for row in rows.by_ref().take(row_count) {
                triples += row.size() / 3;
                further += row.constants()?.counts().skip(2).step_by(3).sum::<Count>();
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
}

impl MaxPooling {
    fn check(&self, vertex: &Vertex) -> Result<()> {
        let (ends, work_list) =
            (vertex.field(self.start_positions)?, vertex.field(self.work_list)?);
        let rows = work_list.size();
        ends.require(ends.size() == WORKERS, "it must hold an entry for each of 6 workers")?;
        let totals = ends.constants()?.counts();
        ends.require(
            totals.clone().is_sorted() && totals.last() == Some(rows),
            format_args!("it must be a running total that ends at the {rows} rows of `workList`"),
        )?;
        work_list.require(
            work_list.row_sizes()?.all(|size| size % 3 == 0),
            "each row must hold triples",
        )?;
        let bases = vertex.field(self.offset_bases)?;
        bases.require(
            bases.size() == 2 * rows,
            format_args!("it must hold a pair for each of the {rows} rows of `workList`"),
        )
    }
}

fn model(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let element: ElementType = arguments.parse("FPType")?;
    let fields = [
        &format!("Output<Vector<{element}, ONE_PTR, 8>> out"),
        &format!("partial Input<Vector<{element}, ONE_PTR, 8>> in"),
        "Input<Vector<unsigned short, ONE_PTR, 4>> startPos",
        "Input<Vector<unsigned short, ONE_PTR, 4>> offsetBase",
        "Input<VectorList<unsigned short, COMPACT_DELTAN>> workList",
        "unsigned short initInfo",
        "unsigned short numChanGroupsM1",
        "unsigned short chansPerGroupDM1",
        "unsigned inStrideD",
        "unsigned outStrideD",
        "unsigned inSliceSize",
        "unsigned outSliceSize",
    ];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Multi, fields)?;
    let [out, start_positions, offset_bases, work_list] =
        codelet.field_ids(["out", "startPos", "offsetBase", "workList"])?;
    let [outputs, groups_less_one, vectors_less_one] =
        codelet.field_ids(["initInfo", "numChanGroupsM1", "chansPerGroupDM1"])?;
    let pooling = MaxPooling {
        out,
        start_positions,
        offset_bases,
        work_list,
        outputs,
        groups_less_one,
        vectors_less_one,
    };
    reference::model(
        codelet.with_check(move |vertex| pooling.check(vertex)),
        pooling,
        space(element),
    )
}

/// Square windows that do not overlap, with the rows of the output shared among the workers.
fn space(element: ElementType) -> Space {
    let parameters = [
        Parameter::new("height", 1..=48).with_examples([1, 2, 7, 14]),
        Parameter::new("width", 1..=48).with_examples([1, 2, 7, 14]),
        Parameter::new("window", 1..=5).with_default(2).with_examples([1, 2, 3, 2]),
        Parameter::new("groups", 1..=256).with_default(1).with_examples([1, 1, 2, 4]),
        Parameter::new("vectors", 1..=16).with_default(1).with_examples([1, 1, 1, 2]),
    ];
    Space::new(parameters, move |point, draft| {
        let [height, width, window, groups, vectors] =
            ["height", "width", "window", "groups", "vectors"].map(|name| point.get(name));
        let up_to = |end: Count| (0..).take_while(move |&index| end > index);
        let (outputs, area) = (height * width, window * window);
        let channels = vectors * reference::lanes(element);
        let ends = split(height, WORKERS).scan(Count::ZERO, |end, rows| {
            *end += rows;
            Some(*end)
        });
        let runs = move |_| {
            up_to(area).flat_map(move |at| {
                [Count::ZERO, at / window * width * window + at % window, width - 1]
            })
        };
        draft
            .size("out", groups * outputs * channels)
            .size("in", groups * outputs * channels * area)
            .values("startPos", ends)
            .values("offsetBase", up_to(height).flat_map(|row| [row * width, row * width * area]))
            .row_values("workList", up_to(height).map(runs))
            .value("initInfo", outputs)
            .value("numChanGroupsM1", groups - 1)
            .value("chansPerGroupDM1", vectors - 1)
            .value("inStrideD", window * vectors)
            .value("outStrideD", vectors)
            .value("inSliceSize", outputs * channels * area)
            .value("outSliceSize", outputs * channels)
    })
}
