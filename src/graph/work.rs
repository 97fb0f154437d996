//! The model for a vertex that states its `work`, whether in a graph, a graph file or a sample.

use crate::base::error::{Error, Result};
use crate::cost::CostModel;
use crate::model::{Codelet, Vertex};
use crate::target::Target;

/// Stated work wins over the codelet's own estimator. It is costed by the work model of the
/// registry that `named` came from, which may be calibrated, or else by the launch model.
///
/// That needs none of the fields, so a vertex may leave them all out, which spares naming each
/// argument of a kernel from a binary.
pub(crate) fn work_model(named: &CostModel, has_fields: bool) -> Result<CostModel> {
    let mut kernel = named.codelet().clone();
    if !has_fields && !kernel.fields().is_empty() {
        let bare = Codelet::new(kernel.name(), kernel.kind(), [""; 0])?;
        kernel = bare.with_resources(*kernel.resources());
    }
    Ok(named.of_stated_work(&kernel).unwrap_or_else(|| {
        CostModel::new(kernel, |vertex: &Vertex, target: &Target| {
            let work = vertex.work().ok_or_else(|| Error::invalid("the vertex needs `work`"))?;
            crate::gpu::launch_cost(work, vertex.launch()?, vertex.codelet().resources(), target)
        })
    }))
}
