//! Builds and profiles 10,000 compute sets with two vertices on each of 1,472 tiles:
//! `cargo bench --bench program -- [bare|shared|split]`. The vertices have no fields, read three
//! regions that all tiles share, or each read two parts of their own and write a third.

use std::time::Instant;

use vertexcost::graph::{Graph, Mapping};
use vertexcost::{Codelet, Cost, CostModel, ElementType, Kind, Result, Target, Vertex};

const SETS: usize = 10_000;
const TILES: u64 = 1472;

fn main() -> Result<()> {
    let is = |word: &str| std::env::args().any(|argument| argument == word);
    let (is_shared, is_split) = (is("shared"), is("split"));
    let last = if is_split { "Output<Vector<float>> c" } else { "Input<Vector<float>> c" };
    let fields = ["Input<Vector<float>> a", "Input<Vector<float>> b", last];
    let codelet =
        Codelet::new("V", Kind::Worker, &fields[..if is_shared || is_split { 3 } else { 0 }])?;
    let model = CostModel::new(codelet, |_: &Vertex, _: &Target| Ok(Cost::new().term("all", 50)));

    let start = Instant::now();
    let mut graph = Graph::new(&Target::preset("ipu-mk2")?);
    let names = (0..6).map(|index| format!("x{index}"));
    let variables = names
        .map(|name| graph.add_variable(&name, ElementType::Float, 16 * TILES, Mapping::linear()));
    let variables = variables.collect::<Result<Vec<_>>>()?;
    for index in 0..SETS {
        let set = graph.add_compute_set(&format!("set {index}"))?;
        for own in variables.chunks(3) {
            let edges = ["a", "b", "c"].into_iter().zip(own).filter(|_| is_shared || is_split);
            graph.add_vertices(set, &model, 0..TILES, |v| {
                edges.fold(
                    v,
                    |v, (field, &x)| if is_split { v.split(field, x) } else { v.connect(field, x) },
                )
            })?;
        }
    }
    let vertices: u64 = graph.profile()?.steps().map(|step| step.vertices()).sum();
    println!("{vertices} vertices: {:.2?}", start.elapsed());
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    if let Some(peak) = status.lines().find_map(|line| line.strip_prefix("VmHWM:")) {
        println!("peak resident memory: {}", peak.trim());
    }
    Ok(())
}
