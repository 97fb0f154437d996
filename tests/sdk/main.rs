//! Tests of the SDK through its public API.

#[path = "../support/mod.rs"]
mod support;
