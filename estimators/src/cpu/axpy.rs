//! A streaming loop: `y += a * x`.

use vertexcost::{Codelet, Cost, CostModel, Kind, Parameter, Result, Space, Target, Vertex};

use super::MOST_ELEMENTS;
use super::caches::{Caches, LEVELS};
use super::pipeline::CALL_CYCLES;

pub(super) fn model(name: &str) -> Result<CostModel> {
    let fields = ["Input<Vector<float>> x", "InOut<Vector<float>> y", "float a"];
    let codelet = Codelet::new(name, Kind::Kernel, fields)?.with_same_size(["x", "y"])?;
    let [x, y, a] = codelet.field_ids(["x", "y", "a"])?;
    let n = Parameter::new("n", 0..=MOST_ELEMENTS).with_examples([1000, 30_000, 1 << 20, 1 << 25]);
    let space = Space::new([n], move |point, vertex| {
        vertex.size(x, point.get("n")).size(y, point.get("n")).runtime(a)
    });
    let estimator = move |vertex: &Vertex, target: &Target| {
        let x = vertex.field(x)?;
        let bytes = x.bytes().get()? as f64;
        // Both vectors are loaded, and one is stored.
        let levels = Caches::of(target)?.stream(3.0 * bytes, 2.0 * bytes);
        let cost = Cost::new().term("call", CALL_CYCLES).flops(2 * x.size());
        Ok(LEVELS.into_iter().zip(levels).fold(cost, |cost, (name, time)| cost.term(name, time)))
    };
    Ok(CostModel::new(codelet, estimator).with_space(space))
}
