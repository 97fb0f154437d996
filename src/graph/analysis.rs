//! Sums a program's steps into its profile.

use std::collections::BTreeSet;

use super::costed::CostedStep;
use super::phases::{too_long, whole_program};
use super::quota::Effort;
use super::walk::{Part, Walk};
use super::{
    Bottleneck, ComputeSet, Graph, MemoryProfile, Profile, Program, StepProfile, TileAverages,
    rules,
};
use crate::base::count::Count;
use crate::base::error::Result;
use crate::base::record::FORMAT;
use crate::model::Unit;

impl Graph {
    /// What the program costs.
    ///
    /// # Errors
    /// If two vertices of a compute set or two overlapped steps write one element, one reads what
    /// another writes, a transfer has no known rate, or a total overflows.
    pub fn profile(&self) -> Result<Profile> {
        let effort = Effort::default();
        let (mut walk, mut whole) = (Walk::new(self, &effort)?, Part::default());
        let each_once = Program::sequence((0..self.compute_sets.len()).map(ComputeSet));
        walk.add(self.program.as_ref().unwrap_or(&each_once), 1.into(), &mut whole)
            .and_then(|()| self.total(whole, walk.steps, &effort))
            .map_err(|error| error.under("program"))
    }

    fn total(&self, whole: Part, steps: Vec<CostedStep>, effort: &Effort) -> Result<Profile> {
        let Part { timeline, phases, .. } = whole;
        let cycles = phases.cycles()?;
        let memory = rules::of(&self.target).memory(self, &timeline, &steps, effort)?;
        let link_bytes = self.link_bytes(&steps);
        let mut steps: Vec<_> = steps.into_iter().map(|step| step.profile).collect();

        let slowest = steps.iter().map(|step| Count::new(step.runs) * step.compute_cycles);
        let slowest = whole_program(slowest.sum())?;
        let tiles = self.tiles() as f64;
        let mean = |part: &dyn Fn(&StepProfile) -> f64| {
            steps.iter().fold(0.0, |sum, step| sum + step.runs as f64 * part(step)) / tiles
        };
        let tile_averages = TileAverages {
            compute: mean(&StepProfile::summed_tile_cycles),
            compute_active: mean(&|step| match step.codelets.is_empty() {
                true => step.summed_tile_cycles(),
                false => step.codelets.iter().map(|codelet| codelet.cycles as f64).sum(),
            }),
        };
        let flops = steps.iter().map(|step| u128::from(step.runs) * u128::from(step.flops));
        let mut profile = Profile {
            format: FORMAT,
            target: self.target.name().to_owned(),
            machine: Some(self.target.clone()),
            target_kind: self.target.kind(),
            fitted: self.target.gpu().is_ok().then(|| self.target.is_fitted()),
            tiles: self.tiles(),
            cycles,
            unit: Unit::ClockCycles,
            time_us: 0.0,
            flops: flops.into_iter().try_fold(0, u128::checked_add).ok_or_else(too_long)?,
            compute_cycles: 0,
            exchange_cycles: 0,
            link_cycles: 0,
            off_chip_cycles: 0,
            sync_cycles: 0,
            host_cycles: 0,
            control_cycles: 0,
            hidden_cycles: 0,
            bound: Bottleneck::Compute,
            balance: if slowest > 0 { tile_averages.compute / slowest as f64 } else { 1.0 },
            peak_flops_percent: (self.tile_cycles_at_peak(&steps).filter(|_| cycles > 0))
                .map(|at_peak| 100.0 * at_peak / tiles / cycles as f64),
            tile_averages,
            caveats: caveats(&steps, memory.as_ref()),
            memory,
            timeline,
            mesh_columns: self.target.parameter("mesh_columns").map_or(0, |it| it as u64),
            link_bytes,
            transfers: steps.split_off(self.compute_sets.len()),
            compute_sets: steps,
        };
        phases.fill(&mut profile, self.target.clock_mhz())?;
        Ok(profile)
    }

    fn link_bytes(&self, steps: &[CostedStep]) -> Vec<u64> {
        let mut sums = Vec::new();
        for step in steps.iter().filter(|step| step.profile.runs > 0) {
            for (link, bytes) in step.link_bytes.iter() {
                sums.resize(4 * self.tiles() as usize, 0_u64);
                let sum = &mut sums[link as usize];
                *sum = sum.saturating_add(bytes.saturating_mul(step.profile.runs));
            }
        }
        sums
    }

    /// How long one tile would need for all the FLOPs, if every type's peak is known.
    fn tile_cycles_at_peak(&self, steps: &[StepProfile]) -> Option<f64> {
        let mut cycles = 0.0;
        for (members, step) in self.compute_sets.iter().zip(steps) {
            for totals in members.totals.values() {
                cycles += step.runs as f64 * totals.cycles_at_peak;
            }
        }
        cycles.is_finite().then_some(cycles)
    }
}

fn caveats(steps: &[StepProfile], memory: Option<&MemoryProfile>) -> Vec<String> {
    let running = steps.iter().filter(|step| step.runs > 0);
    let of_codelets = running.flat_map(|step| &step.codelets).flat_map(|codelet| {
        codelet.caveats.iter().map(|caveat| format!("{}: {caveat}", codelet.name))
    });
    let of_memory = memory.into_iter().flat_map(MemoryProfile::caveats);
    of_memory.chain(BTreeSet::from_iter(of_codelets)).collect()
}
