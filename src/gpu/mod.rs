//! Occupancy and launch parameters of NVIDIA and AMD kernels, with no GPU at hand.
//!
//! Start from an [`Architecture`] and a kernel's [`Resources`](crate::Resources). The formulas and
//! their sources are in `docs/occupancy.md`.

mod advice;
mod calculator;
mod check;
mod occupancy;

pub use advice::{OccupancyReport, Reduction};
pub use calculator::{KernelRegistry, LaunchCalculator};
pub use occupancy::{Limit, Occupancy};

pub use crate::target::Architecture;
