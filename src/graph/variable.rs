//! Variables, constants and regions of them.

use std::ops::Range;

use super::layout::Layout;
use super::mapping::{Owners, check_range};
use super::view::{Place, View};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::number::Number;
use crate::target::ElementType;

pub(super) const MOST_ELEMENTS: u64 = 1 << 50;
const MOST_AXES: usize = 8;

/// The number of elements in a shape.
pub(super) fn checked_size(shape: &[u64]) -> Result<u64> {
    let too_large = |message: String| Err(Error::new(ErrorKind::TooLarge, message));
    if shape.len() > MOST_AXES {
        return too_large(format!("a shape has at most {MOST_AXES} axes, not {}", shape.len()));
    }
    if shape.iter().fold(1, |size: u64, &axis| size.saturating_mul(axis.max(1))) > MOST_ELEMENTS {
        return too_large("a variable or a view has at most 2^50 elements".to_owned());
    }
    Ok(shape.iter().product())
}

/// A variable or constant of the [`Graph`](super::Graph) that made it. Its elements are numbered
/// in row-major order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable {
    pub(super) index: u32,
    rank: u8,
    pub(super) size: u64,
    shape: [u64; MOST_AXES],
}

impl Variable {
    /// The shape has been checked.
    pub(super) fn new(index: u32, axes: &[u64]) -> Self {
        let mut shape = [0; MOST_AXES];
        shape[..axes.len()].copy_from_slice(axes);
        Self { index, rank: axes.len() as u8, size: axes.iter().product(), shape }
    }

    /// The size of each axis.
    pub fn shape(&self) -> &[u64] {
        &self.shape[..self.rank.into()]
    }

    /// All of it, in its shape.
    pub fn view(self) -> View {
        View(Ok(Place::Shaped(Box::new(Layout::row_major(self.index, 0, self.shape())))))
    }

    /// The number of elements.
    pub fn size(self) -> u64 {
        self.size
    }

    /// Some of the elements, by their numbers. The range is checked where the region is used.
    #[inline]
    pub fn slice(self, range: Range<u64>) -> Region {
        Region { variable: self.index, start: range.start, end: range.end }
    }

    /// One element.
    #[inline]
    pub fn at(self, element: u64) -> Region {
        self.slice(element..element.saturating_add(1))
    }
}

/// Consecutive elements of a [`Variable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Region {
    pub(super) variable: u32,
    pub(super) start: u64,
    pub(super) end: u64,
}

impl Region {
    pub(super) fn range(self) -> Range<u64> {
        self.start..self.end
    }

    pub(super) fn size(self) -> u64 {
        self.end - self.start
    }

    /// The elements that both regions have, if there are any.
    pub(super) fn overlap(self, other: Self) -> Option<Self> {
        let (start, end) = (self.start.max(other.start), self.end.min(other.end));
        (self.variable == other.variable && start < end).then_some(Self { start, end, ..self })
    }
}

impl From<Variable> for Region {
    fn from(variable: Variable) -> Self {
        variable.slice(0..variable.size)
    }
}

/// What a graph knows of one variable.
#[derive(Clone, Debug)]
pub(super) struct Storage {
    pub(super) name: String,
    pub(super) element: ElementType,
    pub(super) size: u64,
    pub(super) shape: Vec<u64>,
    pub(super) owners: Owners,
    pub(super) is_off_chip: bool,
    pub(super) constants: Option<Vec<Number>>,
}

impl Storage {
    pub(super) fn bits(&self, elements: u64) -> u128 {
        u128::from(elements) * u128::from(self.element.bits())
    }

    pub(super) fn require_writable(&self) -> Result<()> {
        match self.constants {
            Some(_) => {
                Err(Error::invalid(format!("`{}` is a constant and cannot be written", self.name)))
            }
            None => Ok(()),
        }
    }
}

/// The variables of a graph.
#[derive(Clone, Debug, Default)]
pub(super) struct Variables(pub(super) Vec<Storage>);

impl Variables {
    /// The variable of a region that has been checked.
    pub(super) fn of(&self, region: Region) -> &Storage {
        &self.0[region.variable as usize]
    }

    #[inline]
    pub(super) fn check(&self, region: Region) -> Result<&Storage> {
        let foreign = || Error::invalid("the variable belongs to another graph");
        let storage = self.0.get(region.variable as usize).ok_or_else(foreign)?;
        check_range(&region.range(), storage.size).map_err(|error| {
            Error::new(ErrorKind::OutOfRange, format!("{} of `{}`", error.message(), storage.name))
        })?;
        Ok(storage)
    }

    /// All of a region of a flat variable, or its first element in a shaped one.
    pub(super) fn spell(&self, region: Region) -> String {
        let Storage { name, shape, .. } = self.of(region);
        match shape.len() {
            2.. => format!("{name}{:?}", indices(shape, region.start)),
            _ => format!("{name}[{}:{}]", region.start, region.end),
        }
    }

    /// As a file would write it, where one could.
    pub(super) fn spell_place(&self, place: &Place) -> String {
        let (bounds, layout) = (place.bounds(), place.layout());
        let Storage { name, shape, size, .. } = self.of(bounds);
        match (place, shape.len()) {
            (Place::Flat(_), 0 | 1) => return self.spell(bounds),
            (Place::Flat(_), _) if bounds.size() == *size => return name.clone(),
            _ => {}
        }
        match slices(&layout, shape).filter(|_| place.size() > 0) {
            Some(slices) => format!("{name}[{}]", slices.join(", ")),
            None => {
                let strides: Vec<_> = layout.axes.iter().map(|axis| axis.stride).collect();
                let (first, shape) = (layout.offset, layout.shape());
                format!("{name}({shape:?} from {first} by {strides:?})")
            }
        }
    }
}

fn indices(shape: &[u64], element: u64) -> Vec<u64> {
    let axes = Layout::row_major(0, 0, shape).axes;
    axes.iter().map(|axis| element / axis.stride as u64 % axis.size.max(1)).collect()
}

/// An index or a range for each axis of a variable, if that makes the view.
fn slices(view: &Layout, shape: &[u64]) -> Option<Vec<String>> {
    let mut axes = view.axes.iter().filter(|axis| axis.size > 1).peekable();
    let whole = Layout::row_major(0, 0, shape).axes;
    let slices = whole.iter().zip(indices(shape, view.offset)).map(|(whole, first)| {
        let Some(axis) = axes.next_if(|axis| axis.stride >= whole.stride) else {
            return Some(first.to_string());
        };
        let step = (axis.stride / whole.stride) as u64;
        let end = first + step * (axis.size - 1) + 1;
        let step = if step > 1 { format!(":{step}") } else { String::new() };
        (axis.stride % whole.stride == 0 && end <= whole.size)
            .then(|| format!("{first}:{end}{step}"))
    });
    slices.collect::<Option<_>>().filter(|_| axes.next().is_none())
}
