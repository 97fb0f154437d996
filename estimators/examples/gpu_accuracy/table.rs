//! Repeats every fit, and tabulates the errors.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rayon::prelude::*;
use vertexcost::study::{Calibrator, Loss, Observation, Sample, score};
use vertexcost::{Codelet, Cost, CostModel, Kind, Target, Vertex};

use crate::pooled::{Pooled, scattered};
use crate::sets::{Case, Set};
use crate::{Result, torch};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Unseen,
    Calibrated,
    Shipped,
    Roofline,
}

/// Each row's label, and the most error that it may have on each set. The shipped presets have
/// seen every GPU, so they must at least meet the goals for one that is unseen.
const METHODS: [(Method, &str, Option<[f64; 5]>); 4] = [
    (Method::Unseen, "Unseen GPU", Some([15.0, 20.0, 15.0, 20.0, 11.0])),
    (Method::Calibrated, "Calibrated", Some([4.0, 3.5, 2.0, 6.0, 3.5])),
    (Method::Shipped, "Shipped presets", Some([5.0, 5.0, 2.5, 8.0, 4.0])),
    (Method::Roofline, "Plain roofline", None),
];
const PLOTTED: usize = 1500;

/// One prediction of one row.
struct Miss {
    method: Method,
    set: Set,
    gpu: String,
    percent: f64,
}

pub(crate) struct Table {
    misses: Vec<Miss>,
    /// Every row, on the constants that were fitted without its GPU.
    unseen: Vec<(Set, Sample)>,
}

impl Table {
    pub(crate) fn measure(cases: &[Case]) -> Result<Self> {
        let gpus: BTreeSet<_> = cases.iter().map(Case::gpu).collect();
        let parts = gpus.into_par_iter().map(|gpu| Self::leaving_out(gpu, cases));
        let mut table = Self { misses: Vec::new(), unseen: Vec::new() };
        for part in parts.collect::<Result<Vec<_>>>()? {
            table.misses.extend(part.misses);
            table.unseen.extend(part.unseen);
        }
        Ok(table)
    }

    fn leaving_out(gpu: &str, cases: &[Case]) -> Result<Self> {
        let (own, others): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.gpu() == gpu);
        let preset = &own[0].preset;
        let constants = Pooled::fit(others.into_iter())?.constants(preset)?;
        let bare = constants.on(preset)?;
        let launch_us = bare.parameter("launch_us")? + constants.call_us();
        let under_torch = bare.clone().with("launch_us", launch_us)?;
        let target = |case: &Case| if case.set.is_torch() { &under_torch } else { &bare };

        let mut table = Self { misses: Vec::new(), unseen: Vec::new() };
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for case in own {
            let sample = sample(case, target(case))?;
            let shipped = case.time_us(preset, torch::shipped_call_us(preset))?;
            table.misses.extend([
                Miss::new(Method::Unseen, case, sample.estimate()?.time_us()),
                Miss::new(Method::Shipped, case, shipped),
                Miss::new(Method::Roofline, case, case.roofline_us),
            ]);
            groups.entry((case.set, case.kernel.id)).or_default().push((case, sample.clone()));
            table.unseen.push((case.set, sample));
        }
        let calibrated = groups.par_iter().map(|(_, rows)| calibrated(rows));
        table.misses.extend(calibrated.collect::<Result<Vec<_>>>()?.into_iter().flatten());
        Ok(table)
    }

    /// The mean error in percent, on one GPU or on all.
    fn error(&self, method: Method, set: Set, gpu: Option<&str>) -> Option<f64> {
        let misses = self.misses.iter().filter(|miss| {
            (miss.method, miss.set) == (method, set) && gpu.is_none_or(|gpu| gpu == miss.gpu)
        });
        let count = misses.clone().count();
        (count > 0).then(|| misses.map(|miss| miss.percent).sum::<f64>() / count as f64)
    }

    pub(crate) fn meets_goals(&self) -> bool {
        METHODS.into_iter().all(|(method, _, goals)| {
            let mut goals = Set::ALL.into_iter().zip(goals.into_iter().flatten());
            goals.all(|(set, goal)| self.error(method, set, None).is_some_and(|mean| mean <= goal))
        })
    }

    pub(crate) fn plot(&self) -> Result<String> {
        // A plot has a colour for each codelet, so each sample goes under the name of its set.
        let relabelled = |(set, sample): (Set, Sample)| -> Result<Sample> {
            let cycles = sample.estimate()?.cycles();
            let codelet = Codelet::new(Set::HEADINGS[set as usize], Kind::Kernel, [""; 0])?;
            let model = CostModel::new(codelet, move |_: &Vertex, _: &Target| {
                Ok(Cost::new().term("estimate", cycles))
            });
            let plotted = Sample::new(&model, model.codelet().vertex(|it| it)?, sample.target());
            Ok(plotted.with_observation(sample.observation().ok_or("no observation")?)?)
        };
        let samples = scattered(&self.unseen, PLOTTED).into_iter().map(relabelled);
        let title = "Each GPU predicted from the others";
        Ok(score(&samples.collect::<Result<Vec<_>>>()?)?.to_svg(title)?)
    }
}

