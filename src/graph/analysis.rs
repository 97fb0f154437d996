//! Costs each step once, and weighs it by how often the program runs it.

use std::collections::BTreeMap;

use super::compute_set::Members;
use super::exchange::{Exchange, by_tile};
use super::memory::ExchangeBuffers;
use super::profile::{Event, Timeline};
use super::program::{Node, Transfer};
use super::quota::Quota;
use super::rollup::whole_cycles;
use super::{
    Bottleneck, ComputeSet, Graph, MemoryProfile, Profile, Program, StepProfile, TileAverages,
    hazard,
};
use crate::base::count::Count;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::record::FORMAT;
use crate::model::Unit;

impl Graph {
    /// What the program costs.
    ///
    /// # Errors
    /// If two vertices of a compute set write one element, one reads what another writes, a
    /// transfer has no known rate, or a total overflows.
    pub fn profile(&self) -> Result<Profile> {
        let mut buffers = ExchangeBuffers::new(self);
        let mut run = Run {
            graph: self,
            steps: Vec::with_capacity(self.compute_sets.len()),
            transfers: BTreeMap::new(),
            copy_tiles: Quota::COPY_TILES,
            branch_cycles: whole_cycles(self.target.parameter("branch_cycles").unwrap_or(0.0))
                .get()?,
            control_cycles: Count::ZERO,
        };
        for (index, members) in self.compute_sets.iter().enumerate() {
            let step = self.profile_compute_set(members, &mut buffers);
            run.steps.push(step.map_err(|error| error.under_item("compute_sets", index))?);
        }
        let each_once = Program::sequence((0..self.compute_sets.len()).map(ComputeSet));
        let mut timeline = Timeline::default();
        let memory = self.target.tile_machine().is_ok().then(|| MemoryProfile::new(self, &buffers));
        run.walk(self.program.as_ref().unwrap_or(&each_once), 1.into(), &mut timeline)
            .and_then(|()| run.total(timeline, memory.transpose()?))
            .map_err(|error| error.under("program"))
    }

    fn profile_compute_set(
        &self,
        members: &Members,
        buffers: &mut ExchangeBuffers,
    ) -> Result<StepProfile> {
        // Kernels run one after another, so one may use what another wrote.
        if self.target.tile_machine().is_err() {
            return StepProfile::of_vertices(self, members);
        }
        hazard::check(self, members)?;
        let mut step = StepProfile::of_vertices(self, members)?;
        let pairs_share = self.target.parameter("pair_sharing")? != 0.0;
        let inputs = Exchange::of_inputs(&members.reads, &self.variables, pairs_share);
        let (outputs, mut staged) = Exchange::of_outputs(&members.writes, &self.variables);
        step.add_exchange(&inputs, &self.target)?;
        step.add_exchange(&outputs, &self.target)?;
        staged.extend(inputs.received);
        buffers.make_room(by_tile(staged));
        Ok(step)
    }
}

struct Run<'a> {
    graph: &'a Graph,
    /// The compute sets, then the transfers as they are met.
    steps: Vec<StepProfile>,
    transfers: BTreeMap<Transfer, usize>,
    copy_tiles: Quota,
    branch_cycles: u64,
    control_cycles: Count,
}

