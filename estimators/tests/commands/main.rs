//! The command line, run as a user runs it.

mod chips;
mod docs;
mod estimate;
mod limits;
mod mistakes;
mod networks;
#[cfg(unix)]
mod outputs;
mod page;
mod parameters;
mod plain_inputs;
mod saved_forms;
mod schemas;
mod stored;
#[path = "../support/mod.rs"]
mod support;
mod trace;
mod usage;
