//! `Reduce` over jagged regions: each row of `out` combines the next few rows of `partials`.

use std::iter::repeat_n;

use vertexcost::{
    Codelet, Cost, CostModel, Count, Estimator, FieldId, Kind, Parameter, Result, Space, Target,
    TemplateArguments, Vertex,
};

use super::operation::{Combiner, Reduction};
use crate::ipu::agreement::{require_row_sizes, require_size};
use crate::ipu::reference;

#[derive(Clone, Copy)]
struct Regions {
    out: FieldId,
    row_counts: FieldId,
    partials: FieldId,
    reduction: Reduction,
}

impl Estimator for Regions {
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        let cost = reference::start(target)?;
        match self.reduction.combiner {
            Combiner::Sum | Combiner::Vector => self.in_blocks(vertex, cost),
            Combiner::LogAdd | Combiner::Logical => self.by_element(vertex, cost),
        }
    }
}

impl Regions {
    /// An output row is covered by full blocks, then a piece for each power of two that is left.
    #[inline]
    fn in_blocks(&self, vertex: &Vertex, cost: Cost) -> Result<Cost> {
        let Self { reduction, .. } = self;
        let (out, partials) = (vertex.field(self.out)?, vertex.field(self.partials)?);
        let (block_setup, piece_setup, block_combine) = match reduction.combiner {
            Combiner::Sum => (7, 5, if reduction.partials.is_float() { 9 } else { 8 }),
            _ => (4, 2, 6),
        };
        let (block, lanes) = (reduction.block(), reference::lanes(reduction.output));

        let [mut setup, mut fetch, mut combine, mut stored, mut values] = [Count::ZERO; 5];
        let mut partial_rows = partials.row_sizes()?;
        let row_counts = vertex.field(self.row_counts)?.constants()?.iter::<u16>();
        for (width, rows) in out.row_sizes()?.zip(row_counts) {
            let rows = rows?;
            let depth = partial_rows.by_ref().take(rows.into()).sum::<Count>() / width;
            let (blocks, left_over) = width.div_rem(block);
            let pieces = left_over.count_ones();
            setup += blocks * block_setup + pieces * piece_setup;
            fetch += 10 * (blocks + pieces) * rows;
            combine += depth * (blocks * block_combine + 6 * pieces);
            // A block or piece stores one vector at most.
            let (wide_pieces, narrow_elements) = left_over.div_rem(lanes);
            stored +=
                blocks * block.min(lanes) + wide_pieces.count_ones() * lanes + narrow_elements;
            values += width * rows;
        }
        Ok(cost
            .term("setup", 33)
            .term("row setup", (24 + 2 * u64::from(block.ilog2())) * out.size() + setup)
            .term("fetch partials", fetch)
            .term("combine", combine)
            .term("store", stored * if reduction.is_update { 3 } else { 2 })
            .flops(reduction.flops(values, out.element_count()))
            .caveat_if(
                reduction.step_flops > 0 && values != partials.element_count(),
                "known fault in the reference model: the FLOPs count rows of partials, not depth",
            ))
    }

    #[inline]
    fn by_element(&self, vertex: &Vertex, cost: Cost) -> Result<Cost> {
        let Self { reduction, .. } = self;
        let (out, partials) = (vertex.field(self.out)?, vertex.field(self.partials)?);
        let each = match reduction.combiner {
            Combiner::LogAdd => 36 + u64::from(reduction.partials != reduction.output),
            _ => 25,
        };
        let values = partials.element_count();
        let flops = reduction.flops(values, partials.size());
        Ok(cost
            .term("setup", 31)
            .term("row setup", 8 * out.size())
            .term("fetch partials", 22 * partials.size())
            .term("combine", each * values)
            .flops(flops)
            .caveat_if(
                flops != reduction.flops(values, out.element_count()),
                "known fault in the reference model: the FLOPs take each row of partials to be \
                 reduced by itself",
            ))
    }

    fn check(&self, vertex: &Vertex, has_scalar_outputs: bool) -> Result<()> {
        let (out, partials) = (vertex.field(self.out)?, vertex.field(self.partials)?);
        if has_scalar_outputs {
            require_row_sizes(out, Count::new(1), "the outputs of this vertex are scalars")?;
        }
        let row_counts = vertex.field(self.row_counts)?;
        require_size(row_counts, out.size(), "one for each row of `out`")?;
        let counts = row_counts.constants()?;
        require_size(partials, counts.counts().sum(), "the sum of `numPartials`")?;

        let mut partial_rows = partials.row_sizes()?.enumerate();
        for (row, (width, rows)) in out.row_sizes()?.zip(counts.iter::<usize>()).enumerate() {
            let rows = rows?;
            out.require(width > 0, format_args!("row {row} is empty"))?;
            row_counts.require(rows > 0, format_args!("entry {row} must be at least 1"))?;
            for (index, length) in partial_rows.by_ref().take(rows) {
                partials.require(
                    length > 0 && length % width == 0,
                    format_args!(
                        "row {index} has {length} elements, but must be a positive multiple of \
                         the {width} in row {row} of `out`"
                    ),
                )?;
            }
        }
        Ok(())
    }
}

pub(super) fn model(
    arguments: &TemplateArguments<'_>,
    has_scalar_outputs: bool,
) -> Result<CostModel> {
    let reduction = Reduction::parse(arguments)?;
    let (direction, alignment) = (reduction.direction(), if has_scalar_outputs { 4 } else { 8 });
    let fields = [
        &format!("{direction}<VectorList<{}, DELTANELEMENTS, {alignment}>> out", reduction.output),
        "Input<Vector<unsigned short, ONE_PTR, 4>> numPartials",
        &format!("Input<VectorList<{}, DELTANELEMENTS, 8>> partials", reduction.partials),
    ];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Worker, fields)?;
    let [out, row_counts, partials] = codelet.field_ids(["out", "numPartials", "partials"])?;
    let regions = Regions { out, row_counts, partials, reduction };
    let codelet = codelet.with_check(move |vertex| regions.check(vertex, has_scalar_outputs));
    reference::model(codelet, regions, space(has_scalar_outputs))
}

/// Each output row takes `sources` rows of partials, each `depth` times its own length. The
/// ranges keep both the rows and their lengths within what a list can hold.
fn space(has_scalar_outputs: bool) -> Space {
    let (outputs, deepest) = match has_scalar_outputs {
        true => {
            (Parameter::new("outputs", 1..=255).with_examples([1, 3]), reference::longest_row(8))
        }
        false => {
            let rows = Parameter::rows("rows", 1..=255, 1..=511);
            (rows.with_examples([vec![64], vec![1, 7, 250]]), 32)
        }
    };
    let parameters = [
        outputs,
        Parameter::new("sources", 1..=256).with_examples([4, 2]),
        Parameter::new("depth", 1..=deepest).with_default(1).with_examples([1, 3]),
    ];
    Space::new(parameters, move |point, draft| {
        let (sources, depth) = (point.get("sources"), point.get("depth"));
        let times = |count: Count| count.get().unwrap_or_default() as usize;
        if has_scalar_outputs {
            let outputs = point.get("outputs");
            return draft
                .equal_rows("out", outputs, 1)
                .values("numPartials", repeat_n(sources, times(outputs)))
                .equal_rows("partials", outputs * sources, depth);
        }
        let widths = point.rows("rows");
        draft
            .row_sizes("out", widths.clone())
            .values("numPartials", widths.clone().map(|_| sources))
            .row_sizes("partials", widths.flat_map(|width| repeat_n(width * depth, times(sources))))
    })
}