impl Run<'_> {
    fn walk(&mut self, program: &Program, times: Count, timeline: &mut Timeline) -> Result<()> {
        let step = match &program.node {
            Node::Execute(set) => set.0,
            Node::Transfer(transfer) => self.transfer(*transfer)?,
            Node::Decide => {
                self.control_cycles += times * self.branch_cycles;
                timeline.0.push(Event::Decide(self.branch_cycles));
                return Ok(());
            }
            Node::Sequence(steps) => {
                return steps.iter().try_for_each(|step| self.walk(step, times, timeline));
            }
            Node::Repeat(0, _) => return Ok(()),
            Node::Repeat(1, body) => return self.walk(body, times, timeline),
            Node::Repeat(repeats, body) => {
                let mut inner = Timeline::default();
                self.walk(body, times * *repeats, &mut inner)?;
                let cycles =
                    inner.0.iter().map(|event| event.cycles(|step| self.steps[step].cycles()));
                timeline.0.push(Event::Repeat(
                    *repeats,
                    cycles.fold(0, u64::saturating_add),
                    inner,
                ));
                return Ok(());
            }
            Node::Invalid(error) => return Err(error.clone()),
        };
        self.steps[step].runs = whole_program(times + self.steps[step].runs)?;
        timeline.0.push(Event::Step(step));
        Ok(())
    }

    fn transfer(&mut self, transfer: Transfer) -> Result<usize> {
        if let Some(&step) = self.transfers.get(&transfer) {
            return Ok(step);
        }
        if let Transfer::Copy { to, .. } = transfer {
            let tiles = self.graph.variables.of(to).owners.span();
            self.copy_tiles = self.copy_tiles.after(tiles.min(to.size()))?;
        }
        self.transfers.insert(transfer, self.steps.len());
        self.steps.push(transfer.profile(self.graph)?);
        Ok(self.steps.len() - 1)
    }

    fn total(mut self, timeline: Timeline, memory: Option<MemoryProfile>) -> Result<Profile> {
        let (graph, steps) = (self.graph, &self.steps);
        let sum = |part: fn(&StepProfile) -> u64| {
            whole_program(steps.iter().map(|step| Count::new(step.runs) * part(step)).sum())
        };
        let (compute, host) = (sum(StepProfile::compute_cycles)?, sum(StepProfile::host_cycles)?);
        let (exchange, sync) = (sum(StepProfile::exchange_cycles)?, sum(StepProfile::sync_cycles)?);
        let control = whole_program(self.control_cycles)?;
        let cycles = whole_program(Count::new(compute) + exchange + sync + host + control)?;

        let tiles = graph.tiles() as f64;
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
        let times = [
            (Bottleneck::Host, host),
            (Bottleneck::Exchange, exchange + sync),
            (Bottleneck::Compute, compute + control),
        ];
        let flops = steps.iter().map(|step| u128::from(step.runs) * u128::from(step.flops));
        Ok(Profile {
            format: FORMAT,
            target: graph.target.name().to_owned(),
            machine: Some(graph.target.clone()),
            target_kind: graph.target.kind(),
            fitted: graph.target.gpu().is_ok().then(|| graph.target.is_fitted()),
            tiles: graph.tiles(),
            cycles,
            unit: Unit::ClockCycles,
            time_us: cycles as f64 / graph.target.clock_mhz(),
            flops: flops.into_iter().try_fold(0, u128::checked_add).ok_or_else(too_long)?,
            compute_cycles: compute,
            exchange_cycles: exchange,
            sync_cycles: sync,
            host_cycles: host,
            control_cycles: control,
            bound: times
                .into_iter()
                .max_by_key(|&(_, cycles)| cycles)
                .map_or(Bottleneck::Compute, |most| most.0),
            balance: if compute > 0 { tile_averages.compute / compute as f64 } else { 1.0 },
            peak_flops_percent: (self.tile_cycles_at_peak().filter(|_| cycles > 0))
                .map(|at_peak| 100.0 * at_peak / tiles / cycles as f64),
            tile_averages,
            caveats: self.caveats(memory.as_ref()),
            memory,
            timeline,
            transfers: self.steps.split_off(graph.compute_sets.len()),
            compute_sets: self.steps,
        })
    }

    /// How long one tile would need for all the FLOPs, if every type's peak is known.
    fn tile_cycles_at_peak(&self) -> Option<f64> {
        let mut cycles = 0.0;
        for (members, step) in self.graph.compute_sets.iter().zip(&self.steps) {
            for totals in members.totals.values() {
                cycles += step.runs as f64 * totals.cycles_at_peak;
            }
        }
        cycles.is_finite().then_some(cycles)
    }

    fn caveats(&self, memory: Option<&MemoryProfile>) -> Vec<String> {
        let running = self.steps.iter().filter(|step| step.runs > 0);
        let of_codelets = running.flat_map(|step| &step.codelets).flat_map(|codelet| {
            codelet.caveats.iter().map(|caveat| format!("{}: {caveat}", codelet.name))
        });
        let overfull = memory.filter(|memory| !memory.fits).map(|memory| {
            format!("the graph does not fit in memory on {} of the tiles", memory.tiles_over)
        });
        let of_codelets: std::collections::BTreeSet<_> = of_codelets.collect();
        overfull.into_iter().chain(of_codelets).collect()
    }
}

fn whole_program(count: Count) -> Result<u64> {
    count.get().map_err(|_| too_long())
}

fn too_long() -> Error {
    Error::new(
        ErrorKind::Arithmetic,
        "the program's total overflows 2^63 - 1; repeat it less often",
    )
}
