//! What changed between two results, and where.

use std::collections::BTreeSet;

use serde::Serialize;

use super::change::{pair, rank};
use super::{Change, Content, Point, SavedResult};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::record::{FORMAT, record};
use crate::graph::{CodeletProfile, Profile, StepProfile};
use crate::model::Unit;

record! {
    /// What changed between two results of one sort. Each list holds only what differs, the
    /// largest change first.
    ///
    /// It prints as the report of `vertexcost diff`, and serializes as that command's JSON.
    ///
    /// ```
    /// use vertexcost::gate::Diff;
    /// # use vertexcost::{Codelet, Cost, CostModel, Kind, Sweep, Target, Vertex};
    /// # let sweep = |setup: u64| {
    /// #     let codelet = Codelet::new("Zero", Kind::Multi, ["Output<Vector<float>> out"])?;
    /// #     let zero = CostModel::new(codelet, move |v: &Vertex, _: &Target| {
    /// #         Ok(Cost::new().term("setup", setup).term("stores", v.field("out")?.size()))
    /// #     });
    /// #     Sweep::new(&zero).over("out", [80, 980]).on(["ipu-mk2"]).run()
    /// # };
    /// # let (old, new) = (sweep(20)?, sweep(30)?);
    ///
    /// let diff = Diff::new(&old, &new)?.with_threshold(5.0)?;
    /// assert!(!diff.passed());
    /// assert_eq!(diff.points()[0].change_percent(), Some(10.0));
    /// assert_eq!(diff.terms()[0].name(), "setup");
    /// println!("{}", diff.to_markdown());
    /// # Ok::<(), vertexcost::Error>(())
    /// ```
    #[derive(Clone, Debug, PartialEq, Serialize)]
    pub struct Diff {
        /// The whole program, or the sum of the points that have an estimate on both sides.
        total: Change => &Change,
        /// The growth that [`Diff::passed`] allows, if any was given.
        threshold_percent: Option<f64>,
        /// Whether nothing is past the threshold.
        passed: bool,
        /// Why it did not pass.
        failures: Vec<String> => &[String],
        /// Compute sets, transfers and control flow over all their runs. They sum to the total.
        compute_sets: Vec<Change> => &[Change],
        /// The rows of a sweep or the samples of a batch.
        points: Vec<Change> => &[Change],
        /// Each codelet's share of its compute set's slowest tile, and the set's exchange, sync
        /// and other cycles, over all runs. They sum to their compute set, but for rounding.
        codelets: Vec<Change> => &[Change],
        /// The terms of a point, or of all a codelet's vertices in one run of a compute set.
        terms: Vec<Change> => &[Change],
        /// Other differences: the target, numbers of runs, time, FLOPs and memory.
        notes: Vec<String> => &[String],
        /// Reasons to doubt the figures of either side.
        caveats: Vec<String> => &[String],
    }
    private {
        format: u64,
        /// What fails any threshold.
        #[serde(skip)]
        losses: Vec<String>,
    }
}

impl Diff {
    /// Compares two profiles, two sweeps or two batches. Compute sets, codelets, terms and the
    /// points of sweeps pair up by name, and the samples of batches by position.
    ///
    /// # Errors
    /// If the results are of different sorts, or have no point in common.
    pub fn new(old: impl Into<SavedResult>, new: impl Into<SavedResult>) -> Result<Self> {
        let mut diff = match (&old.into().0, &new.into().0) {
            (Content::Profile(old), Content::Profile(new)) => Self::of_profiles([old, new]),
            (Content::Sweep(old), Content::Sweep(new)) => Self::of_sweeps([old, new])?,
            (Content::Batch(old), Content::Batch(new)) => Self::of_batches([old, new])?,
            (old, new) => {
                return Err(Error::invalid(format!(
                    "cannot compare a result of `{}` with one of `{}`",
                    old.command(),
                    new.command()
                )));
            }
        };
        let Self { compute_sets, points, codelets, terms, .. } = &mut diff;
        [compute_sets, points, codelets, terms].into_iter().for_each(rank);
        Ok(diff)
    }

