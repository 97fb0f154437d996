//! Tests of the built-in estimators and of the `vertexcost` command.

mod snapshots;
#[path = "../support/mod.rs"]
mod support;
