//! `Uniform`, `Normal` and `Dropout`. PopLibs gives their figures for the whole tile.

use vertexcost::{
    Codelet, Cost, CostModel, Count, ElementType, Estimator, Family, FieldId, Kind, Loop,
    Parameter, Result, Space, Target, TemplateArguments, Vertex,
};

use super::agreement;
use super::operations::InnerLoop;
use super::reference::{self, MOST_ELEMENTS};

pub(super) fn families() -> [Family; 3] {
    [
        Family::new("poprand::Uniform", ["OutType"], uniform).with_instances([
            ["float"],
            ["half"],
            ["int"],
        ]),
        Family::new("poprand::Normal", ["OutType"], normal).with_instances([["float"], ["half"]]),
        Family::new("poprand::Dropout", ["FPType"], dropout).with_instances([["float"], ["half"]]),
    ]
}

/// Launch, elements an iteration, cycles an iteration and tail.
type Figures = [u64; 4];

/// A floating-point vertex.
struct Generator {
    out: FieldId,
    launch: u64,
    inner: InnerLoop,
    tail: u64,
    has_wrong_width: bool,
}

impl Generator {
    fn new(codelet: &Codelet, figures: Figures, flops_per_element: u64) -> Result<Self> {
        let ([out], [launch, elements, cycles, tail]) = (codelet.field_ids(["out"])?, figures);
        let inner = InnerLoop { elements, cycles, prorated: true, flops_per_element };
        Ok(Self { out, launch, inner, tail, has_wrong_width: false })
    }
}

impl Estimator for Generator {
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        let elements = vertex.field(self.out)?.size();
        Ok(reference::start(target)?
            .term("launch", self.launch)
            .term("generate", self.inner.run_prorated(elements))
            .term("tail", if elements % self.inner.elements > 0 { self.tail } else { 0 })
            .flops(elements * self.inner.flops_per_element)
            .caveat_if(
                self.has_wrong_width && elements > 0,
                "known fault in the reference model: its iterations are wider than the data path",
            ))
    }
}

fn uniform(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let element = arguments.parse("OutType")?;
    let figures = match element {
        ElementType::Float => [136, 32, 4, 4],
        ElementType::Half => [148, 16, 4, 12],
        _ => return uniform_integers(arguments),
    };
    let (codelet, space) = distribution(arguments, element, ["offset", "scale"])?;
    let generator = Generator { has_wrong_width: true, ..Generator::new(&codelet, figures, 3)? };
    reference::model(codelet, generator, space)
}

fn normal(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let element = arguments.parse("OutType")?;
    let figures = if element == ElementType::Float { [136, 2, 4, 3] } else { [148, 4, 4, 12] };
    let (codelet, space) = distribution(arguments, element, ["mean", "stdDev"])?;
    let generator = Generator::new(&codelet, figures, 3)?;
    reference::model(codelet, generator, space)
}

/// A vertex that fills `out` from a distribution with a centre and a spread.
fn distribution(
    arguments: &TemplateArguments<'_>,
    element: ElementType,
    [centre, spread]: [&'static str; 2],
) -> Result<(Codelet, Space)> {
    let fields = [
        format!("Output<Vector<{element}, SPAN, 8>> out"),
        format!("float {centre}"),
        format!("float {spread}"),
    ];
    let space = Space::new([reference::length(MOST_ELEMENTS)], move |point, draft| {
        draft.size("out", point.get("n")).runtime(centre).runtime(spread)
    });
    Ok((Codelet::new(arguments.codelet_name(), Kind::Multi, fields)?, space))
}

fn uniform_integers(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let fields = ["Output<Vector<int, SPAN, 8>> out", "int offset", "unsigned scale"];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Multi, fields)?;
    let [out, scale] = codelet.field_ids(["out", "scale"])?;
    let estimator = move |vertex: &Vertex, target: &Target| {
        // A scale of 0 stands for the whole 32-bit range, whose bits are stored as they come.
        let is_scaled = vertex.field(scale)?.value::<Count>()? > 0;
        let (pair, single) = if is_scaled { (6, 2) } else { (1, 0) };
        let (pairs, left_over) = Loop::new(2, pair).cycles_and_tail(vertex.field(out)?.size());
        Ok(reference::start(target)?
            .term("launch", 136)
            .term("generate", pairs)
            .term("tail", single * left_over))
    };
    let parameters = [
        reference::length(MOST_ELEMENTS),
        Parameter::new("full_range", 0..=1).with_default(0).with_examples([0, 0, 0, 1, 1, 1]),
    ];
    let space = Space::new(parameters, |point, draft| {
        let scale = if point.get("full_range") == 1 { 0 } else { 100 };
        draft.size("out", point.get("n")).runtime("offset").value("scale", scale)
    });
    reference::model(codelet, estimator, space)
}

fn dropout(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let element: ElementType = arguments.parse("FPType")?;
    let fields = [
        &format!("Input<Vector<{element}, ONE_PTR, 8>> in"),
        &format!("Output<Vector<{element}, ONE_PTR, 8>> out"),
        "unsigned numElems",
        &format!("{element} scale"),
        "unsigned short prob",
    ];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Multi, fields)?;
    let codelet = agreement::with_length(codelet.with_same_size(["in", "out"])?, "numElems", "in")?;
    let figures = if element == ElementType::Float { [150, 2, 2, 1] } else { [150, 4, 2, 9] };
    let generator = Generator::new(&codelet, figures, 2)?;
    let space = Space::new([reference::length(MOST_ELEMENTS)], |point, draft| {
        let n = point.get("n");
        draft.size("in", n).size("out", n).value("numElems", n).runtime("scale").runtime("prob")
    });
    reference::model(codelet, generator, space)
}
