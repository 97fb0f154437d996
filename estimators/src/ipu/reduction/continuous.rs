//! Reductions of adjacent values: `ContinuousReduce`, and `Reduce` with a single input.

use vertexcost::{
    Codelet, CostModel, Count, ElementType, Kind, Loop, Parameter, Result, Space, Target,
    TemplateArguments, Vertex,
};

use super::operation::{Combiner, Reduction};
use crate::ipu::agreement::{at_least_one, require_size};
use crate::ipu::reference;

/// The parameter `partials`: the values that are combined into each output.
fn partials_parameter() -> Parameter {
    Parameter::new("partials", 1..=u16::MAX.into()).with_examples([7, 1000])
}

pub(super) fn many_outputs(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let reduction = Reduction::parse(arguments)?;
    let fields = [
        &format!("Input<Vector<{}, ONE_PTR, 8>> partials", reduction.partials),
        &format!("{}<Vector<{}, ONE_PTR, 4>> out", reduction.direction(), reduction.output),
        "unsigned short numOutputsM1",
        "unsigned short numPartials",
    ];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Worker, fields)?;
    let [partials, out, outputs_less_one, depth] =
        codelet.field_ids(["partials", "out", "numOutputsM1", "numPartials"])?;
    let codelet = codelet.with_check(move |vertex| {
        let outputs = vertex.field(outputs_less_one)?.value::<Count>()? + 1;
        require_size(vertex.field(out)?, outputs, "`numOutputsM1` + 1")?;
        let values = outputs * at_least_one(vertex.field(depth)?)?;
        require_size(vertex.field(partials)?, values, "`numPartials` for each output")
    });

    let combine = match reduction.combiner {
        Combiner::LogAdd => Loop::new(1, 20),
        _ if reduction.partials.is_float() => Loop::new(reference::lanes(reduction.partials), 1),
        _ => Loop::new(1, 1),
    };
    let estimator = move |vertex: &Vertex, target: &Target| {
        let charged: Count = vertex.field(outputs_less_one)?.value()?;
        let depth: Count = vertex.field(depth)?.value()?;
        Ok(reference::start(target)?
            .term("setup", 17 + 2 * (depth % 2) + reduction.is_update)
            .term("output setup", 12 * charged)
            .term("combine", charged * combine.cycles_and_tail(depth).0)
            .flops(charged * reduction.flops(depth, 1))
            .caveat("known fault in the reference model: one output is left out"))
    };
    let outputs = Parameter::new("outputs", 1..=65_536).with_examples([1, 16]);
    let space = Space::new([outputs, partials_parameter()], |point, draft| {
        let (outputs, depth) = (point.get("outputs"), point.get("partials"));
        draft
            .size("partials", outputs * depth)
            .size("out", outputs)
            .value("numOutputsM1", outputs - 1)
            .value("numPartials", depth)
    });
    reference::model(codelet, estimator, space)
}

pub(super) fn one_output(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let reduction = Reduction::parse(arguments)?;
    let fields = [
        &format!("{}<Vector<{}, ONE_PTR>> out", reduction.direction(), reduction.output),
        &format!("Input<Vector<{}, ONE_PTR, 8>> partials", reduction.partials),
        "unsigned short numPartials",
    ];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Worker, fields)?;
    let [out, partials, depth] = codelet.field_ids(["out", "partials", "numPartials"])?;
    let codelet = codelet.with_check(move |vertex| {
        require_size(vertex.field(out)?, Count::new(1), "there is a single output")?;
        require_size(vertex.field(partials)?, at_least_one(vertex.field(depth)?)?, "`numPartials`")
    });

    let (lanes, block) = (reference::lanes(reduction.partials), reduction.block());
    let store: u64 = if reduction.output == ElementType::Float { 0 } else { 5 };
    let estimator = move |vertex: &Vertex, target: &Target| {
        let depth = vertex.field(partials)?.size();
        Ok(reference::start(target)?
            .term("setup", 17)
            .term("combine", depth / lanes)
            .term("tail", depth % block)
            .term("store", store)
            .flops(reduction.flops(depth, 1)))
    };
    let space = Space::new([partials_parameter()], |point, draft| {
        let depth = point.get("partials");
        draft.size("out", 1).size("partials", depth).value("numPartials", depth)
    });
    reference::model(codelet, estimator, space)
}
