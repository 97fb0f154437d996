//! Results as text for people.

pub(crate) mod audit;
mod catalogue;
#[cfg(feature = "cli")]
mod classes;
#[cfg(feature = "cli")]
pub(crate) mod csv;
pub(crate) mod diff;
mod fit;
pub(crate) mod gpu;
#[cfg(feature = "binary")]
pub(crate) mod kernels;
#[cfg(feature = "profilers")]
mod measurements;
mod network;
#[cfg(feature = "cli")]
mod outer_items;
#[cfg(feature = "report")]
mod page;
#[cfg(feature = "report")]
mod plot;
mod profile;
mod score;
pub(crate) mod stack;
mod sweep;
mod table;
mod text;
#[cfg(feature = "report")]
mod trace;
#[cfg(feature = "cli")]
pub(crate) mod work;

pub(crate) use catalogue::{
    CodeletDescription, FamilyList, NameList, TargetDescription, TargetList,
};
#[cfg(feature = "cli")]
pub(crate) use classes::ClassList;
pub(crate) use table::Table;
pub(crate) use text::printable;
