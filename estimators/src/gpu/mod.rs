//! Estimators for GPU kernels. Each describes its work to one model of a launch, [`launch_cost`],
//! and yours can too. `docs/gpu-time.md` gives the model, and `docs/accuracy.md` its error.
//!
//! ```
//! use vertexcost::Target;
//!
//! let product = vertexcost_estimators::registry().get("gpu::MatMul<float>")?;
//! let vertex = product.vertex([("m", 4096), ("n", 4096), ("k", 4096)])?;
//! let estimate = product.estimate(&vertex, &Target::preset("a100_sxm_80")?)?;
//! assert!((7000.0..9000.0).contains(&estimate.time_us()));
//! # Ok::<(), vertexcost::Error>(())
//! ```

mod elementwise;
mod matmul;
mod rows;
mod stated;
mod stream;

use vertexcost::{Cost, Count, Launch, Parameter, Registry, Resources, Result, Target, Work};

/// The widest load or store of one thread.
const ACCESS_BYTES: u64 = 16;

/// What a launch costs on a GPU: [`vertexcost::gpu::launch_cost`], which needs only the SDK.
///
/// # Errors
/// As that function.
#[inline]
pub fn launch_cost(
    work: &Work,
    launch: &Launch,
    resources: &Resources,
    target: &Target,
) -> Result<Cost> {
    vertexcost::gpu::launch_cost(work, launch, resources, target)
}

pub(crate) fn register(registry: &mut Registry) {
    // Snapshots and audits use one GPU of each vendor.
    let gpus =
        ["a100_sxm_80", "mi300x"].map(|name| Target::preset(name).expect("the preset is valid"));
    for family in [stream::family(), elementwise::family(), rows::family(), matmul::family()] {
        registry.add_family(family.with_targets(gpus.clone()));
    }
    registry
        .add_work_model(stated::model().expect("the built-in kernel is valid").with_targets(gpus));
}

/// Few enough registers that they never limit the occupancy of a simple kernel.
fn light_kernel() -> Resources {
    Resources::new().with_registers(24)
}

/// A parameter that most callers leave alone.
fn optional(range: std::ops::RangeInclusive<u64>, default: u64) -> Parameter {
    Parameter::new("", range).with_default(default).with_examples([default])
}

/// A fault becomes an empty launch, which the vertex refuses.
fn linear(blocks: Count, block: Count) -> Launch {
    Launch::linear(blocks.get().unwrap_or(0), block.get().unwrap_or(0))
}
