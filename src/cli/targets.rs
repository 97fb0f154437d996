use std::path::PathBuf;

use super::output::{Outcome, Output};
use crate::base::error::Result;
use crate::base::record::FORMAT;
use crate::file::read_target;
use crate::report::{TargetDescription, TargetList};
use crate::target::Target;

/// List the target presets, or describe one target
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vertexcost targets ipu-mk2")]
pub(super) struct Targets {
    /// A preset or a target file
    #[arg(value_name = "NAME|FILE")]
    name: Option<PathBuf>,
}

impl Targets {
    pub(super) fn run(self, output: &mut Output) -> Outcome {
        match self.name {
            Some(name) => {
                output.report(&TargetDescription { format: FORMAT, target: read_target(name)? })
            }
            None => {
                let targets = Target::preset_names().map(Target::preset).collect::<Result<_>>()?;
                output.report(&TargetList { targets })
            }
        }
    }
}
