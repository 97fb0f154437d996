use super::output::{Outcome, Output, check};
use crate::cost::Registry;

#[derive(clap::Args)]
pub(super) struct KernelCode {}

impl KernelCode {
    pub(super) fn run(self, _registry: &Registry, _output: &mut Output) -> Outcome {
        check(false)
    }
}
