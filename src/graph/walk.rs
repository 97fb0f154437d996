//! Walks a program: costs each step once, and works out the time of loops and overlaps.

use std::collections::BTreeMap;
use std::ops::Range;

use super::costed::CostedStep;
use super::phases::{Phase, Phases, whole_program};
use super::program::{Node, Transfer};
use super::quota::{Effort, Quota};
use super::rollup::whole_cycles;
use super::timeline::{Beat, Event, Loop, Overlap, Timeline};
use super::traffic::{Resource, busiest, summed};
use super::{Graph, Program, overlap};
use crate::base::count::Count;
use crate::base::error::Result;

/// One run of a part of the program.
#[derive(Default)]
pub(super) struct Part {
    pub(super) timeline: Timeline,
    pub(super) phases: Phases,
    /// Within an overlap, the cycles for which it keeps each resource busy.
    loads: Option<Vec<(Resource, f64)>>,
}

impl Part {
    fn inner(&self) -> Self {
        Self { loads: self.loads.as_ref().map(|_| Vec::new()), ..Self::default() }
    }

    fn push(&mut self, event: Event, phases: &Phases) -> Result<()> {
        self.timeline.events.push((event, phases.cycles()?));
        self.phases.add(phases, 1);
        Ok(())
    }

    fn load(&mut self, more: &[(Resource, f64)], times: f64, effort: &Effort) -> Result<()> {
        let Some(loads) = &mut self.loads else { return Ok(()) };
        if loads.len() + more.len() > loads.capacity() {
            summed(loads);
            loads.reserve(loads.len() + more.len());
        }
        loads.extend(more.iter().map(|&(resource, cycles)| (resource, cycles * times)));
        effort.spend(4 * more.len() as u64)
    }

    fn loads(&self) -> &[(Resource, f64)] {
        self.loads.as_deref().unwrap_or_default()
    }
}

pub(super) struct Walk<'a> {
    graph: &'a Graph,
    effort: &'a Effort,
    /// The compute sets, then the transfers as they are met.
    pub(super) steps: Vec<CostedStep>,
    transfers: BTreeMap<Transfer, usize>,
    kept: Quota,
    branch_cycles: Count,
}

impl<'a> Walk<'a> {
    pub(super) fn new(graph: &'a Graph, effort: &'a Effort) -> Result<Self> {
        let mut walk = Self {
            graph,
            effort,
            steps: Vec::with_capacity(graph.compute_sets.len()),
            transfers: BTreeMap::new(),
            kept: Quota::STEP_TILES,
            branch_cycles: whole_cycles(graph.target.parameter("branch_cycles").unwrap_or(0.0)),
        };
        for set in 0..graph.compute_sets.len() {
            let step = CostedStep::of_compute_set(set, graph, effort).and_then(|it| walk.keep(it));
            step.map_err(|error| error.under_item("compute_sets", set))?;
        }
        Ok(walk)
    }

    /// Its loads are many and only an overlap needs them, so they are worked out again there.
    fn keep(&mut self, mut step: CostedStep) -> Result<usize> {
        step.loads = Vec::new();
        let figures = [&step.buffers, &step.profile.tile_cycles, &step.link_bytes];
        self.kept = self.kept.after(figures.iter().map(|it| it.0.len() as u64).sum())?;
        self.steps.push(step);
        Ok(self.steps.len() - 1)
    }

    /// Adds one run of `program` to `part`. The whole program runs it `runs` times.
    pub(super) fn add(&mut self, program: &Program, runs: Count, part: &mut Part) -> Result<()> {
        match &program.node {
            Node::Execute(set) => self.step(set.0, runs, part),
            Node::Transfer(transfer) => {
                let step = self.transfer(transfer)?;
                self.step(step, runs, part)
            }
            Node::Decide => {
                part.push(Event::Decide, &Phases::only(Phase::Control, self.branch_cycles))
            }
            Node::Sequence(steps) => steps.iter().try_for_each(|step| self.add(step, runs, part)),
            Node::Repeat(0, _) | Node::Overlap { items: Some(0), .. } => Ok(()),
            Node::Repeat(1, body) => self.add(body, runs, part),
            Node::Repeat(times, body) => self.repeat(*times, &Program::default(), body, runs, part),
            Node::While(0, parts) => self.add(&parts[0], runs, part),
            Node::While(times, parts) => self.repeat(*times, &parts[0], &parts[1], runs, part),
            Node::Overlap { items, lanes } => self.overlap(*items, lanes, runs, part),
            Node::Invalid(error) => Err(error.clone()),
        }
    }

