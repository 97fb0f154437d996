//! A typed estimator in a search's inner loop.

use std::fmt;
use std::sync::Arc;

use num_traits::ToPrimitive;

use super::fields::{self, Instance};
use super::sketch::Allowed;
use super::{Costed, Fields};
use crate::base::count::FaultWatch;
use crate::base::error::{Error, Result};
use crate::cost::{CostModel, Estimate, Setting};
use crate::model::Vertex;
use crate::target::Target;

/// One typed estimator on one target, statically dispatched, for a search that calls it millions
/// of times. It gives the answers and errors of the uncalibrated [`CostModel`].
///
/// Where every field is a `Count`, `Scalar` or `Vector`, no vertex is made, and a call costs
/// about what its formula does. Mark [`Costed::cost`] `#[inline(always)]` for that.
///
/// ```
/// use vertexcost::prelude::*;
/// use vertexcost::typed::Planner;
///
/// #[derive(Fields)]
/// struct Zero<'v> {
///     #[field("Output<Vector<float>>")]
///     out: Vector<'v>,
/// }
///
/// impl Costed for Zero<'_> {
///     #[inline(always)]
///     fn cost(&self, _: &Target) -> Result<Cost> {
///         Ok(Cost::new().term("setup", 20).term("stores", self.out.size().div_ceil(2)))
///     }
/// }
///
/// let mut zero = Planner::<Zero>::new([""; 0], &Target::preset("ipu-mk2")?)?;
/// let in_budget = (1..10_000).take_while(|&n| zero.cycles([n]).is_ok_and(|it| it <= 100));
/// assert_eq!(in_budget.last(), Some(160));
/// # Ok::<(), vertexcost::Error>(())
/// ```
pub struct Planner<T: Fields> {
    instance: Arc<Instance<T>>,
    allowed: Option<Allowed>,
    target: Target,
    model: CostModel,
    vertex: Vertex,
}

impl<T: Fields> Planner<T> {
    /// Resolves the template arguments.
    ///
    /// # Errors
    /// As [`Fields::instance`].
    pub fn new(
        arguments: impl IntoIterator<Item = impl ToString>,
        target: &Target,
    ) -> Result<Self> {
        let (model, instance) = T::family().with_arguments(arguments, fields::model::<T>)?;
        Ok(Self {
            instance,
            allowed: Allowed::new(&model, target),
            target: target.clone(),
            vertex: Vertex::blank(model.codelet()),
            model,
        })
    }

    /// The cycles, in the unit of the codelet's kind, with the space's parameters at `settings`.
    /// They go in the order of their declaration, and those left off the end take their defaults.
    ///
    /// # Errors
    /// As [`CostModel::vertex`] and [`CostModel::estimate`].
    #[inline(always)]
    pub fn cycles<const N: usize>(&mut self, settings: [u64; N]) -> Result<u64> {
        let watch = FaultWatch::start();
        match (self.sketched(&settings), watch.finish()) {
            (Some(cycles), None) => Ok(cycles),
            _ => self.cycles_of_vertex(settings),
        }
    }

    /// The whole estimate, with its terms and caveats.
    ///
    /// # Errors
    /// As [`Planner::cycles`].
    pub fn estimate<const N: usize>(&mut self, settings: [u64; N]) -> Result<Estimate> {
        let parameters = self.model.space().parameters();
        if N > parameters.len() {
            let message = format!("it has {} parameters, not {N}", parameters.len());
            return Err(Error::invalid(message).in_codelet(self.model.codelet().name()));
        }
        let named: [_; N] =
            std::array::from_fn(|at| (parameters[at].name(), Setting::from(settings[at])));
        self.model.edit(&mut self.vertex, named)?;
        self.model.estimate(&self.vertex, &self.target)
    }

    /// `None` for any failure too, so that one path words all errors.
    #[inline(always)]
    fn sketched(&self, settings: &[u64]) -> Option<u64> {
        let lent =
            T::sketch(&self.instance.template, self.allowed.as_ref()?.sketch(settings)?).ok()??;
        fields::check::<T>(&lent).ok()?;
        let cost = lent.cost(&self.target).ok()?;
        // Up to here, even 1,024 workers' turns cannot overflow the clock cycles.
        let is_sound = cost.total() < 1 << 52 && !cost.flop_count().is_fault();
        cost.total().to_u64().filter(|_| is_sound)
    }

    #[inline(never)]
    fn cycles_of_vertex<const N: usize>(&mut self, settings: [u64; N]) -> Result<u64> {
        self.estimate(settings).map(|estimate| estimate.cycles())
    }
}

impl<T: Fields> fmt::Debug for Planner<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Planner({} on {})", self.model.codelet().name(), self.target.name())
    }
}
