//! Rules for element-wise operators.

use super::call::{OnnxNode, Outputs, ensure};
use super::proto::element_type;
use super::proto::unsupported;
use crate::base::error::Result;
use crate::network::Operation::{self, Elementwise};
use crate::network::{Function, Reduction, Rows, Tensor, broadcast};
use crate::target::ElementType;

pub(super) fn map(node: &mut OnnxNode<'_>, mut function: Function) -> Outputs {
    let (inputs, operator) = (node.given(), &*node.node.op_type);
    let of = match function {
        Function::Compare => ElementType::Bool,
        _ => node.input(usize::from(function == Function::Select))?.element_type(),
    };
    let mut shape = node.shaped(0)?.1;
    // Before version 7 a second operand could line up with any axis of the first.
    if !node.flag("broadcast") {
        shape = inputs.iter().try_fold(shape, |all, &it| broadcast(&all, node.flow.shape(it)))?;
    }
    if function == Function::Power && matches!(node.constant(1), Ok([2.0 | 3.0])) {
        function = Function::Multiply;
    }
    let output = node.typed_layer(Elementwise(function), &inputs, of, &shape)?;
    let is_truncated = node.flag("fmod");
    node.flow.tabulate(output, |flow, index| {
        let operands = inputs.iter().map(|&it| flow.at(it, index)).collect::<Option<Vec<_>>>()?;
        held(evaluate(operator, &operands, is_truncated)?, of)
    });
    Ok(vec![output])
}

fn evaluate(operator: &str, operands: &[f64], is_truncated: bool) -> Option<f64> {
    Some(match (operator, operands) {
        ("Add" | "Sum", _) => operands.iter().sum(),
        ("Mul", _) => operands.iter().product(),
        ("Max", _) => operands.iter().copied().reduce(f64::max)?,
        ("Min", _) => operands.iter().copied().reduce(f64::min)?,
        ("Sub", [a, b]) => a - b,
        ("Div", [a, b]) => a / b,
        ("Mod", [a, b]) if is_truncated => a % b,
        ("Mod", [a, b]) => a - b * (a / b).floor(),
        ("Pow", &[a, b]) => libm::pow(a, b),
        ("Equal", [a, b]) => (a == b).into(),
        ("Less", [a, b]) => (a < b).into(),
        ("LessOrEqual", [a, b]) => (a <= b).into(),
        ("Greater", [a, b]) => (a > b).into(),
        ("GreaterOrEqual", [a, b]) => (a >= b).into(),
        ("And", [a, b]) => a * b,
        ("Or", &[a, b]) => a.max(b),
        ("Not", [a]) => 1.0 - a,
        ("Where", &[0.0, _, otherwise]) => otherwise,
        ("Where", &[_, then, _]) => then,
        ("Clip", &[a, least, most]) => a.max(least).min(most),
        ("Neg", [a]) => -a,
        ("Abs", [a]) => a.abs(),
        ("Floor", [a]) => a.floor(),
        ("Ceil", [a]) => a.ceil(),
        ("Round", [a]) => a.round_ties_even(),
        ("Sqrt", [a]) => a.sqrt(),
        ("Reciprocal", [a]) => 1.0 / a,
        _ => return None,
    })
}

/// A number as one of the types that shapes are computed in holds it.
fn held(number: f64, of: ElementType) -> Option<f64> {
    match of {
        ElementType::Bool => Some((number != 0.0).into()),
        ElementType::Float => Some((number as f32).into()),
        ElementType::Double => Some(number),
        ElementType::Int | ElementType::LongLong => number.is_finite().then(|| number.trunc()),
        _ => None,
    }
}

pub(super) fn cast(node: &mut OnnxNode<'_>) -> Outputs {
    let (input, shape) = node.shaped(0)?;
    let to = match node.int("to") {
        Some(code) => element_type(code)?,
        None => node.input(1)?.element_type(),
    };
    if to == node.type_of(input) {
        return Ok(vec![input]);
    }
    let output = node.typed_layer(Elementwise(Function::Cast), &[input], to, &shape)?;
    node.flow.tabulate(output, |flow, index| held(flow.at(input, index)?, to));
    Ok(vec![output])
}

/// A function of every input, whose result has the shape of the first.
fn like_first(node: &mut OnnxNode<'_>, function: Function, of: Option<ElementType>) -> Outputs {
    let (input, shape) = node.shaped(0)?;
    let of = of.unwrap_or(node.type_of(input));
    Ok(vec![node.typed_layer(Elementwise(function), &node.given(), of, &shape)?])
}

pub(super) fn batch_normalization(node: &mut OnnxNode<'_>) -> Outputs {
    if node.flag("training_mode") {
        return Err(unsupported("batch normalization in training"));
    }
    let (image, scale) = (node.input(0)?, node.input(1)?);
    let agrees =
        image.shape().get(1).is_none_or(|channels| scale.shape().first() == Some(channels));
    ensure(agrees, || format!("the scale {scale} does not suit the channels of {image}"))?;
    like_first(node, Function::ScaleShift, None)
}

pub(super) fn rotary(node: &mut OnnxNode<'_>) -> Outputs {
    like_first(node, Function::Rotary, None)
}

pub(super) fn triangle(node: &mut OnnxNode<'_>) -> Outputs {
    like_first(node, Function::Select, None)
}

fn stated_type(node: &OnnxNode<'_>) -> Result<Option<ElementType>> {
    node.int("output_dtype").filter(|&code| code != 0).map(element_type).transpose()
}

pub(super) fn quantize(node: &mut OnnxNode<'_>) -> Outputs {
    let of = stated_type(node)?.or(node.optional(2).map(|zero| node.type_of(zero)));
    like_first(node, Function::Quantize, of.or(Some(ElementType::UnsignedChar)))
}

pub(super) fn dequantize(node: &mut OnnxNode<'_>) -> Outputs {
    let (input, of) = (node.value(0)?, stated_type(node)?.unwrap_or(node.input(1)?.element_type()));
    let outputs = like_first(node, Function::Quantize, Some(of))?;
    let weight = node.flow.values[input].stored_as.unwrap_or(input);
    if node.flow.values[outputs[0]].is_constant {
        node.flow.values[outputs[0]].stored_as = Some(weight);
    }
    node.caveat("what follows a DequantizeLinear is costed in floating point, though a runtime may keep it in integers");
    Ok(outputs)
}

/// One pass finds the range, and another scales to it.
pub(super) fn quantize_dynamically(node: &mut OnnxNode<'_>) -> Outputs {
    let (input, shape) = node.shaped(0)?;
    let rows = Rows::along(&shape, &(0..shape.len()).collect::<Vec<_>>())?;
    let range =
        vec![Tensor::new(node.type_of(input), [])?, Tensor::new(ElementType::UnsignedChar, [])?];
    let range = node.layer_with(Operation::Reduce(Reduction::Max, rows), &[input], range);
    let (scaling, inputs) = (Elementwise(Function::Quantize), [input, range[0], range[1]]);
    Ok(vec![
        node.typed_layer(scaling, &inputs, ElementType::UnsignedChar, &shape)?,
        range[0],
        range[1],
    ])
}