    /// Fails the diff if a program's cycles, or those of any one point, grew by more than
    /// `percent`, a graph no longer fits in memory, or a point has lost its estimate.
    ///
    /// # Errors
    /// If `percent` is negative or not finite.
    pub fn with_threshold(mut self, percent: f64) -> Result<Self> {
        if !(0.0..f64::INFINITY).contains(&percent) {
            let message = format!("a threshold is a percentage of 0 or more, not {percent}");
            return Err(Error::new(ErrorKind::OutOfRange, message));
        }
        self.failures = self.losses.clone();
        match self.points.iter().filter(|point| point.grew_more_than(percent)).count() {
            0 if !self.total.grew_more_than(percent) => {}
            0 => self.failures.push(format!("the cycles grew by more than {percent}%")),
            count => {
                self.failures.push(format!("{count} of the points grew by more than {percent}%"));
            }
        }
        Ok(Self { threshold_percent: Some(percent), passed: self.failures.is_empty(), ..self })
    }

    fn blank() -> Self {
        Self {
            format: FORMAT,
            total: Change::new("total", [None; 2]),
            threshold_percent: None,
            passed: true,
            failures: Vec::new(),
            compute_sets: Vec::new(),
            points: Vec::new(),
            codelets: Vec::new(),
            terms: Vec::new(),
            notes: Vec::new(),
            caveats: Vec::new(),
            losses: Vec::new(),
        }
    }

    fn of_profiles(profiles: [&Profile; 2]) -> Self {
        let mut diff = Self::blank();
        diff.total = Change::new("total", profiles.map(|profile| Some(profile.cycles())));
        diff.note("target", profiles.map(Profile::target));
        diff.note("time in us", profiles.map(|profile| format!("{:.3}", profile.time_us())));
        diff.note("FLOPs", profiles.map(Profile::flops));
        if let [Some(old), Some(new)] = profiles.map(Profile::memory) {
            let fullest = [old, new].map(|memory| memory.fullest_tile_bytes());
            diff.note("bytes on the fullest tile", fullest);
            diff.note("bytes on all tiles", [old, new].map(|memory| memory.total_bytes()));
            if old.fits() && !new.fits() {
                diff.losses.push("the graph no longer fits in memory".to_owned());
            }
        }
        let steps = profiles.map(|profile| profile.steps().map(|step| (step.name(), step)));
        for (name, steps) in pair(steps) {
            diff.add_step(&name, steps);
        }
        let control = profiles.map(|profile| Some(profile.control_cycles()));
        diff.compute_sets.push(Change::new("(control flow)", control));
        diff.add_caveats(profiles.map(|profile| profile.caveats().iter()));
        diff
    }

    fn add_step(&mut self, name: &str, steps: [Option<&StepProfile>; 2]) {
        let all_runs = |step: &StepProfile| step.runs().saturating_mul(step.cycles());
        self.compute_sets.push(Change::new(name, steps.map(|step| step.map(all_runs))));
        if let [Some(old), Some(new)] = steps {
            self.note(&format!("runs of {name}"), [old.runs(), new.runs()]);
        }
        for (part, cycles) in pair(steps.map(|step| step.into_iter().flat_map(shares))) {
            self.codelets.push(Change::new(&part, cycles).under(&[name]));
        }
        let codelets = steps.map(|step| {
            let running = step.filter(|step| step.runs() > 0).into_iter();
            running.flat_map(StepProfile::codelets).map(|codelet| (codelet.name(), codelet))
        });
        for (codelet, sides) in pair(codelets) {
            let unit = sides[1].or(sides[0]).map(CodeletProfile::unit);
            let terms = sides.map(|side| side.into_iter().flat_map(CodeletProfile::terms));
            self.add_terms(&[name, &codelet], unit, terms);
        }
    }

