//! Tile machines, and the IPU presets.

use super::figures::machine;
use super::{ElementType, ListLayout, MachineKind, Target, VectorLayout};
use crate::error::Result;

machine! {
    /// The figures of a machine made of tiles, each with its own memory and worker threads.
    pub struct TileMachine {
        /// Clock rate in MHz.
        clock_mhz: f64 = 0.001..=1e6;
        /// Number of tiles.
        tiles: u64 = 1..=1_048_576;
        /// Worker threads that take turns on each tile.
        workers: u64 = 1..=1024;
        /// Width of one load, store or vector operation, in bits.
        data_path_bits: u64 = 1..=65_536, 64;
        /// Memory of each tile, in bytes.
        memory_bytes: u64 = 1..=1e15;
        /// Bytes that a tile receives from others in a clock cycle.
        exchange_bytes_per_cycle: f64 = 0.001..=1e9, 4;
        /// Most bytes that a tile loads in a clock cycle; 0 if not known.
        load_bytes_per_cycle: f64 = 0..=1e9, 0;
        /// Most bytes that a tile stores in a clock cycle; 0 if not known.
        store_bytes_per_cycle: f64 = 0..=1e9, 0;
        /// Most `float` FLOPs of a tile in a clock cycle; 0 if not known.
        float_flops_per_cycle: f64 = 0..=1e9, 0;
        /// Most `half` FLOPs of a tile in a clock cycle; 0 if not known.
        half_flops_per_cycle: f64 = 0..=1e9, 0;
        /// Most `quarter` FLOPs of a tile in a clock cycle; 0 if not known.
        quarter_flops_per_cycle: f64 = 0..=1e9, 0;
    }
}

impl TileMachine {
    pub(super) fn flops_per_tile_cycle(&self, element: ElementType) -> f64 {
        match element {
            ElementType::Float => self.float_flops_per_cycle,
            ElementType::Half => self.half_flops_per_cycle,
            ElementType::Quarter => self.quarter_flops_per_cycle,
            _ => 0.0,
        }
    }
}

pub(super) const PRESETS: [&str; 3] = ["ipu-mk1", "ipu-mk2", "ipu-mk21"];

/// The preset at `index` of [`PRESETS`].
pub(super) fn preset(index: usize) -> Result<Target> {
    const FIGURES: [(&str, [f64; 3]); 9] = [
        ("clock_mhz", [1600.0, 1330.0, 1500.0]),
        ("tiles", [1216.0, 1472.0, 1472.0]),
        ("workers", [6.0; 3]),
        ("memory_bytes", [262_144.0, 638_976.0, 638_976.0]),
        ("load_bytes_per_cycle", [16.0; 3]),
        ("store_bytes_per_cycle", [8.0; 3]),
        ("float_flops_per_cycle", [16.0, 32.0, 32.0]),
        ("half_flops_per_cycle", [64.0, 128.0, 128.0]),
        ("quarter_flops_per_cycle", [0.0, 0.0, 256.0]),
    ];
    let arch = ["ipu1", "ipu2", "ipu21"][index];
    let figures = FIGURES.map(|(key, values)| (key, values[index]));
    let types = ElementType::BUILT_IN.into_iter().filter(|element| match element {
        ElementType::Double | ElementType::BFloat16 => false,
        ElementType::Quarter => arch == "ipu21",
        _ => true,
    });

    use VectorLayout::{OnePtr, ScaledPtr32, ScaledPtr64, ScaledPtr128, ShortSpan, Span};
    let (vectors, list): (&[_], _) = match arch {
        "ipu1" => {
            (&[Span, ShortSpan, OnePtr, ScaledPtr32, ScaledPtr64, ScaledPtr128], ListLayout::DeltaN)
        }
        _ => (&[Span, ShortSpan, OnePtr, ScaledPtr128], ListLayout::DeltaNElements),
    };
    Ok(Target::new(PRESETS[index], MachineKind::Tiles, figures)?
        .with_arch(arch)
        .with_types(types)
        .with_layouts(vectors.iter().copied(), [list]))
}
