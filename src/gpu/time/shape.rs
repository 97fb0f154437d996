//! How a launch's blocks fall on the SMs.

use crate::base::count::Count;
use crate::base::error::Result;
use crate::model::{Launch, Resources};
use crate::target::Target;

pub(super) struct Shape {
    pub(super) blocks: f64,
    pub(super) warps_per_block: f64,
    pub(super) threads: Count,
    /// With the idle lanes of part-filled warps.
    pub(super) lanes: f64,
    pub(super) warps: f64,
    /// Blocks that run at once.
    pub(super) resident: f64,
    /// Rounded up.
    pub(super) waves: f64,
    /// The busiest SM's blocks over the mean.
    pub(super) imbalance: f64,
}

impl Shape {
    #[inline]
    pub(super) fn new(launch: &Launch, resources: &Resources, target: &Target) -> Result<Self> {
        let sms = target.gpu()?.sms();
        let occupancy = target.architecture()?.check_launch(resources, launch)?;
        // The launch has passed, so no count reaches 2^63, and a signed one converts faster.
        let float = |count: u64| count as i64 as f64;
        let [blocks, block] = [launch.grid(), launch.block()].map(|[x, y, z]| x * y * z);
        let resident = blocks.min(occupancy.resident_blocks(sms));
        let warps = float(occupancy.waves_per_block());
        Ok(Self {
            blocks: float(blocks),
            warps_per_block: warps,
            threads: Count::new(blocks * block),
            lanes: float(blocks) * warps * float(occupancy.wave_size()),
            resident: float(resident),
            warps: float(blocks) * warps,
            waves: float(blocks.div_ceil(resident)),
            imbalance: float(blocks.div_ceil(sms)) * (float(sms) / float(blocks)),
        })
    }
}
