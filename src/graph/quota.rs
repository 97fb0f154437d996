//! Limits on what a graph holds. A short description can stand for much, such as a vertex on each
//! of a million tiles, so these count what it stands for.

use crate::base::error::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug)]
pub(super) struct Quota {
    used: u64,
    most: u64,
    what: &'static str,
}

impl Quota {
    pub(super) const RECORDS: Self =
        Self::new(50_000_000, "vertices and connected regions together");
    pub(super) const RANGE_RECORDS: Self =
        Self::new(16_000_000, "vertices and connected regions that come from tile ranges");
    pub(super) const VARIABLE_TILES: Self =
        Self::new(200_000_000, "tiles spanned, summed over its variables");
    pub(super) const COPY_TILES: Self =
        Self::new(50_000_000, "tiles written, summed over its distinct copies");

    const fn new(most: u64, what: &'static str) -> Self {
        Self { used: 0, most, what }
    }

    /// What is left after `amount` more.
    #[inline]
    pub(super) fn after(self, amount: u64) -> Result<Self> {
        let used = self.used.saturating_add(amount);
        if used <= self.most { Ok(Self { used, ..self }) } else { Err(self.exceeded()) }
    }

    #[cold]
    fn exceeded(self) -> Error {
        Error::new(ErrorKind::TooLarge, format!("a graph has at most {} {}", self.most, self.what))
    }
}
