//! Studying a cost model: samples and sweeps.

#[cfg(feature = "cli")]
mod axis;
mod sample;
pub(crate) mod sweep;

#[cfg(feature = "files")]
pub(crate) use sample::SampleRecord;
pub use sample::{Observation, Sample};
pub use sweep::{SweepRow, SweepTable};
