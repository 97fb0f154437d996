//! One fit over many GPUs. The logarithm of each constant is a sum of effects: of all GPUs, the
//! vendor's line, the kind of memory, the lanes per SM, the family and the GPU itself. Each effect
//! is pulled towards 0, so a GPU without measurements gets what its relatives have in common.

use std::collections::BTreeMap;

use vertexcost::Target;

use crate::Result;
use crate::sets::Case;

/// Each constant's round starting value, and how far its logarithm may differ between vendors.
/// The last is no parameter of a target: it is the host's time for a call of PyTorch.
pub(crate) const PRIORS: [(&str, f64, f64); CONSTANTS] = [
    ("access_cycles", 30.0, 0.5),
    ("access_slots", 8.0, 0.7),
    ("arithmetic_exposure", 0.1, 1.0),
    ("barrier_cycles", 15.0, 0.7),
    ("block_cycles", 400.0, 0.3),
    ("byte_energy_pj", 50.0, 0.3),
    ("cache_bytes_per_cycle", 24.0, 0.3),
    ("cache_fill", 0.9, 0.2),
    ("cache_latency_cycles", 200.0, 0.3),
    ("dispatch_cycles", 1.0, 0.3),
    ("dram_latency_ns", 200.0, 0.3),
    ("dram_overhead", 0.05, 1.0),
    ("dram_turnaround", 0.08, 0.7),
    ("graph_launch_us", 1.2, 0.5),
    ("instruction_slots", 1.0, 0.4),
    ("l3_speedup", 3.2, 0.1),
    ("launch_us", 2.5, 0.3),
    ("operand_stall", 0.1, 1.0),
    ("queueing", 0.4, 0.9),
    ("sm_energy_nj", 1.5, 0.15),
    ("store_cycles", 80.0, 0.5),
    ("warp_cycles", 2.0, 0.7),
    ("call_us", 20.0, 0.2),
];
const CONSTANTS: usize = 23;
const OF_MEMORY: [&str; 2] = ["dram_overhead", "dram_turnaround"];
const OF_LANES: [&str; 1] = ["operand_stall"];
/// No Ada GPU was measured. At their base clocks, the data sheets give an L4's SM half the energy
/// for a cycle that they give a T4's.
const ADA_ENERGY: f64 = 0.5;

/// Each set on each GPU weighs the same, through at most this many of its rows.
const ROWS: usize = 400;
const WEIGHT: f64 = 300.0;
/// The loss is the absolute log error, rounded off below this.
const KNEE: f64 = 0.03;
/// Large enough that whole cycles do not blur a slope.
const NUDGE: f64 = 0.01;
const STEPS: usize = 15;

/// The value of each of [`PRIORS`] for one GPU.
#[derive(Clone, Copy)]
pub(crate) struct Constants(pub(crate) [f64; CONSTANTS]);

impl Constants {
    /// Replaces every parameter of the preset, so nothing of the shipped fit is left.
    pub(crate) fn on(&self, preset: &Target) -> Result<Target> {
        let mut target = preset.clone();
        for (&(name, ..), value) in PRIORS.iter().zip(self.parameters()) {
            target = target.with(name, *value)?;
        }
        Ok(target)
    }

    pub(crate) fn parameters(&self) -> &[f64] {
        &self.0[..CONSTANTS - 1]
    }

    pub(crate) fn call_us(&self) -> f64 {
        self.0[CONSTANTS - 1]
    }
}

/// MI100 and MI210 are one family.
pub(crate) fn family(preset: &Target) -> &str {
    if preset.arch() == "gfx90a" { "gfx908" } else { preset.arch() }
}

/// A level, a group at that level, and a place in [`PRIORS`]. Narrow groups sort first, which
/// keeps the equations sparse as they are solved.
type Effect = (u8, String, usize);

