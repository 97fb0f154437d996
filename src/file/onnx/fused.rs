//! Rules for operators that are several layers in one: attention, and ONNX Runtime's.

use super::call::{OnnxNode, Outputs, ensure};
use super::proto::unsupported;
use super::values::{Value, sizes};
use crate::base::error::{Error, Result};
use crate::network::Operation::{self, Copy, Elementwise};
use crate::network::{Attention, Function, MatMul, Movement, Normalization, Rows, Tensor};
use crate::target::ElementType;

/// `[batch, positions, heads x size]` as `[batch, heads, positions, size]`.
fn split_heads(node: &mut OnnxNode<'_>, input: Value, heads: Result<u64>) -> Result<Value> {
    let shape = node.flow.shape(input).to_vec();
    let [batch, positions, width] = shape[..] else { return Ok(input) };
    let heads = heads?;
    let apart = node.view(input, &[batch, positions, heads, width / heads])?;
    node.layer(swap_heads(), &[apart], &[batch, heads, positions, width / heads])
}

fn swap_heads() -> Operation {
    Copy(Movement::Transpose(vec![0, 2, 1, 3]))
}

/// Returns the result, and the keys and values with their past.
fn attend(
    node: &mut OnnxNode<'_>,
    inputs: [Value; 3],
    heads: [&str; 2],
    past: [Option<Value>; 2],
    mask: Option<Value>,
    is_causal: bool,
) -> Outputs {
    let mut operands = vec![split_heads(node, inputs[0], node.positive(heads[0]))?];
    for (input, past) in inputs[1..].iter().zip(past) {
        let mut all = split_heads(node, *input, node.positive(heads[1]))?;
        if let Some(past) = past {
            let shape = match (node.flow.shape(past), node.flow.shape(all)) {
                (&[b, h, old, d], &[batch, heads, new, size])
                    if [b, h, d] == [batch, heads, size] =>
                {
                    [b, h, old + new, d]
                }
                (past, new) => {
                    return Err(Error::invalid(format!("the past {past:?} does not suit {new:?}")));
                }
            };
            all = node.layer(Copy(Movement::Concat), &[past, all], &shape)?;
        }
        operands.push(all);
    }
    let [queries, keys, values] = [0, 1, 2].map(|index| node.flow.shape(operands[index]));
    let it = Attention::new(queries, keys, values)?.with_causal(is_causal);
    operands.extend(mask);
    let mut output = node.layer(
        Operation::Attention(it),
        &operands,
        &[it.batch, it.heads, it.queries, it.value_size],
    )?;
    if node.flow.shape(inputs[0]).len() == 3 {
        let merged =
            node.layer(swap_heads(), &[output], &[it.batch, it.queries, it.heads, it.value_size])?;
        output = node.view(merged, &[it.batch, it.queries, it.heads * it.value_size])?;
    }
    Ok(vec![output, operands[1], operands[2]])
}

/// Cuts the last dimension into queries, keys and values.
fn unpack(node: &mut OnnxNode<'_>, packed: Value, widths: &[u64]) -> Result<[Value; 3]> {
    let shape = node.flow.shape(packed).to_vec();
    let adds_up = shape.len() == 3
        && widths.len() == 3
        && widths.iter().fold(0, |all, &n| n.saturating_add(all)) == shape[2];
    ensure(adds_up, || format!("{shape:?} does not hold queries, keys and values"))?;
    let part = |&width: &u64| Tensor::new(node.type_of(packed), [shape[0], shape[1], width]);
    let tensors = widths.iter().map(part).collect::<Result<_>>()?;
    let parts = node.layer_with(Copy(Movement::Slice), &[packed], tensors);
    Ok([parts[0], parts[1], parts[2]])
}

pub(super) fn attention(node: &mut OnnxNode<'_>) -> Outputs {
    let (heads, past, mask, is_causal) = match &*node.node.op_type {
        "Attention" => {
            (["q_num_heads", "kv_num_heads"], 4, node.optional(3), node.flag("is_causal"))
        }
        "MultiHeadAttention" => (
            ["num_heads"; 2],
            6,
            node.optional(5).or(node.optional(4)),
            node.flag("unidirectional"),
        ),
        _ => (["num_heads", "kv_num_heads"], 3, None, true),
    };
    if node.int("local_window_size").is_some_and(|window| window > 0) {
        node.caveat("attention over a window is costed as if it saw every earlier key");
    }
    let (first, shape) = node.shaped(0)?;
    let mut inputs = match node.optional(1) {
        Some(keys) => [first, keys, node.value(2)?],
        None => {
            let (heads, shared) = (node.positive(heads[0])?, node.positive(heads[1])?);
            let size = shape.last().unwrap_or(&0) / (heads + 2 * shared);
            unpack(node, first, &[heads * size, shared * size, shared * size])?
        }
    };
    let bias = node.optional(3).filter(|_| node.node.op_type == "MultiHeadAttention");
    let (function, changed) = if bias.is_some() {
        (Function::Add, 3)
    } else {
        (Function::Rotary, 2 * usize::from(node.flag("do_rotary")))
    };
    for input in &mut inputs[..changed] {
        let (operands, shape) =
            ([*input].into_iter().chain(bias), node.flow.shape(*input).to_vec());
        *input = node.layer(Elementwise(function), &operands.collect::<Vec<_>>(), &shape)?;
    }
    attend(node, inputs, heads, [node.optional(past), node.optional(past + 1)], mask, is_causal)
}

