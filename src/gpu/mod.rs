//! Occupancy and launch parameters of NVIDIA and AMD kernels, with no GPU at hand.
//!
//! Start from an [`Architecture`] and a kernel's [`Resources`](crate::Resources). The formulas and
//! their sources are in `docs/occupancy.md`. [`KernelCode`] and [`FunctionState`] hold what
//! AMD's compiler records of a kernel; see `docs/amd-kernels.md`.

mod advice;
mod calculator;
mod check;
mod function;
mod kernel_code;
mod lds;
mod occupancy;
mod registry;
mod variable;

pub use advice::{OccupancyReport, Reduction};
pub use calculator::LaunchCalculator;
pub use function::{CallingConvention, FunctionFlag, FunctionState};
pub use kernel_code::KernelCode;
pub(crate) use lds::LdsReport;
pub use lds::{LdsLayout, Placement};
pub use occupancy::{Limit, Occupancy};
pub use registry::KernelRegistry;
pub use variable::{KernelArgument, SharedVariable};

pub use crate::target::Architecture;
