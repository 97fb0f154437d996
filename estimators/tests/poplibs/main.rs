//! The IPU estimators against the answers of PopLibs' own.

mod cases;
#[path = "../support/mod.rs"]
mod support;
