//! The order in which the steps run, with loops left folded.

use std::ops::Range;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Timeline {
    /// Each with its cycles, which have been checked to fit.
    pub(crate) events: Vec<(Event, u64)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Event {
    /// A position in [`Profile::steps`](super::Profile::steps).
    Step(usize),
    /// The deciding of a branch.
    Decide,
    Loop(Box<Loop>),
    Overlap(Box<Overlap>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Loop {
    pub(crate) times: u64,
    /// It runs before each time, and once more. A repeat has an empty one.
    pub(crate) condition: Timeline,
    pub(crate) body: Timeline,
}

/// Steps that run at once, or the stages of a pipeline.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Overlap {
    /// How many items pass through a pipeline.
    pub(crate) items: Option<u64>,
    pub(crate) lanes: Vec<Timeline>,
    pub(crate) beats: Vec<Beat>,
    /// Variables that a pipeline holds more than once, with how many more times.
    pub(super) copies: Vec<(u32, u64)>,
}

/// Lanes that start together, `times` times in a row.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Beat {
    pub(crate) lanes: Range<usize>,
    pub(crate) times: u64,
    /// Of one time.
    pub(crate) cycles: u64,
}

impl Loop {
    pub(crate) fn name(&self) -> &'static str {
        if self.condition.events.is_empty() { "repeat" } else { "while" }
    }
}

impl Overlap {
    pub(crate) fn name(&self) -> String {
        self.items.map_or("overlap".to_owned(), |items| format!("pipeline {items}"))
    }
}

impl Timeline {
    /// Adds `times` runs of a step that takes `cycles`.
    pub(crate) fn push_runs(&mut self, step: usize, times: u64, cycles: u64) {
        self.push_repeat(Self { events: vec![(Event::Step(step), cycles)] }, times);
    }

    pub(crate) fn push_repeat(&mut self, body: Self, times: u64) {
        if times == 1 {
            return self.events.extend(body.events);
        }
        let cycles = body.cycles();
        let runs = Loop { times, condition: Self::default(), body };
        self.events.push((Event::Loop(Box::new(runs)), times.saturating_mul(cycles)));
    }

    /// Adds lanes that start together, and take `cycles`.
    pub(crate) fn push_overlap(&mut self, lanes: Vec<Self>, cycles: u64) {
        let beats = vec![Beat { lanes: 0..lanes.len(), times: 1, cycles }];
        let overlap = Overlap { items: None, lanes, beats, copies: Vec::new() };
        self.events.push((Event::Overlap(Box::new(overlap)), cycles));
    }

    /// Adds the events of `other`, whose steps now have other positions.
    pub(crate) fn append(&mut self, other: &Self, position: &dyn Fn(usize) -> usize) {
        let start = self.events.len();
        self.events.extend(other.events.iter().cloned());
        renumber(&mut self.events[start..], position);
    }

    pub(crate) fn cycles(&self) -> u64 {
        self.events.iter().fold(0, |sum, event| sum.saturating_add(event.1))
    }

    /// The steps in order, with each loop's once.
    pub(super) fn steps(&self) -> Vec<usize> {
        let mut steps = Vec::new();
        for (event, _) in &self.events {
            match event {
                Event::Step(step) => steps.push(*step),
                Event::Decide => {}
                Event::Loop(it) => {
                    steps.extend([&it.condition, &it.body].map(Self::steps).concat())
                }
                Event::Overlap(it) => steps.extend(it.lanes.iter().flat_map(Self::steps)),
            }
        }
        steps
    }

    /// The most steps that run at once.
    pub(crate) fn width(&self) -> usize {
        let width = |(event, _): &(Event, u64)| match event {
            Event::Step(_) | Event::Decide => 1,
            Event::Loop(it) => it.condition.width().max(it.body.width()),
            Event::Overlap(it) => it.lanes.iter().map(Self::width).sum(),
        };
        self.events.iter().map(width).fold(1, usize::max)
    }
}

fn renumber(events: &mut [(Event, u64)], position: &dyn Fn(usize) -> usize) {
    for (event, _) in events {
        let inner = match event {
            Event::Step(step) => {
                *step = position(*step);
                continue;
            }
            Event::Decide => continue,
            Event::Loop(it) => vec![&mut it.condition, &mut it.body],
            Event::Overlap(it) => it.lanes.iter_mut().collect(),
        };
        inner.into_iter().for_each(|timeline| renumber(&mut timeline.events, position));
    }
}
