//! Whole programs: variables, compute sets of vertices, and control flow, and what they cost.
//!
//! A [`Graph`] gives a [`Profile`]. A planner that ranks many candidates can skip the graph and
//! call [`tile_cycles`], [`exchange_cycles`] and [`Traffic`], which the profile is made of. The rules are in
//! `docs/models/tile-model.md`.

mod analysis;
mod blocks;
mod bounds;
mod builder;
mod compute_set;
mod costed;
mod exchange;
mod hazard;
mod layout;
mod liveness;
mod mapping;
mod memory;
mod mesh;
mod overlap;
mod pattern;
mod phases;
mod placing;
mod profile;
mod program;
mod quota;
mod ranges;
mod rollup;
mod rules;
mod sharing;
mod spelling;
mod step;
mod tiles;
mod timeline;
mod traffic;
mod transfer;
mod variable;
mod view;
mod walk;
mod wiring;
mod work;

pub use builder::Graph;
pub use compute_set::ComputeSet;
pub use mapping::Mapping;
pub use memory::{MemoryProfile, MemoryUse};
#[doc(no_inline)]
pub use ndarray::s;
pub(crate) use phases::Phases;
pub use profile::{Bottleneck, Profile, TileAverages};
pub use program::Program;
pub use rollup::tile_cycles;
pub(crate) use rollup::whole_cycles;
pub use step::{CodeletProfile, StepProfile};
pub(crate) use timeline::{Event, Loop, Overlap, Timeline};
pub use traffic::{Traffic, exchange_cycles};
pub(crate) use transfer::cycles_at;
pub use variable::{Region, Variable};
pub use view::View;
pub use wiring::Wiring;
pub(crate) use work::work_model;
