//! GPUs, and their presets.

use super::figures::machine;
use super::gpu_constants;
use super::{ElementType, MachineKind, Target};
use crate::base::error::Result;

machine! {
    /// The data-sheet figures of a GPU. An SM is what AMD calls a compute unit.
    pub struct Gpu {
        /// Boost clock in MHz.
        clock_mhz: f64 = 0.001..=1e6;
        /// Number of SMs.
        sms: u64 = 1..=1_048_576;
        /// Threads in a warp or wavefront.
        warp_threads: u64 = 1..=1024, 32;
        /// Most threads resident on one SM.
        max_threads_per_sm: u64 = 1..=1_048_576;
        /// Peak FP32 rate without tensor or matrix units, in GFLOP/s.
        fp32_gflop_per_s: f64 = 0.001..=1e12;
        /// Peak FP64 rate without tensor or matrix units, in GFLOP/s; 0 if not known.
        fp64_gflop_per_s: f64 = 0..=1e12, 0;
        /// Peak DRAM bandwidth in GB/s.
        dram_gb_per_s: f64 = 0.001..=1e12;
        /// L2 cache in MiB.
        l2_mib: f64 = 0..=1e9;
        /// Last-level cache beyond L2 in MiB.
        l3_mib: f64 = 0..=1e9, 0;
        /// Power limit of the board in watts; 0 if there is none.
        board_watts: f64 = 0..=1e9, 0;
    }
}

impl Gpu {
    /// The widest access of one thread.
    pub(super) const ACCESS_BITS: u64 = 128;

    pub(super) fn flops_per_cycle(&self, element: ElementType) -> f64 {
        let gflop_per_s = match element {
            ElementType::Float => self.fp32_gflop_per_s,
            ElementType::Double => self.fp64_gflop_per_s,
            _ => 0.0,
        };
        gflop_per_s * 1e3 / self.clock_mhz
    }
}

const KEYS: [&str; 10] = [
    "sms",
    "warp_threads",
    "max_threads_per_sm",
    "clock_mhz",
    "fp32_gflop_per_s",
    "fp64_gflop_per_s",
    "dram_gb_per_s",
    "l2_mib",
    "l3_mib",
    "board_watts",
];

/// Name, architecture and the figures of [`KEYS`], from the vendors' data sheets. The watts are
/// nominal, and unchecked.
#[rustfmt::skip]
pub(super) const PRESETS: [(&str, &str, [u32; 10]); 17] = [
    ("v100_pcie", "sm_70", [80, 32, 2048, 1380, 14131, 7066, 900, 6, 0, 250]),
    ("t4", "sm_75", [40, 32, 1024, 1590, 8141, 254, 320, 4, 0, 70]),
    ("a100_pcie_40", "sm_80", [108, 32, 2048, 1410, 19492, 9746, 1555, 40, 0, 250]),
    ("a100_sxm_40", "sm_80", [108, 32, 2048, 1410, 19492, 9746, 1555, 40, 0, 400]),
    ("a100_pcie_80", "sm_80", [108, 32, 2048, 1410, 19492, 9746, 1935, 40, 0, 300]),
    ("a100_sxm_80", "sm_80", [108, 32, 2048, 1410, 19492, 9746, 2039, 40, 0, 400]),
    ("a40", "sm_86", [84, 32, 1536, 1740, 37417, 585, 696, 6, 0, 300]),
    ("l4", "sm_89", [58, 32, 1536, 2040, 30290, 473, 300, 48, 0, 72]),
    ("l40", "sm_89", [142, 32, 1536, 2490, 90516, 1414, 864, 96, 0, 300]),
    ("h100_sxm", "sm_90", [132, 32, 2048, 1980, 66908, 33454, 3352, 50, 0, 700]),
    ("gh200", "sm_90", [132, 32, 2048, 1980, 66908, 33454, 4023, 60, 0, 900]),
    ("h200_sxm", "sm_90", [132, 32, 2048, 1980, 66908, 33454, 4800, 50, 0, 700]),
    ("mi100", "gfx908", [120, 64, 2560, 1502, 23071, 11535, 1229, 8, 0, 300]),
    ("mi210", "gfx90a", [104, 64, 2048, 1700, 22630, 22630, 1638, 8, 0, 300]),
    ("mi300a", "gfx942", [228, 64, 2048, 2100, 122573, 61286, 5300, 24, 256, 550]),
    ("mi300x", "gfx942", [304, 64, 2048, 2100, 163430, 81715, 5300, 32, 256, 750]),
    ("rx6900xt", "gfx1030", [80, 32, 1024, 2250, 23040, 1440, 512, 4, 128, 300]),
];

/// The preset at `index` of [`PRESETS`].
pub(super) fn preset(index: usize) -> Result<Target> {
    let (name, arch, values) = PRESETS[index];
    let mut target =
        Target::new(name, MachineKind::Gpu, KEYS.into_iter().zip(values))?.with_arch(arch);
    let Some(constants) = gpu_constants::of_preset(name) else { return Ok(target) };
    for (parameter, value) in constants {
        target = target.with_parameter(parameter, value)?;
    }
    Ok(target.with_fitted(true))
}
