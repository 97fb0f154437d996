use super::output::{Outcome, Output};
use crate::base::error::Result;
use crate::cost::Registry;
use crate::gpu::{Architecture, LdsReport};
use crate::model::{Launch, Resources};

/// Lay out an AMD kernel's LDS as LLVM's allocator does, and show a tighter order
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vertexcost lds 3:1 10:8 5:2 tile=40:16 --dynamic-align 16")]
pub(super) struct Lds {
    /// Variables in bytes, in the order of first use; NAME=SIZE:ALIGN names one
    #[arg(required = true, value_name = "SIZE:ALIGN")]
    variables: Vec<String>,
    /// The alignment of the dynamic LDS that follows them
    #[arg(long, value_name = "N", default_value_t = 1)]
    dynamic_align: u64,
    /// Fail unless a block on this architecture can have so much
    #[arg(long)]
    arch: Option<String>,
}

impl Lds {
    pub(super) fn run(self, _registry: &Registry, output: &mut Output) -> Outcome {
        let arch = self.arch.as_deref().map(str::parse::<Architecture>).transpose()?;
        let variables: Vec<_> =
            self.variables.iter().map(|text| text.parse()).collect::<Result<_>>()?;
        let report = LdsReport::new(&variables, self.dynamic_align)?;
        output.report(&report)?;
        if let Some(arch) = arch {
            let resources = Resources::new().with_shared_bytes(report.layout.lds_size());
            arch.check_launch(&resources, &Launch::linear(1, 1))?;
        }
        Ok(())
    }
}
