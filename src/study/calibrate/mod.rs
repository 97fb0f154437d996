//! Fits a calibration to measurements. `docs/guides/calibration.md` gives the method.

mod fit;
mod linear;
mod loss;
mod options;
mod pool;
mod problem;
mod restarts;
mod solver;
mod unknown;
mod warnings;

use std::collections::BTreeSet;

pub use self::fit::{Fit, FittedKind, FittedValue};
pub use self::loss::Loss;
pub use self::options::Calibrator;
pub use self::pool::{Pool, PooledFit};
use self::problem::{Problem, Row};
use self::solver::Solver;
use super::score::no_samples;
use super::{Sample, Score, score};
use crate::base::error::{Error, Result};
use crate::base::progress::Progress;
use crate::cost::{Calibration, CalibrationTable};
use crate::target::Target;

/// Fits a fixed overhead and a scale for each term of each codelet, and the target's parameters
/// that the estimators read. What the samples cannot identify stays at its default.
/// [`Calibrator`] has options.
///
/// ```
/// # use vertexcost::{Codelet, Cost, CostModel, Kind, Target, Vertex};
/// use vertexcost::study::{Observation, Sample, calibrate};
/// # let zero = CostModel::new(Codelet::new("Zero", Kind::Worker, ["Output<Vector<float>> out"])?,
/// #     |v: &Vertex, _: &Target| Ok(Cost::new().term("stores", v.field("out")?.size())));
///
/// let mk2 = Target::preset("ipu-mk2")?;
/// let mut samples = Vec::new();
/// for (n, cycles) in [(10, 55.0), (100, 190.0), (400, 640.0), (1000, 1540.0)] {
///     let sample = Sample::at(&zero, [("out", n)], &mk2)?;
///     samples.push(sample.with_observation(Observation::Cycles(cycles))?);
/// }
///
/// let fit = calibrate(&samples)?;
/// let zero = zero.calibrated(fit.calibration())?;
/// assert_eq!(zero.estimate(&zero.vertex([("out", 200)])?, &mk2)?.cycles(), 40 + 300);
/// # Ok::<(), vertexcost::Error>(())
/// ```
///
/// # Errors
/// If there are no samples, they are on different targets, or one cannot be estimated or has no
/// observation above zero.
pub fn calibrate(samples: &[Sample]) -> Result<Fit> {
    Calibrator::new().fit(samples)
}

impl Calibrator {
    /// Fits the samples. Any calibration that their models have already is set aside.
    ///
    /// # Errors
    /// As [`calibrate`], or if an option names an unknown parameter or term.
    pub fn fit(&self, samples: &[Sample]) -> Result<Fit> {
        let samples: Vec<_> = samples.iter().map(Sample::uncalibrated).collect();
        let target = common_target(&samples)?;
        let before = score(&samples)?;
        let (mut rows, mut terms) = (Vec::new(), BTreeSet::new());
        for (index, sample) in samples.iter().enumerate() {
            rows.push(Row::new(index, sample)?);
            terms.extend(sample.estimate()?.terms().map(|(name, _)| name));
        }
        self.check(target, &terms)?;
        let problems = problem::problems(rows, target, self)?;

        let folds: Vec<_> = problems.iter().map(|problem| folds(problem, self.folds)).collect();
        let fits = folds.iter().map(|folds| 1 + folds.len() as u64).sum();
        let progress = Progress::new("calibrating", fits, self.shows_progress);
        let mut values = Vec::new();
        for problem in &problems {
            values.extend(fitted_values(problem)?);
            progress.advance();
        }
        let calibration = calibration(&values, &samples, target)?;
        let after = fit::score_with(&calibration, &samples)?;
        let cross_validated = match folds.iter().any(|folds| folds.len() > 1) {
            true => Some(cross_validate(&problems, &folds, &before, &progress)?),
            false => None,
        };
        let warnings = warnings::warnings(&before, &values);
        Ok(Fit { values, before, after, calibration, warnings, cross_validated })
    }
}

