//! Scores, calibrations and the files of samples that they read.

#[path = "../support/mod.rs"]
mod support;

mod models;
mod planted;
