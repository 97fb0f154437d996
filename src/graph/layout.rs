//! Where the elements of a view lie in its variable.

use super::pattern::{Pattern, gcd};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Axis {
    pub(super) size: u64,
    /// 0 where the view is broadcast.
    pub(super) stride: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Layout {
    pub(super) variable: u32,
    /// Of the view's first element.
    pub(super) offset: u64,
    pub(super) axes: Vec<Axis>,
}

impl Layout {
    pub(super) fn row_major(variable: u32, offset: u64, shape: &[u64]) -> Self {
        let mut axes: Vec<_> = shape.iter().map(|&size| Axis { size, stride: 1 }).collect();
        for index in (1..axes.len()).rev() {
            axes[index - 1].stride = axes[index].stride * axes[index].size.max(1) as i64;
        }
        Self { variable, offset, axes }
    }

    pub(super) fn shape(&self) -> Vec<u64> {
        self.axes.iter().map(|axis| axis.size).collect()
    }

    pub(super) fn size(&self) -> u64 {
        self.axes.iter().map(|axis| axis.size).product()
    }

    /// The place in the variable of the element at `index`, in row-major order.
    pub(super) fn element(&self, mut index: u64) -> u64 {
        self.axes.iter().rev().fold(self.offset, |offset, axis| {
            let along = index % axis.size;
            index /= axis.size;
            offset.wrapping_add_signed(along as i64 * axis.stride)
        })
    }

    /// `size` indices of one axis, from `first` on.
    pub(super) fn narrowed(mut self, axis: usize, first: u64, size: u64) -> Self {
        if size > 0 {
            self.offset = self.offset.wrapping_add_signed(first as i64 * self.axes[axis].stride);
        }
        self.axes[axis].size = size;
        self
    }

    /// The distinct elements.
    pub(super) fn pattern(&self) -> Pattern {
        if self.size() == 0 {
            return (0..0).into();
        }
        let mut axes = self.axes.clone();
        axes.retain(|axis| axis.stride != 0);
        axes.sort_by_key(|axis| axis.stride.abs());
        let back: i64 = axes.iter().map(|axis| axis.stride.min(0) * (axis.size as i64 - 1)).sum();
        let start = self.offset.wrapping_add_signed(back);
        axes.iter().fold(Pattern::from(start..start + 1), |pattern, axis| {
            pattern.repeated(axis.stride.unsigned_abs(), axis.size)
        })
    }

    /// The same order of elements in the fewest axes, the innermost last.
    pub(super) fn merged_axes(&self) -> Vec<Axis> {
        let mut axes = self.axes.clone();
        axes.retain(|axis| axis.size != 1);
        axes.dedup_by(|inner, outer| {
            let continues = Some(outer.stride) == inner.stride.checked_mul(inner.size as i64);
            if continues {
                *outer = Axis { size: outer.size * inner.size, stride: inner.stride };
            }
            continues
        });
        axes
    }

    /// The same elements in a shape of the same size, if strides can express that.
    pub(super) fn reshaped(&self, shape: &[u64]) -> Option<Self> {
        if self.size() == 0 {
            return Some(Self::row_major(self.variable, 0, shape));
        }
        let mut left = self.merged_axes();
        let axes = shape.iter().rev().map(|&size| take_inner(&mut left, size));
        let mut axes: Vec<_> = axes.collect::<Option<_>>()?;
        axes.reverse();
        Some(Self { axes, ..*self })
    }

    /// Two layouts of one size, in a shape that both can take.
    pub(super) fn aligned(&self, other: &Self) -> Option<[Self; 2]> {
        let (mut ours, mut theirs) = (self.merged_axes(), other.merged_axes());
        let mut shape = Vec::new();
        while let (Some(a), Some(b)) = (ours.last(), theirs.last()) {
            let size = Some(gcd(a.size, b.size)).filter(|&size| size > 1)?;
            take_inner(&mut ours, size).and(take_inner(&mut theirs, size))?;
            shape.insert(0, size);
        }
        Some([self.reshaped(&shape)?, other.reshaped(&shape)?])
    }
}

/// Splits an axis of `size` off the innermost of `axes`.
fn take_inner(axes: &mut Vec<Axis>, size: u64) -> Option<Axis> {
    if size == 1 {
        return Some(Axis { size, stride: 1 });
    }
    let inner = axes.pop().filter(|inner| inner.size % size == 0)?;
    if inner.size > size {
        axes.push(Axis { size: inner.size / size, stride: inner.stride * size as i64 });
    }
    Some(Axis { size, stride: inner.stride })
}
