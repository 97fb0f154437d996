//! The trait that users implement.

use super::Cost;
use crate::base::error::Result;
use crate::model::Vertex;
use crate::target::Target;

/// Says what one vertex costs on one target. Closures implement it too.
///
/// # Contract
/// - Count in the unit of the codelet's [`Kind`](crate::Kind): a `worker` counts its own
///   thread's cycles, and the others clock cycles.
/// - Give the same answer for the same input, on every host. `f64`'s `+`, `-`, `*`, `/` and
///   `sqrt` do; `powf`, `exp` and `ln` may not.
/// - Return an error for a vertex that you cannot cost, never 0.
///
/// ```
/// use vertexcost::{Cost, Estimator, Result, Target, Vertex};
///
/// struct Dot;
///
/// impl Estimator for Dot {
///     fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
///         let a = vertex.field("a")?;
///         let vectors = a.size().div_ceil(target.vector_width(a.element_type()));
///         Ok(Cost::new().term("setup", 5).term("multiply-add", vectors).flops(2 * a.size()))
///     }
/// }
/// ```
pub trait Estimator: Send + Sync {
    /// The cost of `vertex` on `target`.
    ///
    /// # Errors
    /// If the cost is not known.
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost>;
}

impl<F: Fn(&Vertex, &Target) -> Result<Cost> + Send + Sync> Estimator for F {
    #[inline]
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        self(vertex, target)
    }
}
