//! Estimators for CPU loops.

pub(crate) fn register(_registry: &mut vertexcost::Registry) {}
