//! Activations and pooling.

mod non_linearity;
mod pooling;

use vertexcost::Family;

pub(super) fn families() -> Vec<Family> {
    let modules = [non_linearity::families(), pooling::families()];
    modules.into_iter().flatten().collect()
}
