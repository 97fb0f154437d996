//! The constants of the GPU time model, and which values a GPU starts with.

use super::Architecture;
use super::gpu_constants::{Constants, FAMILIES, MEASURED};
use super::parameters::Parameters;

macro_rules! gpu_parameters {
    ($(#[doc = $meaning:literal] $name:ident,)*) => {
        /// The named parameters of a GPU that the time model reads, found once and not for each
        /// estimate. [`Target::with`](super::Target::with) changes them.
        ///
        /// ```
        /// let slow_host = vertexcost::Target::preset("h100_sxm")?.with("launch_us", 6)?;
        /// assert_eq!(slow_host.gpu_parameters()?.launch_us(), 6.0);
        /// # Ok::<(), vertexcost::Error>(())
        /// ```
        #[derive(Clone, Debug, PartialEq)]
        pub struct GpuParameters {
            $($name: f64,)*
        }

        impl GpuParameters {
            $(
                #[doc = $meaning]
                #[inline]
                pub fn $name(&self) -> f64 {
                    self.$name
                }
            )*

            pub(super) fn among(parameters: &Parameters) -> Option<Self> {
                Some(Self { $($name: parameters.get(stringify!($name))?,)* })
            }
        }

        /// Names and meanings, in the order of the values in `gpu_constants.rs`.
        pub(super) const GPU_PARAMETERS: &[(&str, &str)] =
            &[$((stringify!($name), $meaning.trim_ascii()),)*];
    };
}

gpu_parameters! {
    /// Cycles that a load adds to a trip to memory which it shares.
    access_cycles,
    /// Issue slots that a load or a store takes from arithmetic.
    access_slots,
    /// 0 if arithmetic and memory overlap fully, 1 if they add as squares.
    arithmetic_exposure,
    /// Cycles of a barrier, for each warp of the block.
    barrier_cycles,
    /// Cycles to start and retire a block.
    block_cycles,
    /// Picojoules to bring a byte to an SM.
    byte_energy_pj,
    /// Bytes that L2 delivers in a cycle, for each SM.
    cache_bytes_per_cycle,
    /// The working set of which half hits, over the cache's size.
    cache_fill,
    /// Cycles of a load that hits in the cache.
    cache_latency_cycles,
    /// Cycles between the starts of two blocks, over the whole GPU.
    dispatch_cycles,
    /// Nanoseconds that a miss adds to a load.
    dram_latency_ns,
    /// Time that DRAM takes beyond its peak rate's, as a fraction.
    dram_overhead,
    /// What an even mix of reads and writes adds to that fraction.
    dram_turnaround,
    /// Microseconds for each launch of a captured graph.
    graph_launch_us,
    /// Issue slots that any other instruction takes from arithmetic.
    instruction_slots,
    /// Bandwidth of the cache beyond L2, over that of DRAM.
    l3_speedup,
    /// Microseconds for each launch in a stream.
    launch_us,
    /// Time that FP32 multiply-adds wait for registers, as a fraction.
    operand_stall,
    /// 0 if latency and bandwidth overlap fully, 1 if they add as squares.
    queueing,
    /// Nanojoules of a cycle in which an SM computes.
    sm_energy_nj,
    /// Cycles that a block lives on, to store what it has loaded.
    store_cycles,
    /// Cycles that each warp adds to the start of its block.
    warp_cycles,
}

const _: () = assert!(size_of::<Constants>() == GPU_PARAMETERS.len() * size_of::<f64>());

/// The constants of a preset that was fitted to measurements.
pub(super) fn of_preset(name: &str) -> Option<&'static Constants> {
    find(&MEASURED, name)
}

/// Replaces the constants that are missing, or are still those of the family before.
pub(super) fn change_family(
    parameters: &mut Parameters,
    before: Option<Architecture>,
    after: Option<Architecture>,
) {
    let (before, Some(after)) = (before.and_then(of_family), after.and_then(of_family)) else {
        return;
    };
    for (place, (name, _)) in GPU_PARAMETERS.iter().enumerate() {
        let inherited = before.map(|constants| constants[place]);
        if parameters.get(name).is_none_or(|value| Some(value) == inherited) {
            parameters.set(name, after[place]);
        }
    }
}

/// The constants of the family that is most like an architecture.
fn of_family(architecture: Architecture) -> Option<&'static Constants> {
    let nvidia = architecture.name().strip_prefix("sm_").and_then(|number| number.parse().ok());
    let family = match (architecture.0.amd_version, nvidia) {
        (Some([(10..), _, _]), _) => "gfx1030",
        (Some([9, (4..), _]), _) => "gfx942",
        (Some(_), _) => "gfx908",
        (None, Some(..75_u32)) => "sm_70",
        (None, Some(75)) => "sm_75",
        (None, Some(80)) => "sm_80",
        (None, Some(81..89)) => "sm_86",
        (None, Some(89 | 120..)) => "sm_89",
        (None, _) => "sm_90",
    };
    find(&FAMILIES, family)
}

fn find(table: &'static [(&str, Constants)], name: &str) -> Option<&'static Constants> {
    table.iter().find(|(known, _)| *known == name).map(|(_, constants)| constants)
}
