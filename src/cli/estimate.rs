use std::path::PathBuf;

use super::options::Estimating;
use super::output::{Outcome, Output};
use crate::cost::Registry;
use crate::file::profile_graph;

/// Profile a graph: its cycles, time, FLOPs and memory, and where they go
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vertexcost estimate examples/conv_layer.toml")]
pub(super) struct Estimate {
    /// A graph in TOML or JSON
    graph: PathBuf,
    #[command(flatten)]
    estimating: Estimating,
}

impl Estimate {
    pub(super) fn run(self, registry: &Registry, output: &mut Output) -> Outcome {
        let profile = profile_graph(&self.graph, registry, self.estimating.target()?.as_ref())?;
        output.report(&profile)
    }
}
