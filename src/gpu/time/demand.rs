//! Stated work, with what was left unsaid filled in.

use crate::base::count::Count;
use crate::model::Work;

/// Loads that a thread is taken to have in flight together, as compilers unroll a loop.
const LOADS_IN_FLIGHT: u64 = 4;

/// The figures of a [`Work`] that has passed its check. Counts of instructions are for one thread.
pub(super) struct Demand {
    pub(super) bytes: f64,
    pub(super) written_bytes: f64,
    pub(super) reread_bytes: f64,
    pub(super) reuse_distance_bytes: f64,
    /// With those spent on padding.
    pub(super) flops: f64,
    pub(super) loads: f64,
    pub(super) stores: f64,
    pub(super) trips: f64,
    pub(super) instructions: f64,
    pub(super) barriers: f64,
}

impl Demand {
    #[inline]
    pub(super) fn new(work: &Work, threads: Count) -> Self {
        let or_none = |count: Option<Count>| count.unwrap_or_default().as_f64();
        let accesses = |bytes: Count| bytes.div_ceil(threads).div_ceil(work.element_type().bytes());
        let written = work.written_bytes();
        let stores = work.stores_per_thread();
        let stores = stores.unwrap_or_else(|| accesses(written.unwrap_or_default()));
        let loads = work.loads_per_thread().unwrap_or_else(|| match written {
            Some(written) => accesses(work.bytes() - written),
            None => accesses(work.bytes()).saturating_sub(stores),
        });
        let trips = work.trips_per_thread().unwrap_or_else(|| loads.div_ceil(LOADS_IN_FLIGHT));
        let (bytes, loads, stores) = (work.bytes().as_f64(), loads.as_f64(), stores.as_f64());
        Self {
            bytes,
            written_bytes: written
                .map_or_else(|| bytes * stores / (loads + stores).max(1.0), Count::as_f64),
            reread_bytes: or_none(work.reread_bytes()),
            reuse_distance_bytes: or_none(work.reuse_distance_bytes()),
            flops: work.flops().as_f64() + or_none(work.padding_flops()),
            loads,
            stores,
            trips: trips.as_f64(),
            instructions: or_none(work.instructions_per_thread()),
            barriers: or_none(work.barriers_per_thread()),
        }
    }
}
