use serde::Serialize;

use super::options::{Estimating, Samples};
use super::output::{Outcome, Output, check, complain};
use crate::cost::Registry;
use crate::error::ErrorKind;
use crate::report::printable;

/// Estimate each sample of a file, going on past bad ones
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vertexcost batch examples/samples.jsonl --json")]
pub(super) struct Batch {
    #[command(flatten)]
    samples: Samples,
    #[command(flatten)]
    estimating: Estimating,
}

#[derive(Serialize)]
struct Failed {
    error: String,
    line: Option<u64>,
}

impl Batch {
    pub(super) fn run(self, registry: &Registry, output: &mut Output) -> Outcome {
        let mut failures = 0_u64;
        let registry = self.estimating.registry(registry)?;
        for sample in self.samples.open(&registry, self.estimating.target()?)? {
            match sample.and_then(|sample| Ok((sample.estimate()?, sample))) {
                Ok((estimate, _)) if output.is_json() => output.json_line(&estimate)?,
                Ok((estimate, sample)) => output.text(&format_args!(
                    "{:>5}  {}: {estimate}\n",
                    sample.line().unwrap_or_default(),
                    printable(sample.model().codelet().name())
                ))?,
                Err(error) if error.kind() == ErrorKind::Io => return Err(error.into()),
                Err(error) => {
                    failures += 1;
                    match output.is_json() {
                        true => output
                            .json_line(&Failed { error: error.to_string(), line: error.line() })?,
                        false => complain(&error),
                    }
                }
            }
        }
        if failures > 0 {
            complain(&format_args!("{failures} of the samples could not be estimated"));
        }
        check(failures == 0)
    }
}
