//! Each pass of a product or convolution as a convolution in two dimensions, and the other shapes
//! that it can be given.

use vertexcost::network::{Convolution, MatMul, Pass};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Axis {
    /// The positions that each element of the kernel is applied at.
    pub(super) outputs: u64,
    pub(super) kernel: u64,
    pub(super) stride: u64,
    pub(super) dilation: u64,
    /// Results for each of `outputs`: the stride of the forward pass, in a gradient.
    pub(super) spread: u64,
}

impl Axis {
    pub(super) const fn flat(outputs: u64) -> Self {
        Self { outputs, kernel: 1, stride: 1, dilation: 1, spread: 1 }
    }

    /// The inputs that are read, halo included.
    pub(super) fn inputs(self) -> u64 {
        let reach = (self.kernel.div_ceil(self.spread) - 1) * self.dilation + 1;
        ((self.outputs - 1) * self.stride + reach).min(self.outputs * self.kernel)
    }
}

/// Channels are those of one group.
#[derive(Clone, Copy, Debug)]
pub(super) struct Form {
    pub(super) groups: u64,
    pub(super) batch: u64,
    pub(super) in_channels: u64,
    pub(super) out_channels: u64,
    pub(super) axes: [Axis; 2],
    /// Whether the input, the weights and the output lie in another order than the vertex needs.
    pub(super) rearranges: [bool; 3],
    /// The kernel's dimensions that have joined the channels.
    pub(super) expanded: u8,
    pub(super) is_swapped: bool,
    pub(super) pass: Pass,
    pub(super) is_matrix: bool,
}

impl Form {
    /// The left matrix stays in the units, and the right one streams past.
    pub(super) fn of_product(product: MatMul) -> Self {
        let (plain, pass) = (product.as_forward(), product.pass());
        let rearranges = match pass {
            Pass::Forward => [false; 3],
            Pass::Gradient => [true, false, false],
            _ => [true; 3],
        };
        Self {
            groups: plain.batch(),
            batch: 1,
            in_channels: plain.k().max(1),
            out_channels: plain.m(),
            axes: [Axis::flat(1), Axis::flat(plain.n())],
            rearranges,
            expanded: 0,
            is_swapped: false,
            pass,
            is_matrix: true,
        }
    }

    pub(super) fn of_convolution(convolution: &Convolution) -> Self {
        let (window, pass, groups) =
            (convolution.window(), convolution.pass(), convolution.groups());
        let [mut inputs, outputs] = [convolution.in_channels(), convolution.out_channels()]
            .map(|all| (all / groups).max(1));
        let mut batch = convolution.batch().max(1);
        let mut axes = [Axis::flat(1); 2];
        for (from_end, at) in (0..window.kernel().len()).rev().enumerate() {
            let (outputs, kernel) = (convolution.output()[at], window.kernel()[at]);
            match axes.iter_mut().rev().nth(from_end) {
                Some(axis) => {
                    let (stride, dilation) = (window.stride()[at], window.dilation()[at]);
                    *axis = Axis { outputs, kernel, stride, dilation, spread: 1 };
                }
                // The vertices have two dimensions, so any further ones are expanded.
                None => (batch, inputs) = (batch * outputs, inputs * kernel),
            }
        }
        let is_expanded = window.kernel().iter().rev().skip(2).any(|&extent| extent > 1);
        let (batch, in_channels, out_channels, axes, rearranges) = match pass {
            Pass::Forward => (batch, inputs, outputs, axes, [is_expanded, false, false]),
            Pass::Gradient => {
                let axes = axes.map(|axis| Axis { stride: 1, spread: axis.stride, ..axis });
                (batch, outputs, inputs, axes, [false, true, is_expanded])
            }
            _ => {
                let axes = axes.map(|Axis { outputs, kernel, stride, dilation, .. }| Axis {
                    outputs: kernel,
                    kernel: outputs,
                    stride: dilation,
                    dilation: stride,
                    spread: 1,
                });
                (inputs, batch, outputs, axes, [true; 3])
            }
        };
        let (expanded, is_swapped, is_matrix) = (0, false, false);
        Self {
            groups,
            batch,
            in_channels,
            out_channels,
            axes,
            rearranges,
            expanded,
            is_swapped,
            pass,
            is_matrix,
        }
    }

    pub(super) fn is_flat(&self) -> bool {
        self.kernel() == 1
    }

    pub(super) fn kernel(&self) -> u64 {
        self.axes[0].kernel * self.axes[1].kernel
    }

    pub(super) fn positions(&self) -> u64 {
        self.batch * self.axes[0].outputs * self.axes[1].outputs
    }

    /// The elements of the input, the weights and the output.
    pub(super) fn elements(&self) -> [u64; 3] {
        let Self { groups, batch, in_channels, out_channels, axes: [down, across], .. } = *self;
        [
            groups * in_channels * batch * down.inputs() * across.inputs(),
            groups * in_channels * out_channels * self.kernel(),
            groups * out_channels * self.positions() * down.spread * across.spread,
        ]
    }

    /// With any of its dimensions expanded, and where that leaves a matrix product, either way round.
    pub(super) fn variants(self) -> Vec<Self> {
        let mut forms = vec![self];
        for axis in (0..2).filter(|&axis| self.axes[axis].kernel > 1) {
            forms.extend(forms.clone().into_iter().map(|form| form.expand(axis)));
        }
        let flat: Vec<_> = forms.extract_if(.., |form| form.is_flat()).map(Self::flatten).collect();
        forms.extend(flat.into_iter().flat_map(|form| [form, form.swap()]));
        forms
    }

    /// Each input is copied into the channels of every position that reads it. A gradient whose
    /// kernel is larger than its field folds it into the output channels, and sums them afterwards.
    fn expand(mut self, axis: usize) -> Self {
        let Axis { mut outputs, kernel, spread, .. } = self.axes[axis];
        if self.pass == Pass::Gradient && kernel >= outputs {
            (self.out_channels, self.rearranges[2]) = (self.out_channels * kernel, true);
        } else {
            (self.in_channels, self.rearranges[0]) = (self.in_channels * kernel, true);
            outputs *= spread;
        }
        self.axes[axis] = Axis::flat(outputs);
        Self { expanded: self.expanded + 1, ..self }
    }

    fn flatten(mut self) -> Self {
        self.rearranges[2] |= self.axes.iter().any(|axis| axis.spread > 1);
        Self { batch: 1, axes: [Axis::flat(1), Axis::flat(self.positions())], ..self }
    }

    fn swap(self) -> Self {
        let axes = [Axis::flat(1), Axis::flat(self.out_channels)];
        Self {
            out_channels: self.positions(),
            axes,
            rearranges: [true; 3],
            is_swapped: true,
            ..self
        }
    }
}
