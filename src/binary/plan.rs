//! One launch of a compiled kernel, worked out.

use std::str::FromStr;

use serde::Serialize;

use super::Kernel;
use crate::base::error::{Error, Result};
use crate::gpu::{Architecture, LaunchCalculator, OccupancyReport};
use crate::model::{FieldDeclaration, Resources};
use crate::target::Target;

/// How the threads in a block are chosen.
#[derive(Clone, Copy)]
pub(crate) enum BlockSize {
    Largest,
    Best,
    Exactly(u64),
}

impl FromStr for BlockSize {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match &*text.to_ascii_lowercase() {
            "largest" => Ok(Self::Largest),
            "best" => Ok(Self::Best),
            number => number
                .parse()
                .map(Self::Exactly)
                .map_err(|_| Error::invalid("give a number of threads, `largest` or `best`")),
        }
    }
}

#[derive(Serialize)]
pub(crate) struct LaunchPlan<'a> {
    pub(crate) name: &'a str,
    pub(crate) demangled: &'a str,
    pub(crate) target: &'a str,
    pub(crate) fields: Vec<FieldDeclaration>,
    pub(crate) resources: Resources,
    pub(crate) threads: u64,
    pub(crate) blocks: u64,
    pub(crate) grid: [u64; 3],
    pub(crate) block_shape: [u64; 3],
    pub(crate) max_block: u64,
    pub(crate) best_block: u64,
    pub(crate) dynamic_shared: u64,
    /// Blocks that the whole GPU holds at once, if one is named.
    pub(crate) resident_blocks: Option<u64>,
    pub(crate) notes: Vec<&'static str>,
    #[serde(flatten)]
    pub(crate) occupancy: OccupancyReport,
}

impl<'a> LaunchPlan<'a> {
    pub(crate) fn new(
        kernel: &'a Kernel,
        architecture: Architecture,
        threads: u64,
        block: BlockSize,
        dynamic_shared: u64,
    ) -> Result<Self> {
        let codelet = kernel.codelet()?;
        let resources = *codelet.resources();
        let largest = LaunchCalculator::new(&codelet, architecture)?;
        let largest = largest.with_dynamic_shared(dynamic_shared)?;
        let best = largest.clone().with_best_block()?;
        let best_block = best.block();
        let calculator = match block {
            BlockSize::Largest => largest,
            BlockSize::Best => best,
            BlockSize::Exactly(threads) => largest.with_block(threads)?,
        };
        let launch = calculator.launch(threads)?;
        let notes = [
            (kernel.may_take_dynamic_shared() && dynamic_shared == 0).then_some(
                "the kernel may take dynamic shared memory, which this leaves out; give it with \
                 --dynamic-shared",
            ),
            resources.cluster().map(
                |_| "the blocks of a cluster must lie close together, so fewer may be resident",
            ),
        ];
        Ok(Self {
            notes: notes.into_iter().flatten().collect(),
            name: kernel.name(),
            demangled: kernel.demangled(),
            target: kernel.target(),
            fields: codelet.fields().to_vec(),
            resources,
            threads,
            blocks: launch.blocks().get()?,
            grid: launch.grid(),
            block_shape: launch.block(),
            max_block: calculator.max_block(),
            best_block,
            dynamic_shared,
            resident_blocks: None,
            occupancy: architecture.explain_occupancy(
                &resources,
                calculator.block(),
                dynamic_shared,
            )?,
        })
    }

    /// Adds how the launch fills a whole GPU.
    pub(crate) fn on(self, target: &Target) -> Result<Self> {
        let resident = self.occupancy.occupancy().resident_blocks(target.gpu()?.sms());
        Ok(Self { resident_blocks: Some(resident), ..self })
    }
}
