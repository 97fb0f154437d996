//! Estimators over a struct of typed fields.

mod domain;
mod fields;
mod planner;
mod sketch;

pub use domain::Domain;
pub use fields::{Costed, Fields};
pub use planner::Planner;
pub use sketch::Sketch;
