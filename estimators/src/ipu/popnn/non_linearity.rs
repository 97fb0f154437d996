//! `NonLinearity1DInPlace` and `NonLinearity2DInPlace`: GELU and swish.

use vertexcost::prelude::*;
use vertexcost::{Family, Loop};

use crate::ipu::reference::{self, length, longest_row, shape};
use crate::ipu::tailed_loop::TailedLoop;

pub(super) fn families() -> Vec<Family> {
    let functions = ["popnn::NonLinearityType::GELU", "popnn::NonLinearityType::SWISH"];
    let instances = || functions.into_iter().flat_map(|of| [["float", of], ["half", of]]);
    [InPlace1D::family(), InPlace2D::family()]
        .map(|family| family.with_instances(instances()))
        .into()
}

#[derive(Fields)]
#[codelet("popnn::NonLinearity1DInPlace", template(FPType, nlType), kind = Multi)]
#[parameter(n = length(u16::MAX.into()))]
struct InPlace1D<'v> {
    #[template(Activation::new(FPType.parse()?, nlType == "SWISH"))]
    code: &'v Activation,
    #[field("InOut<Vector<{FPType}, ONE_PTR>>", from = n)]
    data: Vector<'v>,
    #[field("unsigned short n", length_of = data)]
    length: Scalar<'v>,
}

impl Costed for InPlace1D<'_> {
    fn cost(&self, target: &Target) -> Result<Cost> {
        let Activation { element, is_swish, inner } = *self.code;
        let setup = if element == ElementType::Float { 23 } else { 24 } + u64::from(is_swish);
        let lanes = reference::lanes(element);
        let (vectors, left_over) = self.data.size().div_rem(lanes);
        let (share, workers) = reference::share(vectors, target)?;
        let (activation, tail) = inner.run(share * lanes + left_over);
        Ok(reference::start(target)?
            .term("launch", 9)
            .term("worker setup", workers * (setup + self.data.unpack_cycles(target)?))
            .term("activation", workers * activation)
            .term("tail", workers * tail)
            .flops(inner.flops * self.data.size()))
    }
}

#[derive(Fields)]
#[codelet("popnn::NonLinearity2DInPlace", template(FPType, nlType))]
#[parameter(rows[] = shape(longest_row(code.element.bytes())))]
struct InPlace2D<'v> {
    #[template(Activation::new(FPType.parse()?, nlType == "SWISH"))]
    code: &'v Activation,
    #[field("InOut<VectorList<{FPType}, DELTANELEMENTS>>", from = rows)]
    data: Jagged<'v>,
}

impl Costed for InPlace2D<'_> {
    fn cost(&self, target: &Target) -> Result<Cost> {
        let Activation { element, is_swish, inner } = self.code;
        let setup = if *is_swish { 6 } else { 14 };
        let row = if *element == ElementType::Float { 12 } else { 17 };
        Ok(inner.by_rows("activation", [setup, row], self.data, target)?.caveat_if(
            *is_swish,
            "known fault in the reference model: swish misses 9 cycles of setup",
        ))
    }
}

struct Activation {
    element: ElementType,
    is_swish: bool,
    inner: TailedLoop,
}

impl Activation {
    fn new(element: ElementType, is_swish: bool) -> Self {
        let (first, later, tails) = match (is_swish, element) {
            (false, ElementType::Float) => (23, 10, [0, 12, 0, 0]),
            (false, _) => (13, 5, [0, 8, 7, 15]),
            (true, ElementType::Float) => (15, 11, [0, 8, 0, 0]),
            (true, _) => (9, 5, [0, 6, 5, 11]),
        };
        let inner = Loop::new(reference::lanes(element), later).with_first(first);
        let flops = if is_swish { 2 } else { 8 };
        Self { element, is_swish, inner: TailedLoop { inner, tails, flops } }
    }
}
