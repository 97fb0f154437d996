//! A borrowed run of constants.

use ndarray::Array1;
use num_traits::NumCast;

use super::Field;
use crate::base::count::Count;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::number::Number;

/// The constants of a 1D field or of one row, read without allocating.
#[derive(Clone, Copy, Debug)]
pub struct Values<'a> {
    pub(super) field: Field<'a>,
    numbers: &'a [Number],
}

impl<'a> Values<'a> {
    #[inline]
    pub(super) fn new(field: Field<'a>, numbers: &'a [Number]) -> Self {
        Self { field, numbers }
    }

    /// How many there are.
    #[inline]
    pub fn len(self) -> usize {
        self.numbers.len()
    }

    /// How many there are, as a count.
    #[inline]
    pub fn size(self) -> Count {
        Count::trusted(self.numbers.len() as u64)
    }

    /// One value as a count, which is a fault if there is none, or it is negative or has a
    /// fraction.
    #[inline]
    pub fn count(self, index: usize) -> Count {
        self.numbers.get(index).map_or(Count::NOT_A_NUMBER, |number| number.count())
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.numbers.is_empty()
    }

    /// One value, as any numeric type or a [`Count`].
    ///
    /// # Errors
    /// If there is no such value, or `T` cannot hold it exactly.
    #[inline]
    pub fn get<T: NumCast>(self, index: usize) -> Result<T> {
        match self.numbers.get(index) {
            Some(&number) => self.convert(number),
            None => Err(self.field.past_end("value", index, self.len() as u64)),
        }
    }

    /// Every value, or an error for one that `T` cannot hold exactly.
    #[inline]
    pub fn iter<T: NumCast>(self) -> impl ExactSizeIterator<Item = Result<T>> + Clone {
        self.numbers.iter().map(move |&number| self.convert(number))
    }

    /// Every value as a count, which is a fault if the value is negative or has a fraction.
    #[inline]
    pub fn counts(self) -> impl ExactSizeIterator<Item = Count> + Clone + 'a {
        self.numbers.iter().map(|number| number.count())
    }

    /// The values as counts, `N` at a time, as in a work list of triples. Any that are left over
    /// at the end are left out.
    #[inline]
    pub fn tuples<const N: usize>(self) -> impl ExactSizeIterator<Item = [Count; N]> + Clone + 'a {
        self.numbers.as_chunks::<N>().0.iter().map(|all| std::array::from_fn(|at| all[at].count()))
    }

    /// A copy of the values.
    ///
    /// # Errors
    /// If `T` cannot hold one exactly.
    pub fn to_array<T: NumCast>(self) -> Result<Array1<T>> {
        self.iter().collect()
    }

    #[inline]
    fn convert<T: NumCast>(self, number: Number) -> Result<T> {
        number.convert().ok_or_else(|| lossy(self.field, number, std::any::type_name::<T>()))
    }
}

#[cold]
fn lossy(field: Field<'_>, number: Number, type_name: &str) -> Error {
    let type_name = crate::base::spelling::unqualified(type_name);
    field.error(ErrorKind::Lossy, format_args!("{number} does not fit `{type_name}` exactly"))
}
