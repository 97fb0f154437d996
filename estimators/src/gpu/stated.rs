//! A kernel whose vertex states its work.

use vertexcost::gpu::launch_cost;
use vertexcost::{
    Codelet, CostModel, ElementType, Error, ErrorKind, Kind, Parameter, Result, Space, Target,
    Vertex, Work,
};

use super::linear;

pub(super) fn model() -> Result<CostModel> {
    let parameters = [
        Parameter::new("bytes", 0..=1 << 40).with_examples([1 << 12, 1 << 22, 1 << 30]),
        Parameter::new("flops", 0..=1 << 50).with_default(0).with_examples([0, 1_u64 << 32]),
        Parameter::new("blocks", 1..=1 << 21).with_examples([4, 1 << 10, 1 << 20]),
        Parameter::new("block", 1..=1024).with_default(256).with_examples([256]),
    ];
    let space = Space::new(parameters, |point, vertex| {
        let work = Work::new(point.get("bytes")).with_flops(point.get("flops"), ElementType::Float);
        vertex.work(work).launch(linear(point.get("blocks"), point.get("block")))
    });
    let codelet = Codelet::new("gpu::Kernel", Kind::Kernel, [""; 0])?;
    let model = CostModel::new(codelet, |vertex: &Vertex, target: &Target| {
        let unstated = || Error::new(ErrorKind::Invalid, "the vertex needs `work`, with its bytes");
        let work = vertex.work().ok_or_else(unstated)?;
        launch_cost(work, vertex.launch()?, vertex.codelet().resources(), target)
    });
    Ok(model.with_space(space))
}
