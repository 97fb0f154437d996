//! Convolutions and products.

mod convolution;
mod outer_product;
mod partial_sums;

use vertexcost::Family;

pub(super) fn families() -> Vec<Family> {
    let modules = [convolution::families(), outer_product::families(), partial_sums::families()];
    modules.into_iter().flatten().collect()
}
