//! Checks that the fields of a vertex agree with each other.

use vertexcost::{Codelet, Count, Field, Result};

/// Requires the scalar `length` to be the size of `data`, unless it is known only at run time.
pub(super) fn with_length(codelet: Codelet, length: &str, data: &str) -> Result<Codelet> {
    let [length, data] = codelet.field_ids([length, data])?;
    Ok(codelet.with_check(move |vertex| {
        let (length, data) = (vertex.field(length)?, vertex.field(data)?);
        let (size, name) = (data.size(), data.name());
        let agrees = !length.is_constant() || size == length.value::<u64>()?;
        length.require(agrees, format_args!("it must be {size}, the size of `{name}`"))
    }))
}

/// Requires `field` to have `size` elements, or that many rows if it is 2D. `rule` says why.
#[inline]
pub(super) fn require_size(field: Field<'_>, size: Count, rule: &str) -> Result<()> {
    let (found, unit) = (field.size(), if field.rank() == 2 { "rows" } else { "elements" });
    field.require(found == size, format_args!("it has {found} {unit}, but needs {size}: {rule}"))
}

/// Requires each row of `field` to have `size` elements. `rule` says why.
#[inline]
pub(super) fn require_row_sizes(field: Field<'_>, size: Count, rule: &str) -> Result<()> {
    let others = field.sum_rows(|found| (found != size).into())?;
    field.require(others == 0, format_args!("each row must have {size} elements: {rule}"))
}

/// The value of a scalar that counts something of which there must be one at least.
#[inline]
pub(super) fn at_least_one(field: Field<'_>) -> Result<Count> {
    let value: Count = field.value()?;
    field.require(value > 0, "it must be at least 1")?;
    Ok(value)
}