    fn transfer(&mut self, transfer: &Transfer) -> Result<usize> {
        if let Some(&step) = self.transfers.get(transfer) {
            return Ok(step);
        }
        self.transfers.insert(transfer.clone(), self.steps.len());
        self.keep(transfer.cost(self.graph, self.effort)?)
    }

    fn step(&mut self, position: usize, runs: Count, part: &mut Part) -> Result<()> {
        let step = &mut self.steps[position];
        step.profile.runs = whole_program(runs + step.profile.runs)?;
        if part.loads.is_some() {
            part.load(&step.all_loads(self.graph, self.effort)?, 1.0, self.effort)?;
        }
        part.push(Event::Step(position), &Phases::of_step(&step.profile))
    }

    fn repeat(
        &mut self,
        times: u64,
        condition: &Program,
        body: &Program,
        runs: Count,
        part: &mut Part,
    ) -> Result<()> {
        let mut phases = Phases::default();
        let mut run = |program, times: Count| {
            let mut inner = part.inner();
            self.add(program, runs * times, &mut inner)?;
            phases.add(&inner.phases, times);
            part.load(inner.loads(), times.as_f64(), self.effort).map(|()| inner.timeline)
        };
        let is_while = !matches!(&condition.node, Node::Sequence(steps) if steps.is_empty());
        let condition =
            if is_while { run(condition, Count::new(times) + 1)? } else { Timeline::default() };
        let body = run(body, times.into())?;
        part.push(Event::Loop(Box::new(Loop { times, condition, body })), &phases)
    }

    fn overlap(
        &mut self,
        items: Option<u64>,
        programs: &[Program],
        runs: Count,
        part: &mut Part,
    ) -> Result<()> {
        let (mut lanes, times) = (Vec::new(), items.unwrap_or(1));
        let mut held = 0;
        for program in programs {
            let mut lane = Part { loads: Some(Vec::new()), ..Part::default() };
            self.add(program, runs * times, &mut lane)?;
            part.load(lane.loads(), times as f64, self.effort)?;
            held += lane.loads().len();
            self.effort.hold(held)?;
            lanes.push(lane);
        }
        let (mut phases, mut beats) = (Phases::default(), Vec::new());
        let schedule = match items {
            None => vec![(0..lanes.len(), 1)],
            Some(items) => schedule(items, lanes.len()),
        };
        for (active, times) in schedule {
            let one = self.together(&lanes[active.clone()])?;
            phases.add(&one, times);
            beats.push(Beat { lanes: active, times, cycles: one.cycles()? });
        }
        let lanes: Vec<_> = lanes.into_iter().map(|lane| lane.timeline).collect();
        let is_pipeline = items.is_some();
        let mut copies = overlap::check(self.graph, &lanes, is_pipeline, &self.steps, self.effort)?;
        copies.iter_mut().for_each(|(_, more)| *more = (times - 1).min(*more));
        part.push(Event::Overlap(Box::new(Overlap { items, lanes, beats, copies })), &phases)
    }

    /// Lanes take as long as the longest, unless something that they share takes longer.
    fn together(&self, lanes: &[Part]) -> Result<Phases> {
        let (mut longest, mut loads) = (Phases::default(), Vec::new());
        for lane in lanes {
            if lane.phases.cycles()? > longest.cycles()? {
                longest = lane.phases;
            }
            loads.extend(lane.loads());
        }
        self.effort.spend(4 * loads.len() as u64)?;
        summed(&mut loads);
        let Some((resource, cycles)) = busiest(&loads) else { return Ok(longest) };
        let phase = match resource {
            Resource::Compute(_) => Phase::Compute,
            Resource::Receiver(_) | Resource::Sender(_) => Phase::Ports,
            Resource::Link(_) => Phase::Links,
            Resource::OffChip => Phase::OffChip,
            Resource::Host => Phase::Host,
        };
        let is_shared = whole_program(cycles)? > longest.cycles()?;
        Ok(if is_shared { Phases::only(phase, cycles) } else { longest })
    }
}

/// The stages that are at work in each beat of a pipeline, and for how many beats in a row.
fn schedule(items: u64, stages: usize) -> Vec<(Range<usize>, u64)> {
    let at_most = |count: usize| items.min(count as u64) as usize;
    let fill = (1..stages).map(|end| (end - at_most(end)..end, 1));
    let full = (stages - at_most(stages)..stages, items - at_most(stages) as u64 + 1);
    let drain = (1..at_most(stages)).rev().map(|left| (stages - left..stages, 1));
    fill.chain([full]).chain(drain).collect()
}
