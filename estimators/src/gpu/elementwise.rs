//! Element-wise operations with 16-byte accesses, as tensor libraries write them.

use vertexcost::{
    Codelet, CostModel, ElementType, Error, ErrorKind, Family, Kind, Parameter, Result, Space,
    Target, TemplateArguments, Vertex, Work,
};

use super::{ACCESS_BYTES, block_parameter, launch_cost, light_kernel, linear, on_gpus};

/// Name, input tensors, and a rough count of the instructions for one element, which is one FLOP.
const OPERATIONS: [(&str, u64, u64); 10] = [
    ("ADD", 2, 1),
    ("MULTIPLY", 2, 1),
    ("DIVIDE", 2, 10),
    ("POWER", 2, 90),
    ("ADD_SCALAR", 1, 1),
    ("MULTIPLY_SCALAR", 1, 1),
    ("POWER_SCALAR", 1, 90),
    ("RELU", 1, 1),
    ("GELU", 1, 25),
    ("TANH", 1, 15),
];

pub(super) fn family() -> Family {
    let instances = OPERATIONS.iter().flat_map(|&(name, ..)| [[name, "half"], [name, "float"]]);
    Family::new("gpu::Elementwise", ["OP", "T"], model).with_instances(instances)
}

fn model(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let (name, element): (_, ElementType) = (arguments.get("OP")?, arguments.parse("T")?);
    let Some(&(_, inputs, instructions)) = OPERATIONS.iter().find(|known| known.0 == name) else {
        return Err(Error::new(ErrorKind::UnknownName, format!("unknown operation `{name}`")));
    };
    let names: &[&str] = if inputs == 2 { &["in1", "in2", "out"] } else { &["in", "out"] };
    let fields = names.iter().map(|&name| {
        let direction = if name == "out" { "Output" } else { "Input" };
        format!("{direction}<Vector<{element}>> {name}")
    });
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Kernel, fields)?
        .with_same_size(names.iter().copied())?
        .with_resources(light_kernel());
    let [out] = codelet.field_ids(["out"])?;
    let width = ACCESS_BYTES / element.bytes();

    let estimator = move |vertex: &Vertex, target: &Target| {
        let (out, launch) = (vertex.field(out)?, vertex.launch()?);
        let elements = out.size().div_ceil(launch.blocks() * launch.block_threads());
        let vectors = elements.div_ceil(width);
        let work = Work::new((inputs + 1) * out.bytes())
            .with_written_bytes(out.bytes())
            .with_flops(out.size(), element)
            .with_loads_per_thread(inputs * vectors)
            .with_stores_per_thread(vectors)
            .with_trips_per_thread(vectors)
            .with_instructions_per_thread(instructions * elements);
        launch_cost(&work, launch, vertex.codelet().resources(), target)
    };
    let elements = Parameter::new("elements", 1..=1 << 36).with_examples([1 << 16, 1 << 26]);
    let space = Space::new([elements, block_parameter(128)], move |point, vertex| {
        let (elements, block) = (point.get("elements"), point.get("block"));
        let vertex = names.iter().fold(vertex, |vertex, &name| vertex.size(name, elements));
        vertex.launch(linear(elements.div_ceil(block * width), block))
    });
    on_gpus(CostModel::new(codelet, estimator).with_space(space))
}
