//! A target's named parameters, in a table that a literal name finds in a few instructions.

/// Names and values in name order, with an open-addressed index over them.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Parameters {
    entries: Vec<(String, f64)>,
    /// Positions in `entries`; its length is a power of two and it is at most a quarter full.
    index: Vec<u32>,
}

const VACANT: u32 = u32::MAX;

/// Has no loop, so it folds to a constant where the name is a literal.
#[inline(always)]
fn hash(name: &str) -> usize {
    let bytes = name.as_bytes();
    let at = |position: usize| u64::from(bytes.get(position).copied().unwrap_or(0));
    let length = bytes.len();
    let sampled = at(0)
        | at(1) << 8
        | at(length / 2) << 16
        | at(length.wrapping_sub(2)) << 24
        | at(length.wrapping_sub(1)) << 32
        | (length as u64) << 40;
    (sampled.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize
}

impl Parameters {
    pub(super) const MOST: usize = 1024;

    #[inline(always)]
    pub(super) fn get(&self, name: &str) -> Option<f64> {
        let mut probe = hash(name);
        loop {
            let position = *self.index.get(probe & self.index.len().wrapping_sub(1))?;
            let (known, value) = self.entries.get(position as usize)?;
            if known == name {
                return Some(*value);
            }
            probe += 1;
        }
    }

    pub(super) fn set(&mut self, name: &str, value: f64) {
        match self.entries.binary_search_by(|(known, _)| known.as_str().cmp(name)) {
            Ok(position) => self.entries[position].1 = value,
            Err(position) => {
                self.entries.insert(position, (name.to_owned(), value));
                self.reindex();
            }
        }
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = (&str, f64)> {
        self.entries.iter().map(|(name, value)| (name.as_str(), *value))
    }

    fn reindex(&mut self) {
        let slots = (4 * self.entries.len()).next_power_of_two();
        self.index = vec![VACANT; slots];
        for (position, (name, _)) in self.entries.iter().enumerate() {
            let mut probe = hash(name) % slots;
            while self.index[probe] != VACANT {
                probe = (probe + 1) % slots;
            }
            self.index[probe] = position as u32;
        }
    }
}
