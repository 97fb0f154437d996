use super::output::{Outcome, Output, check};
use crate::cost::Registry;

#[derive(clap::Args)]
pub(super) struct Inspect {}

impl Inspect {
    pub(super) fn run(self, _registry: &Registry, _output: &mut Output) -> Outcome {
        check(false)
    }
}
