//! Pooling, which cuts the batch, the channels and the output, and never the window.

use vertexcost::Result;
use vertexcost::network::{Context, Layer, Pass, Plan, Pool, Reduction, Rows};

use super::phases::{Phase, Phases, Vertices, WHOLE, cuts, finest, float_type};
use super::rows;

/// The splits with the least work that get an estimate.
const SHORT_LIST: usize = 12;

#[derive(Clone, Copy)]
struct Part {
    tiles: u64,
    batch: u64,
    vectors: u64,
    outputs: [u64; 2],
}

pub(super) fn lower(pool: &Pool, layer: &Layer, context: &Context) -> Result<Plan> {
    let (window, is_forward) = (pool.window(), pool.pass() == Pass::Forward);
    if is_forward && pool.output().iter().all(|&extent| extent == 1) {
        let shape = [pool.batch(), window.elements().get()?, pool.channels()];
        return rows::lower_reduction(pool.reduction(), Rows::along(&shape, &[1])?, layer, context);
    }
    // Dimensions beyond two join the height.
    let fold = |all: &[u64]| {
        all.split_last().map_or([1, 1], |(&last, rest)| [rest.iter().product(), last])
    };
    let ([height, width], kernel, stride) =
        (fold(pool.output()), fold(window.kernel()), fold(window.stride()));
    let (of, tiles) = (float_type(layer.element_type())?, context.target().tile_machine()?.tiles());
    let lanes = 8 / of.bytes();
    let inputs = |part: &Part| {
        (0..2).map(|at| (part.outputs[at] - 1) * stride[at] + kernel[at]).product::<u64>()
    };

    let mut parts = Vec::new();
    for (images, batch) in cuts(pool.batch(), tiles) {
        for (groups, vectors) in cuts(pool.channels().div_ceil(lanes), tiles / images) {
            for (rows, height) in cuts(height, tiles / images / groups) {
                let (columns, width) = finest(width, tiles / images / groups / rows);
                parts.push(Part {
                    tiles: images * groups * rows * columns,
                    batch,
                    vectors,
                    outputs: [height, width],
                });
            }
        }
    }
    parts.sort_by_key(|part| {
        let windows = part.outputs[0].max(6) * (8 + part.outputs[1]) * kernel[0] * kernel[1];
        part.batch * part.vectors * (2 * inputs(part) + 3 * windows)
    });

    let family = match (pool.reduction(), is_forward) {
        (Reduction::Max, true) => "MaxPooling",
        (Reduction::Max, false) => "MaxPoolingGrad",
        _ => "SumPooling",
    };
    let costed = parts.iter().take(SHORT_LIST).map(|part| {
        let channels = part.batch * part.vectors * lanes;
        let (read, written) =
            (channels * inputs(part), channels * part.outputs[0] * part.outputs[1]);
        // One vector in each group keeps clear of a fault in the estimator's clearing.
        let mut sizes = vec![
            ("batch", part.batch, 1),
            ("height", part.outputs[0], 48),
            ("width", part.outputs[1], 48),
            ("window", kernel[0], 64),
            ("window_width", kernel[1], 256),
            ("stride", stride[1].min(32), WHOLE),
            ("groups", part.vectors, 256),
        ];
        sizes.extend((family == "SumPooling").then_some(("backward", (!is_forward).into(), WHOLE)));
        let vertices = Vertices::new(context, &format!("popnn::{family}<{of}>"), &sizes)?;
        // The gradient of a maximum reads the forward pass's input and output too.
        let operands = match family {
            "MaxPoolingGrad" => vec![read, written, written],
            _ => vec![if is_forward { read } else { written }],
        };
        let mut phases = Phases::default();
        for &elements in &operands {
            // Activations lie in groups of channels already. A gradient's must be matched to them.
            phases.push(match is_forward {
                true => Phase::new("gather", part.tiles).receiving(elements * of.bytes()),
                false => Phase::rearranging("gather", part.tiles, elements, of),
            });
        }
        phases.push(Phase::new("pool", part.tiles).running(vertices));
        Ok((phases.cycles(context)?, phases, *part, 2 * operands.iter().sum::<u64>() * of.bytes()))
    });
    let best =
        costed.min_by_key(|it: &Result<(u64, _, _, _)>| it.as_ref().map_or(u64::MAX, |it| it.0));
    let (_, phases, Part { tiles, outputs: [height, width], vectors, .. }, bytes) =
        best.ok_or_else(|| layer.refusal())??;
    let description = format!(
        "{height} x {width} outputs of {} channels on each of {tiles} tiles",
        vectors * lanes
    );
    let plan = phases.plan(context)?.leaves(format!("{} in {description}", layer.output()));
    Ok(plan.with_description(description).with_temporaries(bytes * tiles, bytes))
}
