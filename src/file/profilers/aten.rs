//! PyTorch's operators as the operations of a network.

use super::operator::{Argument, Operator, Tensor as Traced};
use crate::network::{
    Attention, Convolution, Function, MatMul, Movement, Normalization, Operation, Pool, Reduction,
    Rows, Tensor, Window, broadcast,
};
use crate::target::ElementType;

/// Each function, how many of its first arguments it reads, and its operators. Any later tensor
/// is an `out`.
#[rustfmt::skip]
const FUNCTIONS: [(Function, usize, &[&str]); 25] = [
    (Function::Add, 2, &["add"]),
    (Function::Subtract, 2, &["sub", "rsub"]),
    (Function::Multiply, 2, &["mul"]),
    (Function::Divide, 2, &["div", "floor_divide", "remainder"]),
    (Function::Divide, 1, &["reciprocal"]),
    (Function::Power, 2, &["pow"]),
    (Function::Maximum, 2, &["maximum", "minimum"]),
    (Function::Compare, 2, &["eq", "ne", "lt", "le", "gt", "ge"]),
    (Function::Logic, 2, &["bitwise_and", "bitwise_or", "bitwise_xor", "logical_and", "logical_or"]),
    (Function::Logic, 1, &["bitwise_not", "logical_not"]),
    (Function::Select, 3, &["where", "masked_fill"]),
    (Function::Select, 2, &["threshold_backward"]),
    (Function::Negate, 1, &["neg", "abs", "sign"]),
    (Function::Round, 1, &["round", "floor", "ceil", "trunc"]),
    (Function::ScaleShift, 3, &["addcmul", "lerp"]),
    (Function::Sqrt, 1, &["sqrt", "rsqrt"]),
    (Function::Exp, 1, &["exp"]),
    (Function::Log, 1, &["log"]),
    (Function::Sin, 1, &["sin", "cos"]),
    (Function::Erf, 1, &["erf"]),
    (Function::Clamp, 1, &["relu", "clamp", "clamp_min", "clamp_max", "hardtanh", "leaky_relu"]),
    (Function::Sigmoid, 1, &["sigmoid"]),
    (Function::Tanh, 1, &["tanh"]),
    (Function::Gelu, 1, &["gelu"]),
    (Function::Silu, 1, &["silu"]),
];

/// An operation, its inputs and its output.
pub(super) type Parts = (Operation, Vec<Tensor>, Tensor);

pub(super) struct Call<'a> {
    pub(super) operator: &'a Operator,
    /// The type of the tensors in a list, which a trace does not record.
    pub(super) listed_type: ElementType,
    /// Whether `float` products ran in TF32.
    pub(super) is_tf32: bool,
}

pub(super) fn element_type(tensor: &Traced) -> Option<ElementType> {
    Some(match tensor.element?.0 {
        "float32" => ElementType::Float,
        "float64" => ElementType::Double,
        "float16" => ElementType::Half,
        "bfloat16" => ElementType::BFloat16,
        "int64" => ElementType::LongLong,
        "int32" => ElementType::Int,
        "int16" => ElementType::Short,
        "int8" => ElementType::SignedChar,
        "uint8" => ElementType::UnsignedChar,
        "bool" => ElementType::Bool,
        name => name.starts_with("float8").then_some(ElementType::Quarter)?,
    })
}

fn like(tensor: &Tensor, shape: impl Into<Vec<u64>>) -> Option<Tensor> {
    Tensor::new(tensor.element_type(), shape).ok()
}

