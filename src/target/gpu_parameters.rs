//! The place in a target where the GPU time model keeps the parameters that it has looked up.

use std::sync::OnceLock;

/// The named parameters of a GPU that the time model reads, found once and not for each
/// estimate. [`Target::with`](super::Target::with) changes them.
///
/// ```
/// let slow_host = vertexcost::Target::preset("h100_sxm")?.with("launch_us", 6)?;
/// assert_eq!(slow_host.gpu_parameters()?.launch_us(), 6.0);
/// # Ok::<(), vertexcost::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct GpuParameters(pub(crate) [f64; Self::MOST]);

impl GpuParameters {
    pub(crate) const MOST: usize = 40;
}

/// Filled by the first estimate, without allocating. It holds `None` if a parameter is missing.
#[derive(Clone, Debug, Default)]
pub(super) struct Found(pub(super) OnceLock<Option<GpuParameters>>);

/// It is a copy of parameters that are compared themselves.
impl PartialEq for Found {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
