//! The constants of the GPU time model, and which values a GPU starts with.

use super::Architecture;
use super::gpu_constants::{FAMILIES, MEASURED};
use super::parameters::Parameters;

/// Names and meanings, in the order of the values in `gpu_constants.rs`.
pub(super) const GPU_PARAMETERS: [(&str, &str); 22] = [
    ("access_cycles", "Cycles that a load adds to a trip to memory which it shares."),
    ("access_slots", "Multiply-adds that a load or a store displaces."),
    ("arithmetic_exposure", "0 if arithmetic and memory overlap fully, 1 if they add as squares."),
    ("barrier_cycles", "Cycles of a barrier, for each warp of the block."),
    ("block_cycles", "Cycles to start and retire a block."),
    ("byte_energy_pj", "Picojoules to bring a byte to an SM."),
    ("cache_bytes_per_cycle", "Bytes that L2 delivers in a cycle, for each SM."),
    ("cache_fill", "The working set of which half hits, over the cache's size."),
    ("cache_latency_cycles", "Cycles of a load that hits in the cache."),
    ("dispatch_cycles", "Cycles between the starts of two blocks, over the whole GPU."),
    ("dram_latency_ns", "Nanoseconds that a miss adds to a load."),
    ("dram_overhead", "Time that DRAM takes beyond its peak rate's, as a fraction."),
    ("dram_turnaround", "What an even mix of reads and writes adds to that fraction."),
    ("graph_launch_us", "Microseconds for each launch of a captured graph."),
    ("instruction_slots", "Multiply-adds that any other instruction displaces."),
    ("l3_speedup", "Bandwidth of the cache beyond L2, over that of DRAM."),
    ("launch_us", "Microseconds for each launch in a stream."),
    ("operand_stall", "Time that FP32 multiply-adds wait for registers, as a fraction."),
    ("queueing", "0 if latency and bandwidth overlap fully, 1 if they add as squares."),
    ("sm_energy_nj", "Nanojoules of a cycle in which an SM computes."),
    ("store_cycles", "Cycles that a block lives on, to store what it has loaded."),
    ("warp_cycles", "Cycles that each warp adds to the start of its block."),
];

pub(super) type Constants = [f64; GPU_PARAMETERS.len()];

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
    for (place, (name, _)) in GPU_PARAMETERS.into_iter().enumerate() {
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
