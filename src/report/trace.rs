//! A profile in the Trace Event format, which Perfetto and Chrome open.

use serde_json::{Value, json};

use crate::graph::{Event, Profile, StepProfile, Timeline};

/// Once there are this many slices, the rest of each repeat becomes one slice.
const MOST_SLICES: usize = 20_000;

impl Profile {
    /// The program as a JSON trace for Perfetto: a slice for each repeat, each run of a step and
    /// each of its phases. Long repeats show their first runs, and the rest as one slice.
    ///
    /// The order of steps is not saved, so a profile that was loaded gives an empty trace.
    pub fn to_trace(&self) -> String {
        let name = |kind, name| json!({"ph": "M", "pid": 1, "tid": 1, "name": kind, "args": {"name": name}});
        let events = vec![name("process_name", self.target()), name("thread_name", "program")];
        let mut trace = Trace { profile: self, events };
        trace.timeline(&self.timeline, 0, MOST_SLICES);
        json!({"displayTimeUnit": "ns", "traceEvents": trace.events}).to_string()
    }
}

struct Trace<'a> {
    profile: &'a Profile,
    events: Vec<Value>,
}

impl Trace<'_> {
    /// `room` is how many slices its repeats may take together.
    fn timeline(&mut self, timeline: &Timeline, mut start: u64, room: usize) {
        let profile = self.profile;
        let repeats = timeline.0.iter().filter(|event| matches!(event, Event::Repeat(..))).count();
        for event in &timeline.0 {
            let cycles = event.cycles(|step| profile.step(step).cycles());
            match event {
                _ if cycles == 0 => {}
                Event::Step(step) => self.step(profile.step(*step), start),
                Event::Decide(_) => self.slice("branch", "control", start, cycles, json!({})),
                Event::Repeat(times, each, body) => {
                    self.slice(&format!("repeat {times}"), "repeat", start, cycles, json!({}));
                    let (full, mut shown) = (self.events.len() + room / repeats, 0);
                    while shown < *times && (shown == 0 || self.events.len() < full) {
                        self.timeline(body, start + shown * each, room / repeats / 4);
                        shown += 1;
                    }
                    let left = times - shown;
                    self.slice(
                        &format!("{left} more times"),
                        "repeat",
                        start + shown * each,
                        left * each,
                        json!({}),
                    );
                }
            }
            start += cycles;
        }
    }

    fn step(&mut self, step: &StepProfile, mut start: u64) {
        let details = json!({"flops": step.flops(), "vertices": step.vertices(), "slowest_tile": step.slowest_tile()});
        self.slice(step.name(), "step", start, step.cycles(), details);
        for (phase, cycles) in step.phases() {
            self.slice(phase, phase, start, cycles, json!({}));
            start += cycles;
        }
    }

    fn slice(&mut self, name: &str, category: &str, start: u64, cycles: u64, mut details: Value) {
        if cycles == 0 {
            return;
        }
        // Viewers count whole nanoseconds. Rounding both ends keeps each slice inside its parent.
        let nanoseconds = |at: u64| {
            (at as f64 / self.profile.cycles() as f64 * self.profile.time_us() * 1e3).round()
        };
        let (begin, end) = (nanoseconds(start), nanoseconds(start + cycles));
        details["cycles"] = cycles.into();
        self.events.push(json!({
            "ph": "X", "pid": 1, "tid": 1, "name": name, "cat": category,
            "ts": begin / 1e3, "dur": (end - begin) / 1e3, "args": details,
        }));
    }
}
