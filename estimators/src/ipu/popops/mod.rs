//! Element-wise operations, casts, slices, reductions and sorts.

mod broadcast_scalar;
mod broadcast_vector;
mod cast;
mod dynamic_slice;
mod elementwise;
mod fill;
mod generate;
mod histogram;
mod image;
mod multi_slice;
mod multiply;
mod non_finite;
mod operations;
mod reduction;
mod row_elements;
mod scaled_add;
mod select;
mod sequence_slice;
mod sort;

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
        generate::families(),
        histogram::families(),
        image::families(),
        multi_slice::families(),
        multiply::families(),
        non_finite::families(),
        reduction::families(),
        row_elements::families(),
        scaled_add::families(),
        select::families(),
        sequence_slice::families(),
        sort::families(),
    ];
    modules.into_iter().flatten().collect()
}