fn sample(case: &Case, target: &Target) -> Result<Sample> {
    let sample = Sample::new(&case.kernel.model, case.kernel.vertex.clone(), target);
    Ok(sample.with_observation(Observation::TimeUs(case.measured_us))?)
}

/// Fits the first, third and further odd sizes, and predicts the rest.
fn calibrated(rows: &[(&Case, Sample)]) -> Result<Vec<Miss>> {
    let sizes: BTreeSet<_> = rows.iter().map(|(case, _)| case.kernel.size).collect();
    let fitted: BTreeSet<_> = sizes.into_iter().step_by(2).collect();
    let (seen, held_out): (Vec<_>, Vec<_>) =
        rows.iter().partition(|(case, _)| fitted.contains(&case.kernel.size));
    let seen: Vec<_> = seen.into_iter().map(|(_, sample)| sample.clone()).collect();
    let fit = Calibrator::new().with_loss(Loss::Robust).with_folds(0).fit(&seen)?;
    let miss = |(case, sample): &(&Case, Sample)| {
        let time = sample.calibrated(fit.calibration())?.estimate()?.time_us();
        Ok(Miss::new(Method::Calibrated, case, time))
    };
    held_out.into_iter().map(miss).collect()
}

impl Miss {
    fn new(method: Method, case: &Case, predicted_us: f64) -> Self {
        let percent = 100.0 * (predicted_us / case.measured_us - 1.0).abs();
        Self { method, set: case.set, gpu: case.gpu().to_owned(), percent }
    }
}

/// Markdown, as the manual has it.
impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn line(
            f: &mut fmt::Formatter<'_>,
            label: &str,
            cells: [impl fmt::Display; 5],
        ) -> fmt::Result {
            write!(f, "| {label:<20} |")?;
            cells.iter().try_for_each(|cell| write!(f, " {cell:>11} |"))?;
            writeln!(f)
        }
        let heading = |f: &mut fmt::Formatter<'_>, label| {
            line(f, label, Set::HEADINGS).and_then(|()| line(f, "---", ["--:"; 5]))
        };
        let cell = |method, set, gpu| self.error(method, set, gpu).map(|mean| format!("{mean:.1}"));

        heading(f, "Mean error, %")?;
        for (method, label, goals) in METHODS {
            line(f, label, Set::ALL.map(|set| cell(method, set, None).unwrap_or_default()))?;
            if let Some(goals) = goals {
                line(f, "  at most", goals)?;
            }
        }
        writeln!(f)?;
        heading(f, "Unseen / calibrated")?;
        for gpu in self.misses.iter().map(|miss| miss.gpu.as_str()).collect::<BTreeSet<_>>() {
            let both = |set| {
                let cells = [Method::Unseen, Method::Calibrated].map(|it| cell(it, set, Some(gpu)));
                cells.into_iter().flatten().collect::<Vec<_>>().join(" / ")
            };
            line(f, gpu, Set::ALL.map(both))?;
        }
        Ok(())
    }
}
