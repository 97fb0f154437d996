//! `NonLinearity1DInPlace` and `NonLinearity2DInPlace`: GELU and swish.

use vertexcost::{
    Codelet, CostModel, ElementType, Estimator, Family, Kind, Loop, Result, Space, Target,
    TemplateArguments, Vertex,
};

use super::tailed_loop::{RowByRow, TailedLoop};
use super::{agreement, reference};

pub(super) fn families() -> [Family; 2] {
    let functions = ["popnn::NonLinearityType::GELU", "popnn::NonLinearityType::SWISH"];
    let instances = || functions.into_iter().flat_map(|of| [["float", of], ["half", of]]);
    let parameters = ["FPType", "nlType"];
    [
        Family::new("popnn::NonLinearity1DInPlace", parameters, shared).with_instances(instances()),
        Family::new("popnn::NonLinearity2DInPlace", parameters, by_rows)
            .with_instances(instances()),
    ]
}

struct Activation {
    element: ElementType,
    is_swish: bool,
    inner: TailedLoop,
    flops: u64,
}

impl Activation {
    fn parse(arguments: &TemplateArguments<'_>) -> Result<Self> {
        let (element, is_swish) = (arguments.parse("FPType")?, arguments.get("nlType")? == "SWISH");
        let (first, later, tails) = match (is_swish, element) {
            (false, ElementType::Float) => (23, 10, [0, 12, 0, 0]),
            (false, _) => (13, 5, [0, 8, 7, 15]),
            (true, ElementType::Float) => (15, 11, [0, 8, 0, 0]),
            (true, _) => (9, 5, [0, 6, 5, 11]),
        };
        let inner = Loop::new(reference::lanes(element), later).with_first(first);
        let flops = if is_swish { 2 } else { 8 };
        Ok(Self { element, is_swish, inner: TailedLoop { inner, tails }, flops })
    }
}

fn shared(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let Activation { element, is_swish, inner, flops } = Activation::parse(arguments)?;
    let fields = [&format!("InOut<Vector<{element}, ONE_PTR>> data"), "unsigned short n"];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Multi, fields)?;
    let [data] = codelet.field_ids(["data"])?;
    let setup = if element == ElementType::Float { 23 } else { 24 } + u64::from(is_swish);
    let lanes = reference::lanes(element);
    let estimator = move |vertex: &Vertex, target: &Target| {
        let data = vertex.field(data)?;
        let (vectors, left_over) = data.size().div_rem(lanes);
        let (share, workers) = reference::share(vectors, target)?;
        let (inner, tail) = inner.run(share * lanes + left_over);
        Ok(reference::start(target)?
            .term("launch", 9)
            .term("worker setup", workers * (setup + data.unpack_cycles(target)?))
            .term("activation", workers * inner)
            .term("tail", workers * tail)
            .flops(flops * data.size()))
    };
    let space = Space::new([reference::length(u16::MAX.into())], |point, draft| {
        draft.size("data", point.get("n")).value("n", point.get("n"))
    });
    reference::model(agreement::with_length(codelet, "n", "data")?, estimator, space)
}

fn by_rows(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let Activation { element, is_swish, inner, flops } = Activation::parse(arguments)?;
    let fields = [format!("InOut<VectorList<{element}, DELTANELEMENTS>> data")];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Worker, fields)?;
    let [data] = codelet.field_ids(["data"])?;
    let setup = if is_swish { 6 } else { 14 };
    let row = if element == ElementType::Float { 12 } else { 17 };
    let rows = RowByRow { data, setup, row, work: "activation", inner, flops };
    let estimator = move |vertex: &Vertex, target: &Target| {
        Ok(rows.estimate(vertex, target)?.caveat_if(
            is_swish,
            "known fault in the reference model: swish misses 9 cycles of setup",
        ))
    };
    let shape = reference::rows(reference::longest_row(element.bytes()));
    let space = Space::new([shape], |point, draft| draft.row_sizes("data", point.rows("rows")));
    reference::model(codelet, estimator, space)
}
