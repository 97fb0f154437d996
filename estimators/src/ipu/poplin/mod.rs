//! Convolutions, products and factorisations.

mod convolution;
mod lu;
mod normalisation;
mod outer_product;
mod partial_sums;
mod qr;
mod triangular;
mod winograd;

use vertexcost::Family;

pub(super) fn families() -> Vec<Family> {
    let modules = [
        convolution::families(),
        lu::families(),
        normalisation::families(),
        outer_product::families(),
        partial_sums::families(),
        qr::families(),
        triangular::families(),
        winograd::families(),
    ];
    modules.into_iter().flatten().collect()
}
