//! Which level of memory serves a loop's data, and how fast.

use vertexcost::{Result, Target};

pub(super) const LEVELS: [&str; 4] = ["l1", "l2", "l3", "dram"];
const LINE_BYTES: f64 = 64.0;

/// The share of a repeated sequence that a store of `capacity` has lost by the next pass.
///
/// Ideal least-recently-used replacement would make this a step. Hashed sets and scattered pages
/// spread it from about half the capacity to twice it.
pub(super) fn overflow(size: f64, capacity: f64) -> f64 {
    if size <= 0.0 {
        return 0.0;
    }
    let room = capacity / size;
    let cubed = room * room * room;
    1.0 / (1.0 + cubed * cubed)
}

pub(super) struct Caches {
    capacities: [f64; 3],
    bytes_per_cycle: [f64; 4],
}

impl Caches {
    pub(super) fn of(target: &Target) -> Result<Self> {
        let core = target.cpu()?;
        let [l1, l2, l3] = [core.l1_kib(), core.l2_kib(), core.l3_kib()].map(|n| n as f64 * 1024.0);
        Ok(Self {
            capacities: [l1, l2, l3 * target.parameter("l3_share")?],
            bytes_per_cycle: [
                target.parameter("l1_bytes_per_cycle")?,
                target.parameter("l2_bytes_per_cycle")?,
                target.parameter("l3_bytes_per_cycle")?,
                target.parameter("dram_bytes_per_cycle")?,
            ],
        })
    }

    /// The cycles at each of [`LEVELS`] to move `traffic` bytes in order through `footprint` bytes.
    pub(super) fn stream(&self, traffic: f64, footprint: f64) -> [f64; 4] {
        self.serve(traffic, |capacity| overflow(footprint, capacity))
    }

    /// The cycles of `reads` from random places in `footprint` bytes. Each miss moves a line.
    pub(super) fn gather(&self, reads: f64, footprint: f64) -> f64 {
        let missed = |capacity: f64| (1.0 - capacity / footprint.max(1.0)).max(0.0);
        self.serve(reads * LINE_BYTES, missed)[1..].iter().sum()
    }

    fn serve(&self, traffic: f64, missed: impl Fn(f64) -> f64) -> [f64; 4] {
        let mut reaching = 1.0_f64;
        std::array::from_fn(|level| {
            let beyond = self.capacities.get(level).map_or(0.0, |&size| missed(size).min(reaching));
            let served = std::mem::replace(&mut reaching, beyond) - beyond;
            traffic * served / self.bytes_per_cycle[level]
        })
    }
}
