//! Regions and views as messages and the names of steps write them.

use super::layout::Layout;
use super::variable::{Region, Storage, Variables};
use super::view::Place;

impl Variables {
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
