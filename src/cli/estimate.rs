use std::path::PathBuf;

use super::basis::Marked;
use super::budget::Limits;
use super::network::{Networking, is_onnx};
use super::options::Calibrating;
use super::output::{Outcome, Output};
use crate::base::error::{Error, Result};
use crate::cost::Registry;
use crate::file::{find_target, plan_outputs, profile_graph, write_streamed, write_whole};

/// Profile a graph or a network: its cycles, time, FLOPs and memory, and where they go
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  vertexcost estimate examples/conv_layer.toml\n  \
    vertexcost estimate examples/networks/convnet.onnx --target h100_sxm --dim batch=8")]
pub(super) struct Estimate {
    /// A graph in TOML or JSON, or a network in ONNX
    graph: PathBuf,
    /// A preset or a target file; it replaces any target that the input names. Several compare a network's totals
    #[arg(long, value_name = "NAME|FILE")]
    target: Vec<PathBuf>,
    #[command(flatten)]
    calibrating: Calibrating,
    /// Also write a self-contained page with a timeline and heat maps
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Also write a trace that Perfetto opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    networking: Networking,
}

impl Estimate {
    pub(super) fn run(self, registry: &Registry, output: &mut Output) -> Outcome {
        plan_outputs(self.html.iter().chain(&self.trace))?;
        let registry = &self.calibrating.registry(registry)?;
        let targets = self.target.iter().map(|name| find_target(name, registry));
        let targets = targets.collect::<Result<Vec<_>>>()?;
        if !is_onnx(&self.graph) {
            self.networking.refuse_for_graph(&targets)?;
            let profile = profile_graph(&self.graph, registry, targets.first())?;
            self.write_files(|| profile.to_html(), |out| profile.write_trace(out))?;
            let basis = self.calibrating.basis(profile.machine.as_slice());
            output.report(&Marked { result: &profile, basis: &basis })?;
            return Ok(self.limits.check(&profile)?);
        }
        if self.networking.is_comparison(&targets) {
            if self.html.is_some() || self.trace.is_some() {
                return Err(
                    Error::invalid("--html and --trace need one target and one size").into()
                );
            }
            let gate = |profile: &_| self.limits.check_network(profile);
            return self.networking.compare(&self.graph, registry, &targets, gate, output);
        }
        let profile = self.networking.profile(&self.graph, registry, targets.first())?;
        self.write_files(|| profile.to_html(), |out| out.write_all(profile.to_trace().as_bytes()))?;
        self.networking.print(&profile, &self.calibrating.basis(&targets), output)?;
        Ok(self.limits.check_network(&profile)?)
    }

    fn write_files(
        &self,
        page: impl Fn() -> String,
        trace: impl Fn(&mut dyn std::io::Write) -> std::io::Result<()>,
    ) -> Result<()> {
        self.html.iter().try_for_each(|path| write_whole(path, page().as_bytes()))?;
        self.trace.iter().try_for_each(|path| write_streamed(path, |out| trace(out)))
    }
}
