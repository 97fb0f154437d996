use super::output::{Outcome, Output};
use crate::file::schema::FileKind;

/// Print the JSON Schema of a kind of file, for editors to complete and check it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vertexcost schema graph > graph.schema.json")]
pub(super) struct Schema {
    /// The kind of file
    kind: FileKind,
}

impl Schema {
    pub(super) fn run(self, output: &mut Output) -> Outcome {
        output.text(&format_args!("{:#}\n", self.kind.schema().as_value()))
    }
}
