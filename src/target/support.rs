//! What a target offers and a codelet needs, as bits, so that an estimate checks it in one step.

use super::{ElementType, ListLayout, MachineKind, VectorLayout};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Support(u64);

impl Support {
    /// Offered by no target: whoever needs it takes the slow, complete check.
    pub(crate) const FULL_CHECK: Self = Self(1 << 63);

    pub(crate) fn element(element: ElementType) -> Self {
        match ElementType::BUILT_IN.iter().position(|&known| known == element) {
            Some(position) => Self(1 << position),
            None if element.is_opaque() => Self(0),
            None => Self::FULL_CHECK,
        }
    }

    pub(crate) fn vector(layout: VectorLayout) -> Self {
        Self(1 << (32 + layout as u32))
    }

    pub(crate) fn list(layout: ListLayout) -> Self {
        Self(1 << (48 + layout as u32))
    }

    /// Tile machines run one set of codelet kinds, and GPUs and CPUs the other.
    pub(crate) fn machine(kind: MachineKind) -> Self {
        Self(1 << (56 + u32::from(kind == MachineKind::Tiles)))
    }

    pub(crate) fn offered(self) -> Self {
        Self(self.0 & !Self::FULL_CHECK.0)
    }

    #[inline]
    pub(crate) fn covers(self, needs: Self) -> bool {
        needs.0 & !self.0 == 0
    }
}

impl FromIterator<Self> for Support {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        Self(parts.into_iter().fold(0, |all, part| all | part.0))
    }
}
