//! Errors, counts, numbers and spellings: what every other module stands on.

pub(crate) mod error;

pub(crate) mod count;
#[cfg(any(feature = "binary", feature = "stack"))]
pub(crate) mod demangle;
pub(crate) mod entries;
#[cfg(any(feature = "binary", feature = "files", feature = "source"))]
pub(crate) mod input;
#[cfg(any(feature = "binary", feature = "files", feature = "source"))]
pub(crate) mod ledger;
pub(crate) mod number;
pub(crate) mod parallel;
pub(crate) mod progress;
pub(crate) mod record;
pub(crate) mod spelling;
