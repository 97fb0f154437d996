//! One figure before and after, and the pairing of figures by name.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;

use crate::base::record::record;
use crate::model::Unit;

record! {
    /// The cycles of one part of a result, before and after.
    #[derive(Clone, Debug, PartialEq, Serialize)]
    pub struct Change {
        /// The compute set, point, codelet or term.
        name: String => &str,
        /// What it belongs to, from the outside in: a term's compute set and codelet, say.
        path: Vec<String> => &[String],
        /// What the cycles count.
        unit: Unit,
        /// The cycles before; `None` if it was absent or had no estimate.
        old_cycles: Option<u64>,
        /// The cycles after; `None` if it is absent or has no estimate.
        new_cycles: Option<u64>,
        /// The growth in cycles, where an absent figure counts as 0.
        change_cycles: i128,
        /// The growth as a percentage, if there are two figures and the old one is not 0.
        change_percent: Option<f64>,
    }
}

impl Change {
    pub(super) fn new(name: &str, [old, new]: [Option<u64>; 2]) -> Self {
        let change_cycles = i128::from(new.unwrap_or(0)) - i128::from(old.unwrap_or(0));
        let base = old.filter(|&old| old > 0 && new.is_some());
        Self {
            name: name.to_owned(),
            path: Vec::new(),
            unit: Unit::ClockCycles,
            old_cycles: old,
            new_cycles: new,
            change_cycles,
            change_percent: base.map(|old| 100.0 * change_cycles as f64 / old as f64),
        }
    }

    pub(super) fn under(self, path: &[&str]) -> Self {
        Self { path: path.iter().map(|&name| name.to_owned()).collect(), ..self }
    }

    pub(super) fn grew_more_than(&self, percent: f64) -> bool {
        // Growth from 0 is past any percentage.
        self.old_cycles.is_some()
            && self.change_cycles > 0
            && self.change_percent.is_none_or(|grown| grown > percent)
    }
}

/// Keeps what differs, the largest change first.
pub(super) fn rank(changes: &mut Vec<Change>) {
    changes.retain(|change| change.old_cycles != change.new_cycles);
    changes.sort_by_key(|change| Reverse(change.change_cycles.unsigned_abs()));
}

/// Pairs the items of two sides by name, in the order that they first appear. Items of one side
/// that share a name pair up in order, and are told apart by `#2` and so on.
pub(super) fn pair<T>(
    sides: [impl IntoIterator<Item = (impl Into<String>, T)>; 2],
) -> Vec<(String, [Option<T>; 2])> {
    let mut pairs: Vec<(String, [Option<T>; 2])> = Vec::new();
    let mut namesakes: HashMap<String, (Vec<usize>, [usize; 2])> = HashMap::new();
    for (side, items) in sides.into_iter().enumerate() {
        for (name, item) in items {
            let name = name.into();
            let (positions, taken) = namesakes.entry(name.clone()).or_default();
            if taken[side] == positions.len() {
                positions.push(pairs.len());
                let name = match positions.len() {
                    1 => name,
                    number => format!("{name} #{number}"),
                };
                pairs.push((name, [None, None]));
            }
            pairs[positions[taken[side]]].1[side] = Some(item);
            taken[side] += 1;
        }
    }
    pairs
}
