//! Reductions and normalizations along the rows of a tensor.

use vertexcost::ElementType::{self, Float};
use vertexcost::Result;
use vertexcost::network::{Context, Layer, Normalization, Plan, Reduction, Rows};

use super::elementwise::{along_channels, machine_type, spread, sweep};
use super::phases::{Phase, Phases, Vertices, WHOLE, finest, float_type};

const WORKERS: u64 = 6;
/// The most partial results that one worker combines in a later stage.
const DEEPEST_STAGE: u64 = 256;

/// Worker vertices that each combine `depth` adjacent values into one of `outputs`.
fn along(
    op: &str,
    [from, to]: [ElementType; 2],
    outputs: u64,
    depth: u64,
    context: &Context,
) -> Result<Vertices> {
    // `ContinuousReduce` would take several outputs, but its estimator leaves one out.
    let vertices = match from.is_float() {
        true => Vertices::new(
            context,
            &reduction(op, [from, to], "SCALAR_OUTPUT_SINGLE_INPUT"),
            &[("partials", depth, 65_535)],
        ),
        false => {
            let sizes = [("outputs", 1, WHOLE), ("sources", 1, WHOLE), ("depth", depth, 16_000)];
            Vertices::new(context, &reduction(op, [from, to], "SCALAR_OUTPUT_REGIONS"), &sizes)
        }
    };
    vertices?.times(outputs, context)
}

/// Worker vertices that combine `depth` runs of `outputs` values, a vector at a time.
fn across(
    op: &str,
    types: [ElementType; 2],
    outputs: u64,
    depth: u64,
    context: &Context,
) -> Result<Vertices> {
    let width = outputs.div_ceil(WORKERS).next_multiple_of(8).min(504);
    let sources = depth.div_ceil(32);
    let sizes = [
        ("rows", outputs, width),
        ("sources", sources, 256),
        ("depth", depth.div_ceil(sources), WHOLE),
    ];
    Vertices::new(context, &reduction(op, types, "DEFAULT"), &sizes)
}

fn reduction(op: &str, [from, to]: [ElementType; 2], specialisation: &str) -> String {
    format!("popops::Reduce<{op},{from},{to},false,{specialisation}>")
}

/// Each tile reduces what it holds, and the tiles that share a row then combine their results.
fn reduce(
    by: Reduction,
    rows: Rows,
    of: ElementType,
    phases: &mut Phases,
    context: &Context,
) -> Result<()> {
    let (tiles, each) = spread(rows.count() * rows.length(), of, context)?;
    let (first, later) = match by {
        Reduction::Max => ("ReduceMax", "ReduceMax"),
        Reduction::Norm => ("ReduceSquareAdd", "ReduceAdd"),
        _ => ("ReduceAdd", "ReduceAdd"),
    };
    let partials = if of.is_float() && by != Reduction::Max { Float } else { of };
    let mut depth = each.div_ceil(rows.stride().max(1)).min(rows.length()).max(1);
    let (mut outputs, mut left) = (each.div_ceil(depth), rows.length().div_ceil(depth));
    // Workers without outputs of their own share the depth, and leave more to the next stage.
    if left > 1 && rows.stride() > 1 {
        let helpers = (WORKERS / outputs.div_ceil(8)).clamp(1, depth);
        (outputs, depth, left) = (outputs * helpers, depth.div_ceil(helpers), left * helpers);
    }
    let combine = if rows.stride() > 1 { across } else { along };
    let vertices =
        combine(first, [of, if left > 1 { partials } else { of }], outputs, depth, context)?;
    phases.push(Phase::new("reduce", tiles).running(vertices));
    while left > 1 {
        let (next, depth) = finest(left, left.div_ceil(DEEPEST_STAGE));
        let (tiles, outputs) = finest(rows.count() * next, tiles);
        let types = [partials, if next > 1 { partials } else { of }];
        let combine = if outputs > 4 * WORKERS { across } else { along };
        let phase =
            Phase::new("reduce across tiles", tiles).receiving(outputs * depth * partials.bytes());
        phases.push(phase.running(combine(later, types, outputs, depth, context)?));
        left = next;
    }
    Ok(())
}

pub(super) fn lower_reduction(
    by: Reduction,
    rows: Rows,
    layer: &Layer,
    context: &Context,
) -> Result<Plan> {
    let (of, mut phases) = (machine_type(layer.element_type())?, Phases::default());
    reduce(by, rows, of, &mut phases, context)?;
    let (stages, busiest) = (
        phases.0.len(),
        phases.0.iter().map(|it| (it.0.received * it.0.tiles, it.0.received)).max(),
    );
    let (bytes, tile_bytes) = busiest.unwrap_or_default();
    let plan =
        phases.plan(context)?.with_description(format!("{} rows in {stages} stages", rows.count()));
    Ok(plan
        .with_temporaries(2 * bytes, 2 * tile_bytes)
        .leaves(format!("{} spread evenly", layer.output())))
}

pub(super) fn lower_normalization(
    by: Normalization,
    rows: Rows,
    layer: &Layer,
    context: &Context,
) -> Result<Plan> {
    let (of, elements) = (machine_type(layer.element_type())?, rows.count() * rows.length());
    let (all, mut phases) = (spread(elements, of, context)?, Phases::default());
    let each_row = (all.0, all.1.div_ceil(rows.length().max(1)));
    // Each row's figure goes back to the tiles that hold the row.
    let apply = |name, op: &str| -> Result<Phase> {
        let template = format!("BroadcastScalar1DInPlace<{op},$>");
        let mut phase =
            sweep(name, &template, float_type(of)?, (all.0, all.1.div_ceil(each_row.1)), context)?;
        phase.vertices = phase.vertices.map(|it| it.times(each_row.1, context)).transpose()?;
        Ok(phase.receiving(each_row.1 * of.bytes()))
    };
    match by {
        Normalization::Softmax => {
            reduce(Reduction::Max, rows, of, &mut phases, context)?;
            phases.push(apply("subtract", "SUBTRACT")?);
            phases.push(sweep("exp", "UnaryOp1DInPlace<EXPONENT,$>", of, all, context)?);
            reduce(Reduction::Sum, rows, of, &mut phases, context)?;
            phases.push(sweep("invert", "UnaryOp1D<INVERSE,$>", of, each_row, context)?);
            phases.push(apply("divide", "MULTIPLY")?);
        }
        Normalization::Layer | Normalization::Rms => {
            if by == Normalization::Layer {
                reduce(Reduction::Sum, rows, of, &mut phases, context)?;
                phases.push(apply("centre", "SUBTRACT")?);
            }
            reduce(Reduction::Norm, rows, of, &mut phases, context)?;
            phases.push(sweep("deviation", "UnaryOp1D<RSQRT,$>", of, each_row, context)?);
            phases.push(apply("whiten", "MULTIPLY")?);
            for ((name, op), vector) in
                [("scale", "MULTIPLY"), ("shift", "ADD")].into_iter().zip(&layer.inputs()[1..])
            {
                phases.push(along_channels(name, op, elements, vector.elements(), of, context)?);
            }
        }
        // A sum of the row and itself at each power of two.
        Normalization::Scan => {
            let add =
                sweep("add", "BinaryOp1D<ADD,$>", of, all, context)?.receiving(all.1 * of.bytes());
            phases.0.push((add, rows.length().max(2).next_power_of_two().ilog2().into()));
        }
        _ => return Err(layer.refusal()),
    }
    Ok(phases.plan(context)?.with_description(format!("{} rows on {} tiles", rows.count(), all.0)))
}
