//! Tests of the audit, the gates, host measurement and the CPU estimators.

mod audit;
mod audit_built_ins;
mod budgets;
mod cpu;
mod diffs;
mod faults;
mod measure;
mod stored;
#[path = "../support/mod.rs"]
mod support;
mod tolerance;
