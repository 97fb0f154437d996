//! Tests of the SDK's core through its public API.

mod cost;
mod count;
mod field_types;
mod fields;
mod graph_errors;
mod graph_properties;
mod programs;
mod published;
mod registry;
mod schedules;
#[path = "../support/mod.rs"]
mod support;
mod sweeps;
mod targets;
mod typed;
mod vertices;
mod views;
