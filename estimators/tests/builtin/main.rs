//! Tests of the built-in estimators and of the `vertexcost` command.

mod names;
mod snapshots;
#[path = "../support/mod.rs"]
mod support;