/// The effects on a GPU, each with its spread.
fn effects(preset: &Target) -> Result<Vec<(Effect, f64)>> {
    let (gpu, family) = (preset.gpu()?, family(preset));
    let line = if family.starts_with("sm_") { "nvidia" } else { &family[..4] };
    let has_hbm = line == "gfx9" || matches!(family, "sm_70" | "sm_80" | "sm_90");
    let lanes = gpu.fp32_gflop_per_s() * 500.0 / gpu.clock_mhz() / gpu.sms() as f64;
    let levels: [(&str, f64, Option<&[&str]>); 6] = [
        (preset.name(), 0.5, None),
        (family, 0.6, None),
        (if has_hbm { "hbm" } else { "gddr" }, 1.0, Some(&OF_MEMORY)),
        (if lanes > 96.0 { "128 lanes" } else { "64 lanes" }, 1.5, Some(&OF_LANES)),
        (line, 1.0, None),
        ("all", 1.5, None),
    ];
    let mut effects = Vec::new();
    for (level, (group, scale, only)) in (0..).zip(levels) {
        for (place, (name, _, spread)) in PRIORS.into_iter().enumerate() {
            if only.is_none_or(|names| names.contains(&name)) {
                effects.push(((level, group.to_owned(), place), scale * spread));
            }
        }
    }
    Ok(effects)
}

/// Fitted effects, each in units of its spread.
#[derive(Clone)]
pub(crate) struct Pooled {
    positions: BTreeMap<Effect, usize>,
    values: Vec<f64>,
}

/// One GPU's rows, with their weights.
struct Measured<'a> {
    preset: &'a Target,
    rows: Vec<(&'a Case, f64)>,
}

impl Pooled {
    /// Gauss and Newton's method, from the priors.
    pub(crate) fn fit<'a>(cases: impl Iterator<Item = &'a Case>) -> Result<Self> {
        let gpus = by_gpu(cases);
        let mut positions = BTreeMap::new();
        for gpu in &gpus {
            positions.extend(effects(gpu.preset)?.into_iter().map(|(effect, _)| (effect, 0)));
        }
        positions.values_mut().enumerate().for_each(|(place, position)| *position = place);
        let mut fit = Self { values: vec![0.0; positions.len()], positions };
        let mut loss = fit.loss(&gpus)?;
        for _ in 0..STEPS {
            let (step, from) = (fit.step(&gpus)?, fit.clone());
            // Reweighting makes a plain step too short, so the first try is a longer one.
            for length in [1.5, 0.75, 0.3, 0.1, 0.02] {
                let values = from.values.iter().zip(&step).map(|(at, step)| at - length * step);
                let trial = Self { values: values.collect(), ..from.clone() };
                if let Some(lower) = trial.loss(&gpus).ok().filter(|&lower| lower < loss) {
                    (fit, loss) = (trial, lower);
                    break;
                }
            }
        }
        Ok(fit)
    }

    /// An effect that the fit has not met is 0.
    pub(crate) fn constants(&self, preset: &Target) -> Result<Constants> {
        let mut constants = PRIORS.map(|(name, start, _)| match (name, preset.arch()) {
            ("sm_energy_nj" | "byte_energy_pj", "sm_89") => start * ADA_ENERGY,
            _ => start,
        });
        for (position, place, spread) in self.links(preset)? {
            constants[place] *= (spread * self.values[position]).exp();
        }
        Ok(Constants(constants))
    }

    /// For each effect on a GPU: its position, its constant and its spread.
    fn links(&self, preset: &Target) -> Result<Vec<(usize, usize, f64)>> {
        let link = |(effect, spread): (Effect, f64)| {
            Some((*self.positions.get(&effect)?, effect.2, spread))
        };
        Ok(effects(preset)?.into_iter().filter_map(link).collect())
    }

    fn loss(&self, gpus: &[Measured<'_>]) -> Result<f64> {
        let mut loss = self.values.iter().map(|value| value * value / 2.0).sum();
        for gpu in gpus {
            let errors = gpu.errors(&self.constants(gpu.preset)?)?;
            let rows = errors.iter().zip(&gpu.rows);
            loss += rows.map(|(error, (_, weight))| weight * error.hypot(KNEE)).sum::<f64>();
        }
        Ok(loss)
    }

    fn step(&self, gpus: &[Measured<'_>]) -> Result<Vec<f64>> {
        let size = self.values.len();
        let mut equations = vec![vec![0.0; size + 1]; size];
        for (position, equation) in equations.iter_mut().enumerate() {
            (equation[position], equation[size]) = (1.0, self.values[position]);
        }
        for gpu in gpus {
            let (own, links) =
                (gpu.equations(&self.constants(gpu.preset)?)?, self.links(gpu.preset)?);
            for &(row, i, row_spread) in &links {
                equations[row][size] += row_spread * own[i][CONSTANTS];
                for &(column, j, spread) in &links {
                    equations[row][column] += row_spread * spread * own[i][j];
                }
            }
        }
        Ok(solve(equations))
    }
}

impl Measured<'_> {
    fn errors(&self, constants: &Constants) -> Result<Vec<f64>> {
        let target = constants.on(self.preset)?;
        let error = |&(case, _): &(&Case, f64)| {
            Ok((case.time_us(&target, constants.call_us())? / case.measured_us).ln())
        };
        self.rows.iter().map(error).collect()
    }

    /// The normal equations in the logarithms of the constants, with their right side last.
    fn equations(&self, constants: &Constants) -> Result<Vec<Vec<f64>>> {
        let errors = self.errors(constants)?;
        let weights = errors.iter().zip(&self.rows).map(|(error, row)| row.1 / error.hypot(KNEE));
        let weights: Vec<_> = weights.collect();
        let mut columns = Vec::new();
        for place in 0..CONSTANTS {
            let mut nudged = *constants;
            nudged.0[place] *= NUDGE.exp();
            let moved = self.errors(&nudged)?.into_iter().zip(&errors);
            columns.push(moved.map(|(after, before)| (after - before) / NUDGE).collect());
        }
        columns.push(errors);
        let dot = |a: &Vec<f64>, b: &Vec<f64>| {
            a.iter().zip(b).zip(&weights).map(|((a, b), weight)| a * b * weight).sum()
        };
        let equation = |a| columns.iter().map(|b| dot(a, b)).collect();
        Ok(columns[..CONSTANTS].iter().map(equation).collect())
    }
}

