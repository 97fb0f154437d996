//! The model for a vertex that states its `work`.

use crate::base::error::Result;
use crate::cost::{CostModel, Registry};

/// A file's own codelets come from no registry, so they are paired with its work model here.
pub(super) fn model(registry: &Registry, named: &CostModel, has_fields: bool) -> Result<CostModel> {
    let paired = registry.work_model(named.codelet()).map_err(|error| error.under("work"))?;
    crate::graph::work_model(&paired, has_fields)
}