    fn add_terms<'a>(
        &mut self,
        path: &[&str],
        unit: Option<Unit>,
        terms: [impl Iterator<Item = (&'a str, u64)>; 2],
    ) {
        let unit = unit.unwrap_or(Unit::ClockCycles);
        for (term, cycles) in pair(terms).into_iter().filter(|(_, [old, new])| old != new) {
            self.terms.push(Change { unit, ..Change::new(&term, cycles).under(path) });
        }
    }

    fn of_sweeps(sweeps: [&[Point]; 2]) -> Result<Self> {
        // Where each sweep has one codelet or target, it is no part of a point's name, so that
        // two codelets or two targets can be compared.
        let mut diff = Self::blank();
        let mut varies = |what: &str, of: fn(&Point) -> &str| {
            let names =
                sweeps.map(|points| Vec::from_iter(BTreeSet::from_iter(points.iter().map(of))));
            let [[old], [new]] = names.each_ref().map(Vec::as_slice) else { return Some(of) };
            diff.note(what, [old, new]);
            None
        };
        let varied =
            [varies("codelet", |point| &point.codelet), varies("target", |point| &point.target)];
        let name = |point: &Point| {
            let settings = point.parameters.iter().map(|(name, to)| format!("{name}={to}"));
            let place = varied.iter().flatten().map(|of| of(point).to_owned());
            Vec::from_iter(place.chain(BTreeSet::from_iter(settings))).join(" ")
        };
        diff.with_points(sweeps.map(|points| points.iter().map(|point| (name(point), point))))
    }

    fn of_batches(batches: [&[Point]; 2]) -> Result<Self> {
        let [old, new] = batches.map(<[Point]>::len);
        if old != new {
            return Err(Error::invalid(format!(
                "batches pair up by position, but one has {old} samples and the other {new}; \
                 run both on the same samples"
            )));
        }
        let numbered = |(point, number)| (format!("sample {number}"), point);
        Self::blank().with_points(batches.map(|points| points.iter().zip(1..).map(numbered)))
    }

    fn with_points<'a>(
        mut self,
        sides: [impl Iterator<Item = (String, &'a Point)>; 2],
    ) -> Result<Self> {
        let pairs = pair(sides);
        let (mut totals, mut lost) = ([None; 2], 0);
        for (name, points) in &pairs {
            let cycles = points.map(|point| point?.clock_cycles);
            self.points.push(Change::new(name, cycles));
            let [Some(old), Some(new)] = *points else { continue };
            match cycles {
                [Some(before), Some(after)] => {
                    for (total, cycles) in totals.iter_mut().zip([before, after]) {
                        *total = Some(cycles.saturating_add(total.unwrap_or(0)));
                    }
                    let terms = [old, new].map(|point| point.terms.iter().map(|(a, &b)| (a, b)));
                    self.add_terms(&[name], new.unit, terms);
                }
                [Some(_), None] => lost += 1,
                [None, _] => {}
            }
        }
        if lost > 0 {
            self.losses.push(format!("{lost} of the points can no longer be estimated"));
        } else if totals == [None; 2] {
            return Err(Error::invalid("no point has an estimate in both results"));
        }
        self.total = Change::new("total", totals);
        self.add_caveats([0, 1].map(|side| {
            pairs.iter().filter_map(move |pair| pair.1[side]).flat_map(|point| &point.caveats)
        }));
        Ok(self)
    }

    fn note<T: PartialEq + std::fmt::Display>(&mut self, what: &str, [old, new]: [T; 2]) {
        if old != new {
            self.notes.push(format!("{what}: from {old} to {new}"));
        }
    }

    fn add_caveats<'a>(&mut self, sides: [impl Iterator<Item = &'a String>; 2]) {
        let [old, new] = sides.map(BTreeSet::from_iter);
        self.caveats.extend(old.union(&new).map(|&caveat| {
            match (old.contains(caveat), new.contains(caveat)) {
                (true, true) => caveat.clone(),
                (true, false) => format!("{caveat} (old only)"),
                (false, _) => format!("{caveat} (new only)"),
            }
        }));
    }
}

/// What the cycles of all a step's runs are made of.
fn shares(step: &StepProfile) -> impl Iterator<Item = (&str, u64)> {
    let copy = if step.codelets().is_empty() { step.compute_cycles() } else { 0 };
    let others = [
        ("(copy)", copy),
        ("(exchange)", step.exchange_cycles()),
        ("(sync)", step.sync_cycles()),
        ("(host)", step.host_cycles()),
    ];
    let codelets = step.codelets().iter().map(|codelet| {
        (codelet.name(), (step.runs() as f64 * codelet.slowest_tile_cycles()).round() as u64)
    });
    let others = others.map(|(name, cycles)| (name, step.runs().saturating_mul(cycles)));
    codelets.chain(others).filter(|&(_, cycles)| cycles > 0)
}
