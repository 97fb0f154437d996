//! Studying a cost model: samples and sweeps.

mod audit;
#[cfg(feature = "cli")]
mod axis;
mod calibrate;
mod measure;
mod sample;
mod score;
pub(crate) mod sweep;

pub use audit::{Audit, AuditReport, Finding, FindingKind};
pub use calibrate::{
    Calibrator, Fit, FittedKind, FittedValue, JointCalibrator, JointFit, Loss, calibrate,
};
pub use measure::{Measure, Measurements};
#[cfg(feature = "files")]
pub(crate) use sample::SampleRecord;
pub use sample::{Observation, Sample};
pub use score::{CodeletScore, Prediction, Score, score};
pub use sweep::{SweepRow, SweepTable};