/// ONNX Runtime's `Attention`, which starts with the product that makes its three operands.
pub(super) fn projected_attention(node: &mut OnnxNode<'_>) -> Outputs {
    if node.optional(4).is_some() {
        return Err(unsupported("this operator with a past"));
    }
    let ((input, left), (weights, right)) = (node.shaped(0)?, node.shaped(1)?);
    let (product, shape) = MatMul::of(&left, &right)?;
    let operands: Vec<_> = [input, weights].into_iter().chain(node.optional(2)).collect();
    let packed = node.layer(Operation::MatMul(product), &operands, &shape)?;
    let widths = node.ints("qkv_hidden_sizes").map_or(Ok(vec![product.n() / 3; 3]), sizes)?;
    let (inputs, mask) = (unpack(node, packed, &widths)?, node.optional(5).or(node.optional(3)));
    Ok(attend(node, inputs, ["num_heads"; 2], [None; 2], mask, node.flag("unidirectional"))?[..1]
        .into())
}

pub(super) fn matmul_of_narrow_weights(node: &mut OnnxNode<'_>) -> Outputs {
    let ((input, left), stored) = (node.shaped(0)?, node.value(1)?);
    let right = [node.positive("K")?, node.positive("N")?];
    let of = ElementType::custom("quantised", node.positive("bits").unwrap_or(4) as u32)?;
    let weights = node.typed_layer(Operation::View, &[stored], of, &right)?;
    let (product, shape) = MatMul::of(&left, &right)?;
    let inputs: Vec<_> = [input, weights].into_iter().chain(node.optional(5)).collect();
    Ok(vec![node.layer(Operation::MatMul(product), &inputs, &shape)?])
}

/// Adds `terms`, and normalizes the last dimension. Returns the result and the sum.
fn normalize_sum(
    node: &mut OnnxNode<'_>,
    by: Normalization,
    terms: &[Value],
    weights: &[Value],
) -> Result<[Value; 2]> {
    let shape = node.flow.shape(terms[0]).to_vec();
    let sum = node.layer(Elementwise(Function::Add), terms, &shape)?;
    let rows = Rows::along(&shape, &[shape.len().saturating_sub(1)])?;
    Ok([node.layer(Operation::Normalize(by, rows), &[&[sum], weights].concat(), &shape)?, sum])
}

pub(super) fn skip_normalization(node: &mut OnnxNode<'_>) -> Outputs {
    let is_simplified = node.node.op_type.contains("Simplified");
    let (by, shift, bias) = match is_simplified {
        true => (Normalization::Rms, None, node.optional(3)),
        false => (Normalization::Layer, node.optional(3), node.optional(4)),
    };
    let terms: Vec<_> = [node.value(0)?, node.value(1)?].into_iter().chain(bias).collect();
    let weights: Vec<_> = [node.value(2)?].into_iter().chain(shift).collect();
    let [output, sum] = normalize_sum(node, by, &terms, &weights)?;
    let mut shape = node.flow.shape(sum).to_vec();
    shape.iter_mut().rev().take(1).for_each(|size| *size = 1);
    let statistic = node.known(ElementType::Float, &shape, |_| None)?[0];
    Ok(vec![output, statistic, statistic, sum])
}

pub(super) fn embed_normalization(node: &mut OnnxNode<'_>) -> Outputs {
    let ((ids, mut shape), width) = (node.shaped(0)?, node.input(5)?.elements());
    shape.push(width);
    let mut terms = Vec::new();
    for table in [node.value(2)?, node.value(3)?].into_iter().chain(node.optional(4)) {
        terms.push(node.layer(Copy(Movement::Gather(width)), &[table, ids], &shape)?);
    }
    let weights = [node.value(5)?, node.value(6)?];
    let [output, sum] = normalize_sum(node, Normalization::Layer, &terms, &weights)?;
    Ok(vec![output, node.known(ElementType::Int, &shape[..1], |_| None)?[0], sum])
}
