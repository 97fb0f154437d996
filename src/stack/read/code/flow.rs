//! Carries the registers' state along every path through a function, until nothing changes.

use std::collections::{BTreeMap, BTreeSet};

use super::body::{Body, direct_target};
use super::instruction::{Flow, Instruction};
use super::state::{Move, State, Value};
use super::{Call, Findings};

/// A loop that deepens the stack at one place this often is taken to do so without end.
const MOST_DEEPENINGS: u8 = 16;

/// An instruction's position or, past the last, a table's. All jumps through a table meet there.
type Place = usize;

struct Walk<'a> {
    body: &'a Body<'a>,
    /// The state at each place that starts a run of instructions, and how often it has deepened.
    states: Vec<Option<Box<(State, u8)>>>,
    is_reached: Vec<bool>,
    changed: BTreeSet<Place>,
    /// The returns of calls, which wait since a call may never return. Those to a place that a
    /// jump also leads to come last, so that the jump can settle its depth. Then depth decides.
    returns: BTreeMap<(bool, i64, Place), State>,
    grows: bool,
    /// The deepest that a call or an unread table was reached at, and the frame pointer there.
    deepest_exit: (i64, Value),
}

pub(super) fn follow(body: &Body<'_>, figure: u64) -> Findings {
    let convention = body.convention;
    let count = body.instructions.len();
    let mut walk = Walk {
        body,
        states: vec![None; count + body.tables.len()],
        is_reached: vec![false; count],
        changed: BTreeSet::new(),
        returns: BTreeMap::new(),
        grows: false,
        deepest_exit: (0, Value::Unknown),
    };
    walk.arrive(body.entry, &State::at_entry(convention));
    walk.settle();

    // What is left is reached by an exception or an unread table, or not at all. Where arguments
    // are pushed, they come on top of the whole frame.
    let (mut depth, frame_pointer) = walk.deepest_exit;
    if convention.return_address > 0 {
        depth = depth.max(figure.try_into().unwrap_or(i64::MAX));
    }
    let assumed = State::assumed(convention, depth, frame_pointer);
    for (position, instruction) in body.instructions.iter().enumerate() {
        if !walk.is_reached[position] && !matches!(instruction.flow, Flow::Padding | Flow::Stop) {
            walk.arrive(position, &assumed);
            walk.settle();
        }
    }

    let mut notes = Notes::default();
    for position in 0..count {
        if let Some(start) = &walk.states[position] {
            let mut state = start.0.clone();
            for instruction in walk.run_from(position) {
                notes.take(instruction, &mut state, body);
            }
        }
    }
    notes.findings.is_dynamic |= walk.grows;
    notes.finish(body)
}

impl<'a> Walk<'a> {
    /// The instructions from `first` up to the next that a jump may come from or go to.
    fn run_from(&self, first: Place) -> &'a [Instruction] {
        let all = &self.body.instructions;
        let is_last = |position: usize| {
            !matches!(all[position].flow, Flow::Next | Flow::Padding)
                || self.body.is_target[position + 1]
        };
        // Each part ends in a jump or a stop, so there is a last one.
        &all[first..=(first..all.len()).find(|&position| is_last(position)).unwrap_or(first)]
    }

    fn arrive(&mut self, place: Place, state: &State) {
        match self.states[place].as_deref_mut() {
            None => self.states[place] = Some(Box::new((state.clone(), 0))),
            Some((known, deepenings)) => {
                let before = known.clone();
                known.merge(state);
                if known.depth > before.depth && *deepenings == MOST_DEEPENINGS {
                    (self.grows, known.depth) = (true, before.depth);
                }
                *deepenings += u8::from(known.depth > before.depth);
                if *known == before {
                    return;
                }
            }
        }
        self.changed.insert(place);
    }

    fn settle(&mut self) {
        loop {
            while let Some(place) = self.changed.pop_first() {
                self.leave(place);
            }
            let Some(((is_target, _, place), state)) = self.returns.pop_first() else { return };
            // Where jumps arrive at another depth, this call does not return.
            let differs = |known: &State| known.is_certain && known.depth != state.depth;
            let known = self.states[place].as_deref().filter(|_| is_target);
            if !(state.is_certain && known.is_some_and(|(known, _)| differs(known))) {
                self.arrive(place, &state);
            }
        }
    }

    fn leave(&mut self, place: Place) {
        let (body, count) = (self.body, self.body.instructions.len());
        let Some(mut state) = self.states[place].as_ref().map(|known| known.0.clone()) else {
            return;
        };
        if let Some(table) = place.checked_sub(count) {
            return body.tables[table].targets.iter().for_each(|&case| self.arrive(case, &state));
        }
        let run = self.run_from(place);
        let (last, next) = (&run[run.len() - 1], place + run.len());
        self.is_reached[place..next].fill(true);
        for instruction in run {
            state.execute(instruction, body);
        }
        if let Some(target) = direct_target(last).and_then(|target| body.position(target)) {
            self.arrive(target, &state);
        }
        match last.flow {
            Flow::Next | Flow::Padding | Flow::Branch(_) | Flow::Undecodable => {
                self.arrive(next, &state);
            }
            Flow::Call(_) => {
                self.note_exit(&state, body.convention.return_address > 0);
                let is_code = |&position: &usize| {
                    body.is_target[position]
                        || !matches!(body.instructions[position].flow, Flow::Padding)
                };
                let next = (next..count).find(is_code).unwrap_or(next);
                let waiting = self.returns.entry((body.is_target[next], state.depth, next));
                waiting.and_modify(|waiting| waiting.merge(&state)).or_insert(state);
            }
            Flow::Jump(destination) => match state.value(destination, body) {
                Value::Case(table) => self.arrive(count + table, &state),
                Value::Number(_) => {}
                _ => self.note_exit(&state, true),
            },
            Flow::Stop => {}
        }
    }

    fn note_exit(&mut self, state: &State, counts_depth: bool) {
        let (depth, frame_pointer) = &mut self.deepest_exit;
        if counts_depth {
            *depth = state.depth.max(*depth);
        }
        if let known @ Value::Stack(_) = state.get(self.body.convention.frame_pointer, self.body) {
            *frame_pointer = known;
        }
    }
}

