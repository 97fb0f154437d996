//! The command line, run as a user runs it.

mod docs;
mod estimate;
mod limits;
mod mistakes;
mod page;
mod parameters;
mod saved_forms;
mod schemas;
mod stored;
#[path = "../support/mod.rs"]
mod support;
mod usage;
