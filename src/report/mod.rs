//! Results as text for people.

mod catalogue;
mod sweep;
mod table;
mod text;

pub(crate) use catalogue::{
    CodeletDescription, FamilyList, NameList, TargetDescription, TargetList,
};
pub(crate) use table::Table;
pub(crate) use text::printable;
