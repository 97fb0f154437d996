//! A loop whose work a constant sets: a polynomial by Horner's rule, one element at a time.

use vertexcost::{Codelet, Cost, CostModel, Count, Kind, Parameter, Result, Space, Target, Vertex};

use super::MOST_ELEMENTS;
use super::caches::Caches;
use super::pipeline::{CALL_CYCLES, Pipeline, stall};

/// A multiply, a load and an add.
const STEP_INSTRUCTIONS: f64 = 3.0;
/// A load, a store and the two loops' bookkeeping.
const ELEMENT_INSTRUCTIONS: f64 = 8.0;

pub(super) fn model(name: &str) -> Result<CostModel> {
    let fields = ["Input<Vector<float>> x", "Output<Vector<float>> y", "unsigned degree"];
    let codelet = Codelet::new(name, Kind::Kernel, fields)?.with_same_size(["x", "y"])?;
    let [x, y, degree] = codelet.field_ids(["x", "y", "degree"])?;
    let parameters = [
        Parameter::new("n", 0..=MOST_ELEMENTS).with_examples([10, 1000, 1 << 25]),
        Parameter::new("degree", 0..=4096).with_examples([3, 100, 1]),
    ];
    let space = Space::new(parameters, move |point, vertex| {
        vertex.size(x, point.get("n")).size(y, point.get("n")).value(degree, point.get("degree"))
    });
    let estimator = move |vertex: &Vertex, target: &Target| {
        let (x, pipeline) = (vertex.field(x)?, Pipeline::of(target)?);
        let steps = vertex.field(degree)?.value::<Count>()? + 1;
        let step_latency =
            target.parameter("multiply_latency")? + target.parameter("add_latency")?;
        let instructions = ELEMENT_INSTRUCTIONS + STEP_INSTRUCTIONS * steps.as_f64();

        let issue = x.size().as_f64() * pipeline.issue(instructions);
        let chains =
            x.size().as_f64() * pipeline.chain(step_latency * steps.as_f64(), instructions);
        let bytes = 2.0 * x.bytes().get()? as f64;
        let memory = Caches::of(target)?.stream(bytes, bytes).iter().sum();
        Ok(Cost::new()
            .term("call", CALL_CYCLES)
            .term("issue", issue)
            .term("chain stalls", stall(chains, issue))
            .term("memory stalls", stall(memory, issue.max(chains)))
            .flops(2 * steps * x.size()))
    };
    Ok(CostModel::new(codelet, estimator).with_space(space))
}
