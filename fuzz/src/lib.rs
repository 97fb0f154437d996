//! What the fuzz targets share.

use std::sync::LazyLock;

use vertexcost::Registry;
use vertexcost::stack::CallGraph;

pub static REGISTRY: LazyLock<Registry> = LazyLock::new(vertexcost_estimators::registry);

/// Reads the files, and prints a bound for each of their entry points.
pub fn bound_stacks(files: &[(&str, &[u8])]) {
    if let Ok(graph) = CallGraph::from_files(files.iter().copied()) {
        let _ = graph.bounds([""; 0]).map(|bounds| bounds.to_string());
    }
}
