//! Activations, pooling and losses.

mod ctc;
mod extremes;
mod loss;
mod non_linearity;
mod pooling;

use vertexcost::Family;

pub(super) fn families() -> Vec<Family> {
    let modules = [
        ctc::families(),
        extremes::families(),
        loss::families(),
        non_linearity::families(),
        pooling::families(),
    ];
    modules.into_iter().flatten().collect()
}
