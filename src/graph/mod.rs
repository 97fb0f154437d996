//! Whole programs: variables, compute sets of vertices, and control flow, and what they cost.
//!
//! A [`Graph`] gives a [`Profile`]. A planner that ranks many candidates can skip the graph and
//! call [`tile_cycles`] and [`exchange_cycles`], which the profile is made of. The rules are in
//! `docs/tile-model.md`.

mod analysis;
mod builder;
mod compute_set;
mod exchange;
mod hazard;
mod mapping;
mod memory;
mod profile;
mod program;
mod quota;
mod rollup;
mod step;
mod transfer;
mod variable;
mod wiring;

pub use builder::Graph;
pub use compute_set::ComputeSet;
pub use exchange::exchange_cycles;
pub use mapping::Mapping;
pub use memory::{MemoryProfile, MemoryUse};
pub use profile::{Bottleneck, Profile, TileAverages};
pub(crate) use profile::{Event, Timeline};
pub use program::Program;
pub use rollup::tile_cycles;
pub use step::{CodeletProfile, StepProfile};
pub use variable::{Region, Variable};
pub use wiring::Wiring;
