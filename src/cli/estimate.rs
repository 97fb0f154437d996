use std::path::PathBuf;

use super::basis::Marked;
use super::budget::Limits;
use super::options::Estimating;
use super::output::{Outcome, Output};
use crate::cost::Registry;
use crate::file::{plan_outputs, profile_graph, write_streamed, write_whole};

/// Profile a graph: its cycles, time, FLOPs and memory, and where they go
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vertexcost estimate examples/conv_layer.toml")]
pub(super) struct Estimate {
    /// A graph in TOML or JSON
    graph: PathBuf,
    #[command(flatten)]
    estimating: Estimating,
    /// Also write a self-contained page with a timeline and heat maps
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write a trace that Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    limits: Limits,
}

impl Estimate {
    pub(super) fn run(self, registry: &Registry, output: &mut Output) -> Outcome {
        plan_outputs(self.html.iter().chain(&self.trace))?;
        let registry = &self.estimating.registry(registry)?;
        let profile =
            profile_graph(&self.graph, registry, self.estimating.target(registry)?.as_ref())?;
        if let Some(path) = &self.html {
            write_whole(path, profile.to_html().as_bytes())?;
        }
        if let Some(path) = &self.trace {
            write_streamed(path, |out| profile.write_trace(out))?;
        }
        let basis = self.estimating.basis(profile.machine.as_ref());
        output.report(&Marked { result: &profile, basis: &basis })?;
        Ok(self.limits.check(&profile)?)
    }
}
