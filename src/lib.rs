//! Cost models that people can trust: write cycle estimators for IPU codelets, GPU kernels and
//! CPU loops, snapshot-test them, and check them against hardware.
//!
//! A struct of [`Fields`] declares a [`Codelet`], and lends the sizes and constants of a
//! [`Vertex`], which is one call of it. [`Costed`] turns them and a [`Target`] into a [`Cost`] of
//! named terms. The [`manual`] tells the rest, starting from [its tutorial](manual::guides::tutorial).
//!
//! ```
//! use vertexcost::prelude::*;
//!
//! #[derive(Fields)]
//! struct RowSums<'v> {
//!     #[field("Vector<Input<Vector<half>>>")]
//!     rows: Jagged<'v>,
//!     #[field("unsigned", min = 1)]
//!     passes: Count,
//! }
//!
//! impl Costed for RowSums<'_> {
//!     fn cost(&self, target: &Target) -> Result<Cost> {
//!         let width = target.vector_width(self.rows.element_type());
//!         let vectors = self.rows.sum_rows(|n| n.div_ceil(width));
//!         Ok(Cost::new()
//!             .term("setup", 12)
//!             .term("rows", 5 * self.rows.size())
//!             .term("vectors", 2 * vectors * self.passes) // cannot wrap
//!             .flops(self.rows.element_count() * self.passes))
//!     }
//! }
//!
//! let model = RowSums::model()?;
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
//! | `profilers` | In the `file` module: measurements from profilers and benchmark harnesses |
//! | `source` | The `source` module: codelets from Poplar C++ files |
//! | `binary` | The `binary` module: kernels from AMD and NVIDIA binaries |
//! | `ptx` | The `gpu::ptx` module: the work of a kernel from its PTX |
//! | `onnx` | `file::Onnx`: networks from ONNX files |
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

/// What a struct of [`Fields`] lends its fields as, and the planner that calls it statically.
/// [The guide](manual::guides::typed_fields) shows how to write one.
pub mod typed {
    pub use crate::cost::typed::{Domain, Planner, Sketch};
    pub use crate::model::{Jagged, Lend, RowValues, Scalar, Vector, require};
}

pub mod gpu;

#[cfg(feature = "source")]
pub mod source;

pub mod stack;

#[cfg(feature = "binary")]
pub mod binary;

pub mod graph;

pub mod network;

pub mod study;

pub mod gate;

#[cfg(feature = "files")]
pub mod file;

mod report;

#[cfg(feature = "snapshot")]
pub mod snapshot;

#[cfg(feature = "cli")]
pub mod cli;

#[cfg(all(doc, not(doctest)))]
pub mod manual;

pub use base::count::Count;
pub use base::error::{Error, ErrorKind, Result};
pub use cost::typed::{Costed, Fields};
pub use cost::{
    Calibration, Cost, CostModel, Cycles, Estimate, Estimator, Family, Loop, Parameter, Point,
    Registry, Setting, Space, TemplateArguments, split,
};
pub use model::{
    Codelet, Direction, Draft, Field, FieldDeclaration, FieldId, FieldKey, FieldType, Kind, Launch,
    LaunchMode, Mean, Resources, Row, Unit, Values, Vertex, Work,
};
pub use study::sweep::{Sweep, geometric};
pub use target::{
    Cpu, CustomType, ElementType, Gpu, GpuParameters, ListLayout, MachineKind, Target, TileMachine,
    VectorLayout,
};
pub use vertexcost_derive::Fields;

/// What an estimator and its snapshot test need: `use vertexcost::prelude::*;`.
pub mod prelude {
    pub use crate::typed::{Jagged, RowValues, Scalar, Vector};
    pub use crate::{Cost, Costed, Count, ElementType, Fields, Result, Sweep, Target, Values};
}
