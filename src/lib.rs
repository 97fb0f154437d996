//! Cost models that people can trust: write cycle estimators for IPU codelets, GPU kernels and
//! CPU loops, snapshot-test them, and check them against hardware.
//!
//! A [`Codelet`] declares fields. A [`Vertex`] is one call of it, with sizes and constants. An
//! [`Estimator`] turns a vertex and a [`Target`] into a [`Cost`] of named terms.
//!
//! ```
//! use vertexcost::{Codelet, Cost, CostModel, Count, Estimator, Kind, Result, Target, Vertex};
//!
//! struct RowSums;
//!
//! impl Estimator for RowSums {
//!     fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
//!         let rows = vertex.field("rows")?; // jagged 2D
//!         let passes: Count = vertex.field("passes")?.value()?; // a constant
//!         let width = target.vector_width(rows.element_type());
//!         let vectors: Count = rows.row_sizes()?.map(|n| n.div_ceil(width)).sum();
//!         Ok(Cost::new()
//!             .term("setup", 12)
//!             .term("rows", 5 * rows.size())
//!             .term("vectors", 2 * vectors * passes) // cannot wrap
//!             .flops(rows.element_count() * passes))
//!     }
//! }
//!
//! let fields = ["Vector<Input<Vector<half>>> rows", "unsigned passes"];
//! let model = CostModel::new(Codelet::new("RowSums", Kind::Worker, fields)?, RowSums);
//!
//! let vertex = model.codelet().vertex(|v| v.row_sizes("rows", [96, 7, 512]).value("passes", 2))?;
//! let estimate = model.estimate(&vertex, &Target::preset("ipu-mk2")?)?;
//! assert_eq!(estimate.cycles(), 12 + 15 + 616);
//! # Ok::<(), vertexcost::Error>(())
//! ```
//!
//! # Features
//! All are on by default. Writing and calling estimators needs none of them.
//!
//! | Feature | Adds |
//! |---|---|
//! | `snapshot` | The snapshot macros, through insta |
//! | `files` | The `file` module: graphs, targets, samples and calibrations from TOML, JSON and CSV |
//! | `binary` | The `binary` module: kernels from AMD and NVIDIA binaries |
//! | `stack` | Call graphs from object files; those built by hand need no feature |
//! | `report` | HTML pages, SVG plots and traces |
//! | `progress` | Progress bars on long work |
//! | `cli` | The `cli` module: the whole command line as a function, with all of the above but `snapshot` |

// Code that only the command line calls is unused without it. The default build checks for dead code.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

// The modules are floors: each uses only those above it.
mod base;

mod target;

mod model;

mod cost;

pub mod gpu;

pub mod stack;

#[cfg(feature = "binary")]
pub mod binary;

pub mod graph;

pub mod study;

pub mod gate;

#[cfg(feature = "files")]
pub mod file;

mod report;

#[cfg(feature = "snapshot")]
pub mod snapshot;

#[cfg(feature = "cli")]
pub mod cli;

pub use base::count::Count;
pub use base::error::{Error, ErrorKind, Result};
pub use cost::{
    Calibration, Cost, CostModel, Cycles, Estimate, Estimator, Family, Loop, Parameter, Point,
    Registry, Setting, Space, TemplateArguments, split,
};
pub use model::{
    Codelet, Direction, Draft, Field, FieldDeclaration, FieldId, FieldKey, FieldType, Kind, Launch,
    LaunchMode, Resources, Row, Unit, Values, Vertex, Work,
};
pub use study::sweep::{Sweep, geometric};
pub use target::{
    Cpu, CustomType, ElementType, Gpu, GpuParameters, ListLayout, MachineKind, Target, TileMachine,
    VectorLayout,
};
