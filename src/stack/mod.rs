//! Worst-case stack use: a bound for each entry point, or the functions that prevent one.
//!
//! A [`CallGraph`] is built by hand or, with the `stack` feature, read from object files.
//!
//! ```
//! use vertexcost::stack::{Annotations, CallGraph, Verdict};
//!
//! let mut graph = CallGraph::new();
//! graph.function("compute").own_usage(48).calls(["sort"]);
//! graph.function("sort").own_usage(64).calls(["sort"]);
//!
//! let bound = graph.bound("compute")?;
//! assert_eq!(bound.verdict(), Verdict::Unbounded);
//! assert_eq!(bound.reasons()[0].annotation(), r#"DEF_STACK_USAGE(BYTES, "sort")"#);
//!
//! graph.annotate(&Annotations::new().total_usage("sort", 512))?;
//! assert_eq!(graph.bound("compute")?.bytes(), Some(560));
//! # Ok::<(), vertexcost::Error>(())
//! ```

mod annotations;
mod bound;
mod components;
mod depth;
mod graph;
mod hardware;
mod interrupts;
mod listing;
mod lookup;
mod macros;
mod mismatch;
mod names;
#[cfg(feature = "stack")]
mod read;
mod reason;
mod report;
mod verdict;

pub use annotations::Annotations;
pub(crate) use annotations::split_names;
pub use bound::Bound;
pub use depth::Frame;
pub use graph::{CallGraph, Function};
pub use interrupts::Interrupts;
pub use listing::FunctionBound;
pub use mismatch::Mismatch;
#[cfg(feature = "stack")]
pub(crate) use read::is_side_file;
pub use reason::Reason;
pub use report::{Bounds, Handler, WorstCase};
pub use verdict::{ReasonKind, Verdict};

/// The header that gives C, C++ and assembly the annotation macros.
pub const HEADER: &str = include_str!("stack_size_defs.h");

/// The bit of a size in one of Poplar's `.stack_sizes.NAME` sections that makes it a total.
pub const TOTAL_STACK_USAGE: u64 = 0x8000_0000;

/// The ELF flags of a section of worker code: allocated, executable, and bit 30.
pub const FUNCTION_IS_WORKER: u64 = 0x4000_0006;
