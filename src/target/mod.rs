//! Element types, layouts, machines and their presets.

mod architecture;
pub(crate) mod architecture_table;
mod cpu;
mod element;
mod figures;
mod gpu;
mod gpu_constants;
mod gpu_parameters;
mod layout;
mod machine;
mod parameters;
mod presets;
mod support;
mod table;
mod tenstorrent;
mod tiles;

pub use architecture::Architecture;
pub use cpu::Cpu;
pub use element::{CustomType, ElementType};
pub use gpu::Gpu;
pub use gpu_parameters::GpuParameters;
pub use layout::{ListLayout, VectorLayout};
pub use machine::{MachineKind, Target};
pub(crate) use support::Support;
#[cfg(feature = "files")]
pub(crate) use table::TargetTable;
pub use tiles::TileMachine;
