//! Reads graphs, targets and samples from files. The formats are in `docs/formats.md`.
//!
//! A path of `-` is standard input. Every error names the file and, where it can, the line.

mod document;
mod input;
mod samples;
mod syntax;
mod target;

pub(crate) use document::FORMAT;
pub use samples::SampleReader;
pub use target::read_target;
