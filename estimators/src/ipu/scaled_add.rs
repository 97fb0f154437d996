//! `ScaledAddSupervisor` and `ScaledAdd2D`: A += scale x B.

use vertexcost::{
    Codelet, Cost, CostModel, Count, Draft, ElementType, Estimator, Family, FieldId, Kind, Loop,
    Result, Space, Target, TemplateArguments, Vertex,
};

use super::agreement::{self, require_size};
use super::reference::{self, MOST_ELEMENTS};
use super::tailed_loop::{RowByRow, TailedLoop};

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

pub(super) fn families() -> [Family; 2] {
    let parameters = ["AType", "BType", "ScaleType", "memConstraints"];
    [
        Family::new("popops::ScaledAddSupervisor", parameters, shared).with_instances(INSTANCES),
        Family::new("popops::ScaledAdd2D", parameters, by_rows).with_instances(INSTANCES),
    ]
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

    fn declare(self, name: &str, kind: Kind, fields: &[&str]) -> Result<Codelet> {
        let tolerance = self.has_tolerance().then_some("float tolerance");
        Codelet::new(name, kind, fields.iter().copied().chain(tolerance))?
            .with_same_size(["A", "B"])
    }

    fn with_tolerance(self, draft: Draft<'_>) -> Draft<'_> {
        if self.has_tolerance() { draft.runtime("tolerance") } else { draft }
    }
}

fn shared(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let operands @ Operands { a, b, scale, is_constrained } = Operands::parse(arguments)?;
    let fields = [
        &format!("InOut<Vector<{a}, ONE_PTR, 8, {is_constrained}>> A"),
        &format!("Input<Vector<{b}, ONE_PTR, 8>> B"),
        &format!("Input<Vector<{scale}, SCALED_PTR128, 16>> scaleB"),
        "unsigned short size",
    ];
    let codelet = operands.declare(arguments.codelet_name(), Kind::Multi, &fields)?;
    let [data, scale] = codelet.field_ids(["A", "scaleB"])?;
    let codelet = agreement::with_length(codelet, "size", "A")?.with_check(move |vertex| {
        require_size(vertex.field(scale)?, Count::new(1), "there is a single scale")
    });
    let space = Space::new([reference::length(u16::MAX.into())], move |point, draft| {
        let n = point.get("n");
        operands.with_tolerance(draft).size("A", n).size("B", n).size("scaleB", 1).value("size", n)
    });
    if a.is_float() {
        return reference::model(codelet, SharedVector { data, operands }, space);
    }
    let integers = move |vertex: &Vertex, target: &Target| {
        let (groups, left_over) = Loop::new(3, 26).cycles_and_tail(vertex.field(data)?.size());
        Ok(reference::start(target)?
            .term("launch", 73)
            .term("scale and add", groups)
            .term("tail", 26 * left_over))
    };
    reference::model(codelet, integers, space)
}

struct SharedVector {
    data: FieldId,
    operands: Operands,
}

impl SharedVector {
    /// The slowest worker's loop and tail when each has `share` vectors.
    #[inline]
    fn equal_shares(&self, share: Count, tail: Count) -> (Count, Count) {
        let Operands { a, b, is_constrained, .. } = self.operands;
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

impl Estimator for SharedVector {
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        let Operands { a, b, .. } = self.operands;
        let elements = vertex.field(self.data)?.size();
        let (vectors, left_over) = elements.div_rem(reference::lanes(a));
        let (largest_share, workers) = reference::share(vectors, target)?;
        let has_extra = largest_share * workers != vectors;
        let share = largest_share - has_extra;
        let is_dealt = (a, b) == (ElementType::Half, ElementType::Float);
        let (inner, tail) = match is_dealt {
            true => Self::dealt_in_turn(share, has_extra, left_over),
            false => self.equal_shares(share, left_over),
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

fn by_rows(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let operands @ Operands { a, b, scale, is_constrained } = Operands::parse(arguments)?;
    let (layout, alignment, longest) =
        if a.is_float() { ("SHORT_SPAN", 8, 2047) } else { ("SPAN", 4, MOST_ELEMENTS) };
    let fields: [&str; 3] = [
        &format!("Vector<InOut<Vector<{a}, {layout}, {alignment}>>, SPAN> A"),
        &format!("Vector<Input<Vector<{b}, ONE_PTR, {alignment}>>, ONE_PTR> B"),
        &format!("Input<{scale}> scaleB"),
    ];
    let codelet = operands.declare(arguments.codelet_name(), Kind::Worker, &fields)?;
    let [data] = codelet.field_ids(["A"])?;

    let each = if is_constrained { 2 } else { 3 };
    let vectors = Loop::new(reference::lanes(a), each).with_first(5 + each);
    let (setup, row, inner, tails) = match a {
        ElementType::Float => (10, 15, vectors, [0, 7, 0, 0]),
        ElementType::Half => (10, 15, vectors, [0, 11, 10, 17]),
        _ => (9, 7, Loop::new(1, 5), [0; 4]),
    };
    let (inner, flops) = (TailedLoop { inner, tails }, reference::flops_of(a, 2));
    let estimator = RowByRow { data, setup, row, work: "scale and add", inner, flops };
    let space = Space::new([reference::rows(longest)], move |point, draft| {
        let rows = point.rows("rows");
        let draft = operands.with_tolerance(draft);
        draft.row_sizes("A", rows.clone()).row_sizes("B", rows).runtime("scaleB")
    });
    reference::model(codelet, estimator, space)
}
