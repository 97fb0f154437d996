//! The work of an NVIDIA kernel from its own PTX, with no GPU at hand.
//!
//! A [`Module`] holds [`Kernel`]s. A kernel and a [`Call`] give a [`Derivation`], and
//! [`Kernel::model`] makes an ordinary cost model. `docs/models/ptx.md` says how, and how well.

// Text, then statements, then items, then what a warp runs.
mod operation;
mod syntax;
mod tokens;

mod code;
mod instructions;
mod lower;
mod price;

mod analysis;
mod flow;
mod merging;
mod program;
mod tally;

mod grid;
mod loops;
mod memory;
mod paths;
mod repeats;
mod sampling;
mod warp;

mod books;
mod counts;
mod derivation;
mod kernel;
mod model;

pub use counts::Counts;
pub use derivation::{Derivation, Hotspot};
pub use kernel::{Call, Kernel, Module};
