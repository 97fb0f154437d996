//! The model for a vertex that states its `work`.

use crate::base::error::Result;
use crate::cost::{CostModel, Registry};
use crate::model::Codelet;

/// Stated work wins over the codelet's own estimator. It needs none of the fields, so a vertex
/// may leave them all out, which spares naming each argument of a kernel from a binary.
pub(super) fn model(registry: &Registry, named: &CostModel, has_fields: bool) -> Result<CostModel> {
    let mut kernel = named.codelet().clone();
    if !has_fields && !kernel.fields().is_empty() {
        let bare = Codelet::new(kernel.name(), kernel.kind(), [""; 0])?;
        kernel = bare.with_resources(*kernel.resources());
    }
    registry.work_model(&kernel).map_err(|error| error.under("work"))
}
