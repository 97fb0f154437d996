//! One layer that stands for many calls of a traced operator.

use std::sync::Arc;

use super::Plan;
use crate::base::count::Count;
use crate::base::error::Result;
use crate::graph::{Phases, StepProfile};

/// How a layer's plan is stretched to stand for all the calls of an operator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Calls {
    pub(super) count: u64,
    /// What each call's time is multiplied by.
    pub(super) factor: f64,
}

impl Calls {
    pub(super) const ONE: Self = Self { count: 1, factor: 1.0 };

    pub(super) fn apply(self, plan: &Arc<Plan>) -> Result<Arc<Plan>> {
        if self == Self::ONE {
            return Ok(Arc::clone(plan));
        }
        let scaled = |cycles: u64| (cycles as f64 * self.factor).round() as u64;
        let scale = |cycles: &mut u64| *cycles = scaled(*cycles);
        let (once, mut plan) = (plan, Plan::clone(plan));
        (plan.phases, plan.timeline) = Default::default();
        for (position, step) in plan.steps.iter_mut().enumerate() {
            step.runs = (Count::new(step.runs) * self.count).get()?;
            let StepProfile { exchange_cycles, link_cycles, off_chip_cycles, .. } = step;
            [exchange_cycles, link_cycles, off_chip_cycles].into_iter().for_each(scale);
            scale(&mut step.compute_cycles);
            step.tile_cycles = [(0, step.compute_cycles)].into_iter().collect();
            for codelet in &mut step.codelets {
                scale(&mut codelet.cycles);
                codelet.terms.0.iter_mut().for_each(|(_, cycles)| scale(cycles));
                codelet.slowest_tile_cycles *= self.factor;
            }
            plan.phases.add(&Phases::of_step(step), step.runs);
            plan.timeline.push_runs(position, step.runs, step.cycles());
        }
        let in_turn: Count = once.steps.iter().map(|it| Count::new(it.cycles()) * it.runs).sum();
        if in_turn.get()? != once.cycles().get()? {
            // Steps overlap, so their sum is not the plan's time.
            (plan.phases, plan.timeline) = Default::default();
            plan.phases.add(&once.phases.scaled(self.factor), self.count);
            plan.timeline.push_repeat(once.timeline.clone(), self.count);
        }
        Ok(Arc::new(plan))
    }
}
