//! Applies a calibration around any estimator, so that uncalibrated ones pay nothing for it.

use std::sync::Arc;

use super::{Calibration, CodeletCalibration};
use crate::cost::{Cost, Estimator};
use crate::error::{Error, Result, excerpt, nearest};
use crate::model::{Codelet, Vertex};
use crate::target::Target;

const OVERHEAD_TERM: &str = "calibrated overhead";
const EXTRAPOLATED: &str = "extrapolated: outside the range that was calibrated";
const NEW_TERM: &str = "extrapolated: it has a term that no calibrated sample had";
const OTHER_FIGURES: &str = "the target's figures have changed since it was calibrated";
const UNCALIBRATED: &str = "the calibration was not fitted to this codelet";

pub(in crate::cost) struct Calibrated {
    estimator: Arc<dyn Estimator>,
    calibration: Calibration,
    fitted: Option<CodeletCalibration>,
}

impl Calibrated {
    pub(in crate::cost) fn new(
        codelet: &Codelet,
        estimator: Arc<dyn Estimator>,
        calibration: &Calibration,
    ) -> Result<Self> {
        let fitted = calibration.table().codelets.get(codelet.name()).cloned();
        fitted.iter().try_for_each(|fitted| fitted.range.check_fields(codelet))?;
        Ok(Self { estimator, calibration: calibration.clone(), fitted })
    }
}

impl Calibration {
    pub(in crate::cost) fn check_covers(&self, codelet: &Codelet) -> Result<()> {
        if self.allows_uncalibrated || self.table().codelets.contains_key(codelet.name()) {
            return Ok(());
        }
        let names: Vec<_> = self.codelet_names().take(8).collect();
        let message = format!(
            "the calibration was not fitted to this codelet, but to `{}`; add samples of it, or \
             use --allow-uncalibrated",
            excerpt(&names.join("`, `"))
        );
        Err(Error::invalid(message).in_codelet(codelet.name()))
    }
}

impl Estimator for Calibrated {
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        if self.fitted.is_none() {
            self.calibration.check_covers(vertex.codelet())?;
        }
        self.calibration.on_target(target, |target| {
            let cost = self.estimator.estimate(vertex, &target.adjusted)?;
            let cost = match &self.fitted {
                Some(fitted) => fitted.apply(vertex, &cost)?,
                None => cost.caveat(UNCALIBRATED),
            };
            Ok(cost.caveat_if(target.has_other_figures, OTHER_FIGURES))
        })
    }
}

impl CodeletCalibration {
    fn apply(&self, vertex: &Vertex, cost: &Cost) -> Result<Cost> {
        let is_inside = self.range.contains(vertex, cost.cycles()?)?;
        let mut scaled = cost.caveats().fold(Cost::new(), Cost::caveat).flops(cost.flop_count());
        for (term, cycles) in cost.unrounded_terms() {
            let scale = self.scales.get(term);
            if scale.is_none() {
                self.check_not_renamed(term, cost)?;
                scaled = scaled.caveat_if(cycles > 0.0, NEW_TERM);
            }
            scaled = scaled.term(term, cycles * scale.unwrap_or(&1.0));
        }
        if self.overhead > 0.0 {
            scaled = scaled.term(OVERHEAD_TERM, self.overhead);
        }
        Ok(scaled.caveat_if(!is_inside, EXTRAPOLATED))
    }

    /// A term may come and go with the vertex, but one that stands in for another is a mismatch.
    fn check_not_renamed(&self, term: &str, cost: &Cost) -> Result<()> {
        let scaled = || self.scales.keys().map(String::as_str);
        let mut absent = scaled().filter(|name| cost.terms().all(|(known, _)| known != *name));
        match absent.next() {
            None => Ok(()),
            Some(first) => Err(Error::invalid(format!(
                "the estimate has the term `{term}` where the calibration has `{}`; calibrate \
                 again, with samples like this one",
                excerpt(nearest(term, absent).unwrap_or(first))
            ))),
        }
    }
}
