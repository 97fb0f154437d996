//! Estimators for GPU kernels.

pub(crate) fn register(_registry: &mut vertexcost::Registry) {}
