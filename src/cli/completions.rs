use clap_complete::Shell;

use super::output::{Outcome, Output};

/// Print a script that completes commands and flags in your shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(vertexcost completions bash)")]
pub(super) struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self, mut command: clap::Command, output: &mut Output) -> Outcome {
        // A user's own binary has another name, and completes under that.
        let program = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
        let name = program.file_stem().and_then(|name| name.to_str()).unwrap_or("vertexcost");
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, name, &mut script);
        output.text(&String::from_utf8_lossy(&script))
    }
}
