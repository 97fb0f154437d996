//! PopLibs' vertices on an IPU. The figures are those of the estimators in PopLibs (MIT licence,
//! Graphcore), so they agree with IPUModel and not always with hardware.

mod convolution;
mod elementwise;
mod operations;
mod pooling;
mod reference;

use vertexcost::Family;

pub(crate) fn families() -> impl Iterator<Item = Family> {
    elementwise::families().chain([convolution::family(), pooling::family()])
}