fn by_gpu<'a>(cases: impl Iterator<Item = &'a Case>) -> Vec<Measured<'a>> {
    let mut sets = BTreeMap::<_, Vec<_>>::new();
    cases.for_each(|case| sets.entry((case.gpu(), case.set)).or_default().push(case));
    let mut gpus = BTreeMap::new();
    for ((name, _), cases) in sets {
        let kept = scattered(&cases, ROWS);
        let weight = WEIGHT / kept.len() as f64;
        let gpu =
            gpus.entry(name).or_insert(Measured { preset: &cases[0].preset, rows: Vec::new() });
        gpu.rows.extend(kept.into_iter().map(|case| (case, weight)));
    }
    gpus.into_values().collect()
}

/// At most `most` items, picked by a hash: a stride could fall in step with a sweep.
pub(crate) fn scattered<T: Clone>(items: &[T], most: usize) -> Vec<T> {
    let mut places: Vec<_> = (0..items.len()).collect();
    places.sort_by_key(|&place| (place as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    places.into_iter().take(most).map(|place| items[place].clone()).collect()
}

/// Gaussian elimination. The matrix is positive definite, so it needs no pivoting.
fn solve(mut equations: Vec<Vec<f64>>) -> Vec<f64> {
    let size = equations.len();
    for place in 0..size {
        let (done, rest) = equations.split_at_mut(place + 1);
        let pivot = &done[place];
        for equation in rest.iter_mut().filter(|equation| equation[place] != 0.0) {
            let factor = equation[place] / pivot[place];
            equation.iter_mut().zip(pivot).skip(place).for_each(|(to, by)| *to -= factor * by);
        }
    }
    let mut solution = vec![0.0; size];
    for (place, equation) in equations.iter().enumerate().rev() {
        let known: f64 = equation.iter().zip(&solution).map(|(a, x)| a * x).sum();
        solution[place] = (equation[size] - known) / equation[place];
    }
    solution
}
