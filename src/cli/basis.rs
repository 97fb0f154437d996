//! Marks a result with what it was estimated with, so that `diff` can say when that differs.

use std::fmt;

use serde::Serialize;

use crate::gate::Basis;

/// FNV-1a of the JSON, so that a file's layout and comments do not count.
pub(super) fn digest(value: &impl Serialize) -> Option<String> {
    let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let hash = serde_json::to_vec(value).ok()?.into_iter().fold(0xcbf2_9ce4_8422_2325, mix);
    Some(format!("{hash:016x}"))
}

/// Prints as the result does, and adds the digests to its JSON.
#[derive(Serialize)]
pub(super) struct Marked<'a, T> {
    #[serde(flatten)]
    pub(super) result: T,
    #[serde(flatten)]
    pub(super) basis: &'a Basis,
}

impl<T: fmt::Display> fmt::Display for Marked<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.result.fmt(f)
    }
}
