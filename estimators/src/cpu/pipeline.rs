//! How an out-of-order core runs many short chains of dependent operations.

use vertexcost::{Result, Target};

/// The cycles to enter and leave a function that holds a loop.
pub(super) const CALL_CYCLES: u64 = 10;

pub(super) struct Pipeline {
    instructions_per_cycle: f64,
    window_instructions: f64,
}

impl Pipeline {
    pub(super) fn of(target: &Target) -> Result<Self> {
        target.cpu()?;
        Ok(Self {
            instructions_per_cycle: target.parameter("instructions_per_cycle")?,
            window_instructions: target.parameter("window_instructions")?,
        })
    }

    /// The cycles to issue instructions that wait for nothing.
    pub(super) fn issue(&self, instructions: f64) -> f64 {
        instructions / self.instructions_per_cycle
    }

    /// The cycles that one chain adds to a series of independent ones. The core works on it and
    /// on as many later chains as fit in its window.
    pub(super) fn chain(&self, latency: f64, instructions: f64) -> f64 {
        latency * instructions / (instructions + self.window_instructions)
    }
}

/// What a resource adds to the `busy` cycles that it overlaps with.
pub(super) fn stall(cycles: f64, busy: f64) -> f64 {
    // Unlike `max`, this passes on the NaN of a rate of 0, for the cost to report.
    if cycles < busy { 0.0 } else { cycles - busy }
}
