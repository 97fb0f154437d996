//! Functions of each element, which run where their operands lie.

use vertexcost::ElementType::{self, Float, Half, Int};
use vertexcost::Result;
use vertexcost::network::{Context, Function, Layer, Plan, Tensor};

use super::phases::{Phase, Phases, Vertices, finest, float_type};

/// PopLibs does not spread a tensor thinner than this.
const LEAST_TILE_BYTES: u64 = 128;
const LONGEST_VECTOR: u64 = 65_535;

/// The tiles that hold `elements`, and the elements on each.
pub(super) fn spread(elements: u64, of: ElementType, context: &Context) -> Result<(u64, u64)> {
    let worth_it = (elements * of.bytes()).div_ceil(LEAST_TILE_BYTES).max(1);
    Ok(finest(elements, context.target().tile_machine()?.tiles().min(worth_it)))
}

/// One vertex over `elements` on each of `tiles`. In `template`, `$` stands for the type.
pub(super) fn sweep(
    name: &'static str,
    template: &str,
    of: ElementType,
    (tiles, elements): (u64, u64),
    context: &Context,
) -> Result<Phase> {
    let codelet = template.replace('$', &of.to_string());
    let vertices = Vertices::new(context, &codelet, &[("n", elements, LONGEST_VECTOR)])?;
    Ok(Phase::new(name, tiles).running(vertices))
}

/// Adds a vector along the channels, of which each tile fetches its own.
pub(super) fn bias(output: &Tensor, channels: u64, context: &Context) -> Result<Phase> {
    along_channels("bias", "ADD", output.elements(), channels, output.element_type(), context)
}

pub(super) fn along_channels(
    name: &'static str,
    op: &str,
    elements: u64,
    channels: u64,
    of: ElementType,
    context: &Context,
) -> Result<Phase> {
    let (tiles, elements) = spread(elements, float_type(of)?, context)?;
    let columns = channels.clamp(1, 16);
    let sizes = [("rows", elements.div_ceil(columns), 4095), ("columns", columns, 16)];
    let vertices =
        Vertices::new(context, &format!("BroadcastVectorInner1DInPlace<{op},{of}>"), &sizes)?;
    Ok(Phase::new(name, tiles).receiving(columns * of.bytes()).running(vertices))
}

/// The vertices that compute a function, one after another.
fn recipe(function: Function, has_scalar_operand: bool) -> Option<&'static [&'static str]> {
    Some(match (function, has_scalar_operand) {
        (Function::Add | Function::Subtract, true) => &["BroadcastScalar1D<ADD,$>"],
        (Function::Multiply | Function::Divide, true) => &["BroadcastScalar1D<MULTIPLY,$>"],
        (Function::Add | Function::Subtract, _) => &["BinaryOp1D<ADD,$>"],
        (Function::Multiply, _) => &["BinaryOp1D<MULTIPLY,$>"],
        (Function::Divide, _) => &["BinaryOp1D<DIVIDE,$>"],
        (Function::Power, _) => &["BinaryOp1D<POWER,$>"],
        (Function::Maximum, _) => &["BinaryOp1D<MAXIMUM,$>"],
        (Function::Compare | Function::Logic, _) => &["BinaryOp1D<LESS_THAN,$>"],
        (Function::Select | Function::Clamp, _) => &["BinaryOp1D<MAXIMUM,$>"; 2],
        (Function::Negate, _) => &["UnaryOp1D<NEGATE,$>"],
        (Function::Round, _) => &["UnaryOp1D<ROUND,$>"],
        (Function::Fill, _) => &["BroadcastScalar1D<ADD,$>"],
        (Function::Quantize, _) => {
            &["BroadcastScalar1D<MULTIPLY,$>", "UnaryOp1D<ROUND,$>", "Cast1D<$,char>"]
        }
        (Function::Sqrt, _) => &["UnaryOp1D<SQRT,$>"],
        (Function::Exp, _) => &["UnaryOp1D<EXPONENT,$>"],
        (Function::Log, _) => &["UnaryOp1D<LOGARITHM,$>"],
        (Function::Sin, _) => &["UnaryOp1D<SIN,$>"],
        (Function::Erf, _) => &["UnaryOp1D<ERF,$>"],
        (Function::Relu, _) => &["UnaryOp1DInPlace<RELU,$>"],
        (Function::Sigmoid, _) => &["UnaryOp1DInPlace<SIGMOID,$>"],
        (Function::Tanh, _) => &["UnaryOp1DInPlace<TANH,$>"],
        (Function::Gelu, _) => &["NonLinearity1DInPlace<$,GELU>"],
        (Function::Silu, _) => &["NonLinearity1DInPlace<$,SWISH>"],
        (Function::HardSwish, _) => &[
            "BroadcastScalar1D<ADD,$>",
            "BinaryOp1D<MAXIMUM,$>",
            "BinaryOp1D<MINIMUM,$>",
            "BinaryOp1D<MULTIPLY,$>",
        ],
        (Function::Rotary, _) => {
            &["BinaryOp1D<MULTIPLY,$>", "BinaryOp1D<MULTIPLY,$>", "BinaryOp1D<ADD,$>"]
        }
        _ => return None,
    })
}

/// Poplar runs the indices and masks of a network as 32-bit integers.
pub(super) fn machine_type(element: ElementType) -> Result<ElementType> {
    if element.is_float() { float_type(element) } else { Ok(Int) }
}

pub(super) fn lower(function: Function, layer: &Layer, context: &Context) -> Result<Plan> {
    let (of, elements) = (machine_type(layer.element_type())?, layer.output().elements());
    let (share, mut phases) = (spread(elements, of, context)?, Phases::default());
    let smallest = layer.inputs().iter().map(Tensor::elements).min().unwrap_or(elements);
    match function {
        Function::Cast => {
            let from = machine_type(layer.inputs()[0].element_type())?;
            let template = format!("Cast1D<{from},$>");
            phases.push(sweep(
                "cast",
                &template,
                machine_type(layer.output().element_type())?,
                share,
                context,
            )?);
        }
        Function::ScaleShift => {
            phases.push(along_channels("scale", "MULTIPLY", elements, smallest, of, context)?);
            phases.push(along_channels("shift", "ADD", elements, smallest, of, context)?);
        }
        _ => {
            // An operand that is stretched reaches each tile by exchange.
            let mut fetched = if (2..elements).contains(&smallest) {
                smallest.min(share.1) * of.bytes()
            } else {
                0
            };
            for template in recipe(function, smallest == 1).ok_or_else(|| layer.refusal())? {
                // Integers lack some functions, which then take what those of floats do.
                let phase = sweep(function.name(), template, of, share, context);
                let phase = phase.or_else(|_| {
                    sweep(
                        function.name(),
                        template,
                        if of == Half { of } else { Float },
                        share,
                        context,
                    )
                });
                phases.push(phase?.receiving(std::mem::take(&mut fetched)));
            }
        }
    }
    Ok(phases
        .plan(context)?
        .with_description(format!("{} elements on each of {} tiles", share.1, share.0)))
}