impl Call<'_> {
    /// `None` for an operator that we do not model, or whose arguments were not all recorded.
    pub(super) fn parts(&self) -> Option<Parts> {
        let name = self.operator.name.strip_prefix("aten::")?;
        match name {
            "mm" | "bmm" | "_scaled_mm" | "_int_mm" => self.product(0, None),
            "addmm" | "baddbmm" | "_addmm_activation" => self.product(1, Some(0)),
            "cudnn_convolution" => self.convolution([2, 3, 4], self.whole(5)?),
            "miopen_convolution" | "miopen_depthwise_convolution" => {
                self.convolution([3, 4, 5], self.whole(6)?)
            }
            "_conv_depthwise2d" => self.convolution([5, 4, 6], *self.traced(0)?.shape.get(1)?),
            "_flash_attention_forward" => self.attention(false, 8),
            "_efficient_attention_forward" => self.attention(false, 9),
            "_scaled_dot_product_cudnn_attention" => self.attention(true, 6),
            "_softmax" | "_log_softmax" => self.normalize(Normalization::Softmax, &self.axes(1)?),
            "cumsum" => self.normalize(Normalization::Scan, &self.axes(1)?),
            "native_layer_norm" => self.normalize(Normalization::Layer, &self.last_axes()?),
            "_fused_rms_norm" => self.normalize(Normalization::Rms, &self.last_axes()?),
            "sum" | "mean" | "all" | "any" => self.reduce(Reduction::Sum),
            "amax" | "amin" | "argmax" | "argmin" | "max" | "min" => self.reduce(Reduction::Max),
            "max_pool2d_with_indices" => self.pool(Reduction::Max),
            "avg_pool2d" => self.pool(Reduction::Sum),
            "index_select" => self.gather(),
            "cat" => self.concatenate(),
            "copy_" => self.copy(),
            "fill_" => Some((Operation::Elementwise(Function::Fill), Vec::new(), self.tensor(0)?)),
            _ => self.elementwise(name),
        }
    }

    fn argument(&self, index: usize) -> Option<&Argument> {
        self.operator.arguments.as_ref()?.get(index)
    }

    fn traced(&self, index: usize) -> Option<&Traced> {
        if let Argument::Tensor(tensor) = self.argument(index)? { Some(tensor) } else { None }
    }

    fn tensor(&self, index: usize) -> Option<Tensor> {
        let traced = self.traced(index)?;
        let of = match element_type(traced)? {
            ElementType::Float if self.is_tf32 => ElementType::Tf32,
            of => of,
        };
        Tensor::new(of, &*traced.shape).ok()
    }

    /// A tensor without the dimensions along which it only repeats.
    fn stored(&self, index: usize) -> Option<Tensor> {
        let (traced, tensor) = (self.traced(index)?, self.tensor(index)?);
        let Some(strides) = &traced.strides else { return Some(tensor) };
        let sizes =
            traced.shape.iter().zip(strides).map(|(&n, &step)| if step == 0 { 1 } else { n });
        Some(like(&tensor, sizes.collect::<Vec<_>>())?.with_strided(!traced.is_dense()))
    }

    fn numbers(&self, index: usize) -> Option<&[f64]> {
        if let Argument::Numbers(numbers) = self.argument(index)? { Some(numbers) } else { None }
    }

    fn whole(&self, index: usize) -> Option<u64> {
        self.numbers(index)?.first().map(|&number| number as u64)
    }

    /// A size for each dimension of a field, which may be given once for all.
    fn sizes(&self, index: usize, rank: usize) -> Option<Vec<u64>> {
        let sizes = self.numbers(index)?.iter().map(|&size| size as u64).cycle().take(rank);
        Some(sizes.collect::<Vec<_>>()).filter(|sizes| sizes.len() == rank)
    }

    fn axes(&self, index: usize) -> Option<Vec<usize>> {
        let rank = self.traced(0)?.shape.len().max(1) as i64;
        Some(self.numbers(index)?.iter().map(|&it| (it as i64).rem_euclid(rank) as usize).collect())
    }

    /// The axes of a normalized shape, which an old trace shows only in the scale's.
    fn last_axes(&self) -> Option<Vec<usize>> {
        let count =
            self.numbers(1).map(<[_]>::len).or_else(|| Some(self.traced(2)?.shape.len()))?;
        let rank = self.traced(0)?.shape.len();
        Some((rank.checked_sub(count)?..rank).collect())
    }

    fn product(&self, first: usize, bias: Option<usize>) -> Option<Parts> {
        let (left, right) = (self.tensor(first)?, self.tensor(first + 1)?);
        let (batch, m, k, n) = match (left.shape(), right.shape()) {
            (&[m, k], &[depth, n]) if k == depth => (1, m, k, n),
            (&[batch, m, k], &[_, depth, n]) if k == depth => (batch, m, k, n),
            _ => return None,
        };
        let of = match left.element_type() {
            ElementType::Quarter => ElementType::BFloat16,
            ElementType::SignedChar => ElementType::Int,
            of => of,
        };
        let output = Tensor::new(of, [batch, m, n]).ok()?;
        let inputs = [left, right].into_iter().chain(bias.and_then(|it| self.tensor(it))).collect();
        Some((Operation::MatMul(MatMul::new(batch, m, n, k)), inputs, output))
    }

    fn convolution(&self, [padding, stride, dilation]: [usize; 3], groups: u64) -> Option<Parts> {
        let (image, weights) = (self.tensor(0)?, self.tensor(1)?);
        let [filters, _, kernel @ ..] = weights.shape() else { return None };
        let sizes = |index| self.sizes(index, kernel.len());
        let window = (Window::new(kernel).with_stride(sizes(stride)?))
            .with_dilation(sizes(dilation)?)
            .with_padding(sizes(padding)?, sizes(padding)?);
        let it = Convolution::new(image.shape(), *filters, groups, window).ok()?;
        let output = like(&image, [&[it.batch(), *filters], it.output()].concat())?;
        Some((Operation::Convolution(it), vec![image, weights], output))
    }

    fn pool(&self, reduction: Reduction) -> Option<Parts> {
        let (image, kernel, padding) = (self.tensor(0)?, self.sizes(1, 2)?, self.sizes(3, 2)?);
        let stride = self.sizes(2, 2).unwrap_or_else(|| kernel.clone());
        let window = Window::new(kernel).with_stride(stride).with_padding(&*padding, &*padding);
        let it = Pool::new(reduction, image.shape(), window).ok()?;
        let output = like(&image, [&[it.batch(), it.channels()], it.output()].concat())?;
        Some((Operation::Pool(it), vec![image], output))
    }

    fn attention(&self, has_heads_first: bool, causal: usize) -> Option<Parts> {
        let by_head = |index| {
            let tensor = self.tensor(index)?;
            let &[batch, a, b, size] = tensor.shape() else { return None };
            like(&tensor, if has_heads_first { [batch, a, b, size] } else { [batch, b, a, size] })
        };
        let inputs = vec![by_head(0)?, by_head(1)?, by_head(2)?];
        let it = Attention::new(inputs[0].shape(), inputs[1].shape(), inputs[2].shape()).ok()?;
        let output = like(&inputs[0], [it.batch(), it.heads(), it.queries(), it.value_size()])?;
        Some((Operation::Attention(it.with_causal(self.whole(causal)? != 0)), inputs, output))
    }

    fn normalize(&self, how: Normalization, axes: &[usize]) -> Option<Parts> {
        let data = self.tensor(0)?;
        let rows = Rows::along(data.shape(), axes).ok()?;
        let inputs = [0, 2, 3].into_iter().filter_map(|index| self.tensor(index)).collect();
        Some((Operation::Normalize(how, rows), inputs, data))
    }

    fn reduce(&self, how: Reduction) -> Option<Parts> {
        let data = self.tensor(0).filter(|_| self.traced(1).is_none())?;
        // The overloads over all elements take at most a type besides.
        let axes = if self.argument(2).is_some() { self.axes(1)? } else { Vec::new() };
        let axes = if axes.is_empty() { (0..data.shape().len()).collect() } else { axes };
        let rows = Rows::along(data.shape(), &axes).ok()?;
        let output = like(&data, [rows.count()])?;
        Some((Operation::Reduce(how, rows), vec![data], output))
    }

    fn gather(&self) -> Option<Parts> {
        let (table, indices, axis) = (self.tensor(0)?, self.tensor(2)?, *self.axes(1)?.first()?);
        let mut shape = table.shape().to_vec();
        *shape.get_mut(axis)? = indices.elements();
        let (run, output) = (shape[axis + 1..].iter().product(), like(&table, shape)?);
        Some((Operation::Copy(Movement::Gather(run)), vec![table, indices], output))
    }

    fn concatenate(&self) -> Option<Parts> {
        let Argument::Tensors(parts) = self.argument(0)? else { return None };
        let part = |it: &Traced| {
            Some(Tensor::new(self.listed_type, &*it.shape).ok()?.with_strided(!it.is_dense()))
        };
        let inputs = parts.iter().map(part).collect::<Option<Vec<_>>>()?;
        let elements = inputs.iter().try_fold(0_u64, |sum, it| sum.checked_add(it.elements()))?;
        let output = Tensor::new(self.listed_type, [elements]).ok()?;
        Some((Operation::Copy(Movement::Concat), inputs, output))
    }

    fn copy(&self) -> Option<Parts> {
        let (output, source) = (self.tensor(0)?, self.stored(1)?);
        let source = source.with_strided(!self.lie_alike(2));
        let operation = match output.element_type() == source.element_type() {
            true => Operation::Copy(Movement::Rearrange),
            false => Operation::Elementwise(Function::Cast),
        };
        Some((operation, vec![source], output))
    }

    /// Whether the tensors among the first arguments can be walked with one index.
    fn lie_alike(&self, count: usize) -> bool {
        let tensors = (0..count).filter_map(|it| self.traced(it)).filter(|it| !it.shape.is_empty());
        let mut layouts = tensors.map(|it| (it.is_dense(), it.steps()));
        let first = layouts.next();
        first.is_none_or(|first| first.0 && layouts.all(|layout| layout == first))
    }

    fn elementwise(&self, name: &str) -> Option<Parts> {
        let is_it = |it: &&(_, _, &[&str])| it.2.contains(&name.trim_end_matches('_'));
        let &(function, count, _) = FUNCTIONS.iter().find(is_it)?;
        let function = if self.numbers(1) == Some(&[2.0]) && function == Function::Power {
            Function::Multiply
        } else {
            function
        };
        let has_dimensions =
            |index: &usize| self.traced(*index).is_some_and(|it| !it.shape.is_empty());
        let mut read: Vec<_> = (0..count).filter(has_dimensions).collect();
        if read.is_empty() {
            read.push(0);
        }
        let shape = read.iter().try_fold(Vec::new(), |shape, &index| {
            broadcast(&shape, &self.traced(index)?.shape).ok()
        })?;
        let is_strided = !self.lie_alike(count);
        let input = |&index: &usize| Some(self.stored(index)?.with_strided(is_strided));
        let inputs = read.iter().map(input).collect::<Option<Vec<_>>>()?;
        let types = inputs.iter().map(Tensor::element_type);
        let of = match function {
            _ if name.ends_with('_') => inputs[0].element_type(),
            Function::Compare => ElementType::Bool,
            _ => types.max_by_key(|it| (it.is_float(), it.bits()))?,
        };
        Some((Operation::Elementwise(function), inputs, Tensor::new(of, shape).ok()?))
    }
}
