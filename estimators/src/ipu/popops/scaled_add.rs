//! `ScaledAddSupervisor` and `ScaledAdd2D`: A += scale x B.

use vertexcost::prelude::*;
use vertexcost::{Family, Loop, TemplateArguments};

use crate::ipu::reference::{self, MOST_ELEMENTS, length, shape};
use crate::ipu::tailed_loop::TailedLoop;

const INSTANCES: [[&str; 4]; 12] = [
    ["float", "float", "float", "true"],
    ["float", "float", "float", "false"],
    ["half", "half", "half", "true"],
    ["half", "half", "half", "false"],
    ["half", "half", "float", "true"],
    ["half", "half", "float", "false"],
    ["float", "half", "half", "false"],
    ["float", "half", "float", "false"],
    ["half", "float", "half", "false"],
    ["half", "float", "float", "false"],
    ["int", "int", "int", "false"],
    ["unsigned int", "unsigned int", "unsigned int", "false"],
];

pub(super) fn families() -> Vec<Family> {
    let families = [ScaledAdd1D::family(), ScaledAdd2D::family()];
    families.map(|family| family.with_instances(INSTANCES)).into()
}

#[derive(Fields)]
#[codelet("popops::ScaledAddSupervisor", template(AType, BType, ScaleType, memConstraints), kind = Multi)]
#[parameter(n = length(u16::MAX.into()))]
struct ScaledAdd1D<'v> {
    #[template(Operands::parse(arguments)?)]
    operands: &'v Operands,
    #[field("InOut<Vector<{AType}, ONE_PTR, 8, {memConstraints}>> A", from = n)]
    a: Vector<'v>,
    #[field("Input<Vector<{BType}, ONE_PTR, 8>> B", same_size = a)]
    b: Vector<'v>,
    #[field("Input<Vector<{ScaleType}, SCALED_PTR128, 16>> scaleB", size = 1)]
    scale: Vector<'v>,
    #[field("unsigned short", length_of = a)]
    size: Scalar<'v>,
    #[field("float", when = operands.has_tolerance())]
    tolerance: Option<Scalar<'v>>,
}

impl Costed for ScaledAdd1D<'_> {
    fn cost(&self, target: &Target) -> Result<Cost> {
        let (Operands { a, b, .. }, elements) = (*self.operands, self.a.size());
        if !a.is_float() {
            let (groups, left_over) = Loop::new(3, 26).cycles_and_tail(elements);
            return Ok(reference::start(target)?
                .term("launch", 73)
                .term("scale and add", groups)
                .term("tail", 26 * left_over));
        }
        let (vectors, left_over) = elements.div_rem(reference::lanes(a));
        let (largest_share, workers) = reference::share(vectors, target)?;
        let has_extra = largest_share * workers != vectors;
        let share = largest_share - has_extra;
        let is_dealt = (a, b) == (ElementType::Half, ElementType::Float);
        let (inner, tail) = match is_dealt {
            true => Operands::dealt_in_turn(share, has_extra, left_over),
            false => self.operands.equal_shares(share, left_over),
        };
        Ok(reference::start(target)?
            .term("launch", if left_over > 0 { 63 } else { 57 })
            .term("worker setup", workers * 19)
            .term("scale and add", workers * inner)
            .term("tail", workers * tail)
            .flops(2 * elements)
            .caveat_if(
                has_extra && !is_dealt,
                "known fault in the reference model: vectors that do not divide among the workers \
                 cost nothing",
            ))
    }
}

#[derive(Fields)]
#[codelet("popops::ScaledAdd2D", template(AType, BType, ScaleType, memConstraints))]
#[parameter(rows[] = shape(if operands.a.is_float() { 2047 } else { MOST_ELEMENTS }))]
struct ScaledAdd2D<'v> {
    #[template(Operands::parse(arguments)?)]
    operands: &'v Operands,
    #[template(if operands.a.is_float() { ("SHORT_SPAN", 8) } else { ("SPAN", 4) })]
    layout: (&'static str, u64),
    #[field("Vector<InOut<Vector<{AType}, {layout.0}, {layout.1}>>, SPAN> A", from = rows)]
    a: Jagged<'v>,
    #[field("Vector<Input<Vector<{BType}, ONE_PTR, {layout.1}>>, ONE_PTR> B", same_size = a)]
    b: Jagged<'v>,
    #[field("Input<{ScaleType}> scaleB")]
    scale: Scalar<'v>,
    #[field("float", when = operands.has_tolerance())]
    tolerance: Option<Scalar<'v>>,
}

impl Costed for ScaledAdd2D<'_> {
    fn cost(&self, target: &Target) -> Result<Cost> {
        let Operands { a, is_constrained, .. } = *self.operands;
        let each = if is_constrained { 2 } else { 3 };
        let vectors = Loop::new(reference::lanes(a), each).with_first(5 + each);
        let (overhead, inner, tails) = match a {
            ElementType::Float => ([10, 15], vectors, [0, 7, 0, 0]),
            ElementType::Half => ([10, 15], vectors, [0, 11, 10, 17]),
            _ => ([9, 7], Loop::new(1, 5), [0; 4]),
        };
        let inner = TailedLoop { inner, tails, flops: reference::flops_of(a, 2) };
        inner.by_rows("scale and add", overhead, self.a, target)
    }
}

#[derive(Clone, Copy)]
struct Operands {
    a: ElementType,
    b: ElementType,
    scale: ElementType,
    /// A and B lie in different memory banks, so one cycle can load from both.
    is_constrained: bool,
}

impl Operands {
    fn parse(arguments: &TemplateArguments<'_>) -> Result<Self> {
        Ok(Self {
            a: arguments.parse("AType")?,
            b: arguments.parse("BType")?,
            scale: arguments.parse("ScaleType")?,
            is_constrained: arguments.parse("memConstraints")?,
        })
    }

    /// Halves with a `float` scale may use it as a half, if that is within a tolerance.
    fn has_tolerance(self) -> bool {
        (self.a, self.b, self.scale) == (ElementType::Half, ElementType::Half, ElementType::Float)
    }

    /// The slowest worker's loop and tail when each has `share` vectors.
    #[inline]
    fn equal_shares(&self, share: Count, tail: Count) -> (Count, Count) {
        let Operands { a, b, is_constrained, .. } = *self;
        let later = match is_constrained {
            true if share >= 16 => 1,
            true => 2,
            false if a != b => 4,
            false => 3,
        };
        let tails = if a == ElementType::Float { [0, 8, 0, 0] } else { [0, 5, 12, 18] };
        (
            Loop::new(1, later).with_first(6).cycles_of_iterations(share),
            reference::tail(tails, tail),
        )
    }

    /// The same when vectors are dealt in turn, and the worker next in turn takes the tail.
    #[inline]
    fn dealt_in_turn(share: Count, has_extra: bool, tail: Count) -> (Count, Count) {
        const VECTORS: Loop = Loop::new(1, 5).with_first(9);
        let (fewer, most) =
            (VECTORS.cycles_of_iterations(share), VECTORS.cycles_of_iterations(share + has_extra));
        let tail = 1 + reference::tail([0, 10, 9, 15], tail);
        if most > fewer + tail { (most, Count::ZERO) } else { (fewer, tail) }
    }
}