/// Collects the findings from the settled states.
#[derive(Default)]
struct Notes {
    findings: Findings,
    depth: i64,
    /// The deepest place that an instruction names.
    deepest_access: i64,
    /// Whether the stack is also reached by addresses worked out at run time.
    computes_addresses: bool,
    makes_calls: bool,
}

impl Notes {
    fn take(&mut self, instruction: &Instruction, state: &mut State, body: &Body<'_>) {
        self.take_accesses(instruction, state, body);
        let (destination, is_jump) = match instruction.flow {
            Flow::Call(destination) => (Some(state.value(destination, body)), false),
            Flow::Jump(destination) => (Some(state.value(destination, body)), true),
            Flow::Branch(target) => (Some(Value::Number(target)), true),
            _ => (None, false),
        };
        self.makes_calls |= destination.is_some() && !is_jump;
        let stays = direct_target(instruction).and_then(|target| body.position(target)).is_some();
        match destination {
            None => {}
            Some(_) if stays => {}
            Some(Value::Case(_) | Value::SomeCase) if is_jump => {}
            Some(Value::Number(target))
                if body.image.may_be_code(target) || body.ends_at(target) =>
            {
                let is_past_end = is_jump && body.ends_at(target);
                let is_bare = state.is_certain && state.depth == body.convention.return_address;
                self.findings.calls.push(Call { target, is_tail: is_jump && is_bare, is_past_end });
            }
            Some(_) => self.findings.calls_indirectly = true,
        }
        self.findings.has_unknown_code |= matches!(instruction.flow, Flow::Undecodable);
        let moved = state.execute(instruction, body);
        self.findings.is_dynamic |= moved == Move::Dynamic;
        self.findings.loses_stack_pointer |= moved == Move::Lost;
        self.depth = self.depth.max(state.depth);
    }

    fn take_accesses(&mut self, instruction: &Instruction, state: &State, body: &Body<'_>) {
        let mut leaked = (0..32).filter(|register| instruction.leaks >> register & 1 == 1);
        self.computes_addresses |= !state.is_certain
            || (instruction.leaks != 0 && leaked.any(|leaked| state.get(leaked, body).is_stack()));
        match instruction.access.map(|access| state.sum(access, body)) {
            Some(Value::Stack(depth)) => self.deepest_access = self.deepest_access.max(depth),
            Some(Value::SomeStack) => self.computes_addresses = true,
            _ => {}
        }
    }

    /// An index can lead anywhere in the red zone, whatever offset the instruction names.
    fn finish(self, body: &Body<'_>) -> Findings {
        let depth = self.depth.max(body.convention.return_address);
        let whole_zone = depth.saturating_add(body.convention.red_zone);
        let reach = match self.computes_addresses && !self.makes_calls {
            true => whole_zone.max(self.deepest_access),
            false => depth.max(self.deepest_access),
        };
        Findings { depth: depth.unsigned_abs(), reach: reach.unsigned_abs(), ..self.findings }
    }
}