fn common_target(samples: &[Sample]) -> Result<&Target> {
    let target = samples.first().ok_or_else(no_samples)?.target();
    let Some(stranger) = samples.iter().find(|sample| sample.target() != target) else {
        return Ok(target);
    };
    Err(stranger.blame(Error::invalid(format!(
        "a calibration is for one target, but this sample's `{}` differs from the first one's `{}`",
        stranger.target().name(),
        target.name()
    ))))
}

fn fitted_values(problem: &Problem<'_>) -> Result<Vec<FittedValue>> {
    let solver = Solver::solve(problem)?;
    let errors = solver.standard_errors()?;
    let values = problem.unknowns.iter().enumerate().map(|(place, unknown)| {
        let (position, is_identified) = (solver.positions[place], solver.free.contains(&place));
        let value = unknown.value(position);
        FittedValue {
            kind: unknown.kind,
            name: unknown.name.clone(),
            value: if is_identified { significant(value, 6) } else { unknown.default },
            uncertainty: errors[place].map(|error| significant(error * unknown.slope(position), 2)),
            default: unknown.default,
            is_identified,
            codelet: unknown.codelet.clone(),
        }
    });
    Ok(values.collect())
}

/// Rounds, so that a file shows no more digits than a reviewer can use.
fn significant(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

fn calibration(values: &[FittedValue], samples: &[Sample], target: &Target) -> Result<Calibration> {
    let mut table = CalibrationTable::new(target);
    for fitted in values.iter().filter(|value| value.is_identified) {
        let (name, value) = (fitted.name.clone(), fitted.value);
        let codelet = fitted.codelet.clone().map(|name| table.codelets.entry(name).or_default());
        match codelet {
            Some(codelet) if fitted.kind == FittedKind::Overhead => codelet.overhead = value,
            Some(codelet) => codelet.scales.extend([(name, value)]),
            None => table.parameters.extend([(name, value)]),
        }
    }
    let adjusted = table.clone().resolve()?.adjust(target)?;
    for sample in samples {
        let estimate = sample.model().estimate(sample.vertex(), &adjusted);
        let estimate = estimate.map_err(|error| sample.blame(error))?;
        let codelet = table.codelets.entry(sample.model().codelet().name().to_owned()).or_default();
        codelet.range.include(sample.vertex(), estimate.cycles())?;
        for (term, _) in estimate.terms() {
            codelet.scales.entry(term.to_owned()).or_insert(1.0);
        }
    }
    table.resolve()
}

/// Deals the rows out in order of cost, so that each fold spans the range. Repeats of one vertex
/// stay together, or the fit would be tested on what it had seen.
fn folds<'a>(problem: &Problem<'a>, most: usize) -> Vec<Vec<Row<'a>>> {
    if most < 2 {
        return Vec::new();
    }
    let mut rows = problem.rows.clone();
    rows.sort_by(Row::by_cost);
    let alike = || rows.chunk_by(|a, b| (a.codelet, a.uncalibrated) == (b.codelet, b.uncalibrated));
    let mut folds = vec![Vec::new(); alike().count().min(most)];
    alike().zip((0..folds.len()).cycle()).for_each(|(rows, fold)| folds[fold].extend(rows));
    folds
}

/// Predicts each fold from the others. A fold that has no others keeps its uncalibrated figures.
fn cross_validate(
    problems: &[Problem<'_>],
    folds: &[Vec<Vec<Row<'_>>>],
    before: &Score,
    progress: &Progress,
) -> Result<Score> {
    let mut predictions = before.predictions().to_vec();
    for (problem, folds) in problems.iter().zip(folds).filter(|(_, folds)| folds.len() > 1) {
        for (position, held_out) in folds.iter().enumerate() {
            let others = [folds[..position].concat(), folds[position + 1..].concat()].concat();
            let positions = Solver::fold(problem, &others)?;
            for (row, cycles) in held_out.iter().zip(problem.predictions(held_out, &positions)?) {
                let prediction = predictions[row.index].clone();
                let predicted = prediction.observed() * cycles.round() / row.observed;
                predictions[row.index] = prediction.predicting(predicted);
            }
            progress.advance();
        }
    }
    Score::new(predictions)
}
