//! Options that several commands share.

use std::path::PathBuf;

use crate::cost::Registry;
use crate::error::Result;
use crate::file::{SampleReader, read_target};
use crate::target::Target;

/// What a command estimates on.
#[derive(clap::Args)]
pub(super) struct Estimating {
    /// A preset or a target file; it replaces any target that the input names
    #[arg(long, value_name = "NAME|FILE")]
    target: Option<PathBuf>,
}

impl Estimating {
    pub(super) fn target(&self) -> Result<Option<Target>> {
        self.target.as_ref().map(read_target).transpose()
    }
}

/// A samples file.
#[derive(clap::Args)]
pub(super) struct Samples {
    /// A file of JSON Lines
    samples: PathBuf,
    /// The codelet of the samples that name none
    #[arg(long)]
    codelet: Option<String>,
    #[command(flatten)]
    estimating: Estimating,
}

impl Samples {
    pub(super) fn open<'a>(&self, registry: &'a Registry) -> Result<SampleReader<'a>> {
        let mut reader = SampleReader::open(&self.samples, registry)?;
        if let Some(target) = self.estimating.target()? {
            reader = reader.with_target(target);
        }
        if let Some(codelet) = &self.codelet {
            reader = reader.with_model(registry.get(codelet)?);
        }
        Ok(reader)
    }
}
