//! The names and meanings of the parameters that the formula reads from a target.

use crate::base::error::Result;
use crate::target::{GpuParameters, Target};

macro_rules! gpu_parameters {
    ($(#[doc = $meaning:literal] $name:ident,)*) => {
        #[allow(non_camel_case_types)]
        enum Place {
            $($name,)*
        }

        impl GpuParameters {
            $(
                #[doc = $meaning]
                #[inline]
                pub fn $name(&self) -> f64 {
                    self.0[Place::$name as usize]
                }
            )*
        }

        const MEANINGS: &[(&str, &str)] = &[$((stringify!($name), $meaning.trim_ascii()),)*];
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

const _: () = assert!(MEANINGS.len() <= GpuParameters::MOST);

impl Target {
    /// The parameters of the GPU time model.
    ///
    /// # Errors
    /// If this is no GPU of a known architecture.
    #[inline]
    pub fn gpu_parameters(&self) -> Result<&GpuParameters> {
        let found = self.found_parameters(MEANINGS.iter().map(|known| known.0));
        found.ok_or_else(|| self.is_not("a GPU with a known `arch`, such as `sm_90`"))
    }

    /// What a parameter means, if the SDK itself sets it.
    pub(crate) fn parameter_meaning(&self, name: &str) -> Option<&'static str> {
        let of_gpus = MEANINGS.iter().find(|known| known.0 == name).map(|known| known.1);
        of_gpus.or_else(|| Self::tile_parameter_meaning(name))
    }
}
