//! Element-wise operations, casts, slices and reductions.

mod broadcast_scalar;
mod broadcast_vector;
mod cast;
mod dynamic_slice;
mod elementwise;
mod fill;
mod multi_slice;
mod operations;
mod reduction;
mod scaled_add;

pub use elementwise::BinaryOp1D;
use vertexcost::Family;

pub(super) fn families() -> Vec<Family> {
    let modules = [
        broadcast_scalar::families(),
        broadcast_vector::families(),
        cast::families(),
        dynamic_slice::families(),
        elementwise::families(),
        fill::families(),
        multi_slice::families(),
        reduction::families(),
        scaled_add::families(),
    ];
    modules.into_iter().flatten().collect()
}
