//! Kernels that sweep over arrays: copies, scalings, triads and stencils.

use vertexcost::{
    Codelet, CostModel, Count, ElementType, Family, Kind, Parameter, Result, Space, Target,
    TemplateArguments, Vertex, Work,
};

use super::{block_parameter, launch_cost, light_kernel, linear, on_gpus, optional};

pub(super) fn family() -> Family {
    Family::new("gpu::Stream", ["T"], model).with_instances([["half"], ["float"], ["double"]])
}

fn model(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let element: ElementType = arguments.parse("T")?;
    let fields = [
        &format!("Input<Vector<{element}>> in"),
        &format!("Output<Vector<{element}>> out"),
        "unsigned long long elements",
        "unsigned neighbours",
        "unsigned flops_per_element",
        "unsigned unroll",
    ];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Kernel, fields)?;
    let [input, output, elements, neighbours, flops, unroll] = codelet.field_ids([
        "in",
        "out",
        "elements",
        "neighbours",
        "flops_per_element",
        "unroll",
    ])?;

    let estimator = move |vertex: &Vertex, target: &Target| {
        let constant = |field| vertex.field(field)?.value::<Count>();
        let (input, output) = (vertex.field(input)?, vertex.field(output)?);
        let (launch, elements) = (vertex.launch()?, constant(elements)?);
        // A grid that is larger than the arrays has threads with nothing to do.
        let threads = (launch.blocks() * launch.block_threads()).min(elements.max(1));
        let loads = (input.size() * constant(neighbours)?).div_ceil(threads);
        let work = Work::new(input.bytes() + output.bytes())
            .with_written_bytes(output.bytes())
            .with_flops(elements * constant(flops)?, element)
            .with_loads_per_thread(loads)
            .with_stores_per_thread(output.size().div_ceil(threads))
            .with_trips_per_thread(elements.div_ceil(threads * constant(unroll)?).min(loads));
        launch_cost(&work, launch, vertex.codelet().resources(), target)
    };
    on_gpus(CostModel::new(codelet.with_resources(light_kernel()), estimator).with_space(space()))
}

fn space() -> Space {
    let parameters = [
        Parameter::new("elements", 1..=1 << 36).with_examples([4096, 1 << 20, 1 << 28]),
        optional("inputs", 0..=64, 1),
        optional("outputs", 0..=64, 1),
        optional("neighbours", 1..=1024, 1),
        optional("flops_per_element", 0..=1 << 20, 1),
        optional("elements_per_thread", 1..=1 << 20, 1),
        optional("unroll", 1..=64, 1),
        block_parameter(256),
    ];
    Space::new(parameters, |point, vertex| {
        let (elements, block) = (point.get("elements"), point.get("block"));
        vertex
            .size("in", elements * point.get("inputs"))
            .size("out", elements * point.get("outputs"))
            .value("elements", elements)
            .value("neighbours", point.get("neighbours"))
            .value("flops_per_element", point.get("flops_per_element"))
            .value("unroll", point.get("unroll"))
            .launch(linear(elements.div_ceil(block * point.get("elements_per_thread")), block))
    })
}
