//! What a network that was traced on hardware has besides: repeated layers, and no connections.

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
    factor: f64,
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

#[cfg(feature = "profilers")]
impl super::Network {
    /// Adds a layer that reads tensors of its own.
    pub(crate) fn add_alone(&mut self, name: &str, layer: super::Layer) {
        let [inputs, outputs] = [&layer.inputs, &layer.outputs]
            .map(|tensors| tensors.iter().map(|tensor| self.push(tensor.clone())).collect());
        let (name, calls) = (name.to_owned(), Calls::ONE);
        self.nodes.push(super::net::Node {
            name,
            layer,
            inputs,
            outputs,
            measured_us: None,
            calls,
        });
    }

    /// Lets the layer that was added last stand for this many calls, each this much slower than
    /// its plan. Such a layer's tensors are its own, and take room only while it runs.
    pub(crate) fn called(&mut self, count: u64, factor: f64) {
        self.is_traced = true;
        self.nodes.last_mut().into_iter().for_each(|node| node.calls = Calls { count, factor });
    }
}

#[cfg(feature = "profilers")]
impl super::NetworkProfile {
    /// Puts the layers in the order of how much longer they were measured to take than estimated.
    pub(crate) fn rank_by_excess(&mut self) {
        let excess = |it: &super::LayerProfile| it.measured_time_us.unwrap_or(0.0) - it.time_us;
        self.layers.sort_by(|a, b| excess(b).total_cmp(&excess(a)));
        self.is_ranked = true;
    }
}
