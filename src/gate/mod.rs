//! Checks that stop a cost from regressing: a [`Budget`] for one result, and the [`Diff`] of two.
//!
//! Snapshots with a tolerance are in [`assert_cost_snapshot!`](crate::assert_cost_snapshot).

mod budget;
mod change;
mod diff;
mod saved;

pub use budget::{Budget, Budgeted};
pub use change::Change;
pub use diff::Diff;
pub use saved::SavedResult;
pub(crate) use saved::{Content, Point};
