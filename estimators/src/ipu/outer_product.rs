//! `OuterProduct`: every input times every weight.

use vertexcost::{
    Codelet, Cost, CostModel, Count, ElementType, Estimator, Family, FieldId, Kind, Parameter,
    Result, Space, Target, TemplateArguments, Vertex,
};

use super::agreement::{at_least_one, require_row_sizes, require_size};
use super::reference;

pub(super) fn family() -> Family {
    Family::new("poplin::OuterProduct", ["T"], model).with_instances([["float"], ["half"]])
}

struct OuterProduct {
    input: FieldId,
    out: FieldId,
    channels: FieldId,
    lanes: u64,
    row: u64,
    /// The cycles for two weights outside the pipelined loop.
    scalar_pair: u64,
}

impl Estimator for OuterProduct {
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        let (out, channels) = (vertex.field(self.out)?, vertex.field(self.channels)?.value()?);
        let (vectors, left_over) = Count::div_rem(channels, self.lanes);
        let is_pipelined = left_over == 0 && (3..=510).contains(&vectors.get()?);
        let (setup, multiply) =
            if is_pipelined { (3, vectors) } else { (10, channels * self.scalar_pair / 2) };
        let inputs = out.size() * vertex.field(self.input)?.size();
        Ok(reference::start(target)?
            .term("setup", 25)
            .term("row setup", self.row * out.size())
            .term("input setup", inputs * setup)
            .term("multiply", inputs * multiply)
            .flops(out.element_count()))
    }
}

fn model(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let element: ElementType = arguments.parse("T")?;
    let fields = [
        &format!("Input<Vector<{element}>> in"),
        &format!("Input<Vector<{element}, ONE_PTR, 8>> weights"),
        &format!("Vector<Output<Vector<{element}, ONE_PTR, 8>>> out"),
        "unsigned chansPerGroup",
    ];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Worker, fields)?;
    let [input, weights, out, channels] =
        codelet.field_ids(["in", "weights", "out", "chansPerGroup"])?;
    let codelet = codelet.with_check(move |vertex| {
        let (out, channels) = (vertex.field(out)?, at_least_one(vertex.field(channels)?)?);
        let (weights, inputs) = (vertex.field(weights)?, vertex.field(input)?.size());
        require_size(weights, out.size() * channels, "`chansPerGroup` for each row of `out`")?;
        require_row_sizes(out, inputs * channels, "`chansPerGroup` for each element of `in`")
    });

    let (row, scalar_pair) = if element == ElementType::Float { (11, 4) } else { (10, 5) };
    let lanes = reference::lanes(element);
    let parameters = [
        Parameter::new("n", 1..=65_535).with_examples([1, 49, 1000]),
        Parameter::new("channels", 1..=4096).with_examples([5, 16, 64]),
        Parameter::new("groups", 1..=256).with_default(1).with_examples([1, 4, 2]),
    ];
    let space = Space::new(parameters, |point, draft| {
        let [n, channels, groups] = ["n", "channels", "groups"].map(|name| point.get(name));
        draft
            .size("in", n)
            .size("weights", groups * channels)
            .equal_rows("out", groups, n * channels)
            .value("chansPerGroup", channels)
    });
    reference::model(codelet, OuterProduct { input, out, channels, lanes, row, scalar_pair }, space)
}
