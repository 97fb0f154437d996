use super::output::{Outcome, Output};
use crate::base::error::Result;
use crate::cost::Registry;
use crate::report::{CodeletDescription, FamilyList, NameList};

/// List the codelets that have estimators, or describe one
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vertexcost codelets 'BinaryOp1D<ADD,float>'")]
pub(super) struct Codelets {
    /// A codelet, a family, or any part of a name; * matches anything
    pattern: Option<String>,
}

impl Codelets {
    pub(super) fn run(self, registry: &Registry, output: &mut Output) -> Outcome {
        let Some(pattern) = self.pattern else {
            return output.report(&FamilyList::new(registry));
        };
        let names = registry.select(&pattern)?;
        let models = names.iter().map(|name| registry.get(name)).collect::<Result<Vec<_>>>()?;
        output.report(&NameList { codelets: models.iter().map(CodeletDescription::new).collect() })
    }
}
