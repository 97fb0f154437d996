//! PopLibs' vertices on an IPU. The figures are those of the estimators in PopLibs (MIT licence,
//! Graphcore), so they agree with IPUModel and not always with hardware.

mod agreement;
mod cast;
mod convolution;
mod dynamic_slice;
mod elementwise;
mod fill;
mod multi_slice;
mod non_linearity;
mod operations;
mod outer_product;
mod pooling;
mod random;
mod reduction;
mod reference;
mod scaled_add;
mod tailed_loop;

use vertexcost::Family;

pub(crate) fn families() -> impl Iterator<Item = Family> {
    elementwise::families()
        .chain(scaled_add::families())
        .chain(cast::families())
        .chain(fill::families())
        .chain(dynamic_slice::families())
        .chain(multi_slice::families())
        .chain(reduction::families())
        .chain(non_linearity::families())
        .chain(random::families())
        .chain([convolution::family(), outer_product::family(), pooling::family()])
}
