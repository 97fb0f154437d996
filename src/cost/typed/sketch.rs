//! Makes views straight from a planner's settings.

use crate::base::count::Count;
use crate::base::number::Number;
use crate::cost::{CostModel, Setting};
use crate::model::{FieldDeclaration, Scalar, Vector};
use crate::target::Target;

/// What a space and a target allow, as plain numbers.
pub(super) struct Allowed {
    /// The range of each parameter, and its default.
    settings: Vec<(u64, u64, Option<u64>)>,
    /// Each field, with its greatest size or value.
    fields: Vec<(FieldDeclaration, u64)>,
}

impl Allowed {
    /// Allows nothing if the target needs the full check of each vertex.
    pub(super) fn new(model: &CostModel, target: &Target) -> Self {
        let codelet = model.codelet();
        let settings = model.space().parameters().iter().map(|parameter| {
            let range = if parameter.is_field() { 0..=u64::MAX } else { parameter.range() };
            let default = parameter.default().and_then(|it| Setting::count(it).get().ok());
            (*range.start(), *range.end(), default)
        });
        let fields = codelet.fields().iter().zip(codelet.greatest_on(target).unwrap_or_default());
        Self {
            settings: settings.collect(),
            fields: fields.map(|(field, most)| (field.clone(), most)).collect(),
        }
    }

    #[inline(always)]
    pub(super) fn sketch<'v, 's>(&'v self, settings: &'s [u64]) -> Option<Sketch<'v, 's>> {
        let is_usable = settings.len() <= self.settings.len() && !self.fields.is_empty();
        is_usable.then_some(Sketch { allowed: self, settings })
    }
}

/// The settings that [`Fields::sketch`](crate::Fields::sketch) works from. Parameters and fields
/// go by their place, and each method gives `None` for what a vertex might refuse.
#[derive(Clone, Copy)]
pub struct Sketch<'v, 's> {
    allowed: &'v Allowed,
    settings: &'s [u64],
}

impl<'v> Sketch<'v, '_> {
    /// The setting of a parameter.
    #[inline(always)]
    pub fn setting(self, parameter: usize) -> Option<Count> {
        let &(least, most, default) = self.allowed.settings.get(parameter)?;
        let setting = self.settings.get(parameter).copied().or(default)?;
        (least <= setting && setting <= most).then(|| Count::new(setting))
    }

    /// A whole-number field with this value.
    #[inline(always)]
    pub fn count(self, field: usize, value: Option<Count>) -> Option<Count> {
        let most = self.allowed.fields.get(field)?.1;
        Some(Count::trusted(num_traits::ToPrimitive::to_u64(&value?).filter(|&it| it <= most)?))
    }

    /// A scalar with this value, or with none that is known.
    #[inline(always)]
    pub fn scalar(self, field: usize, value: Option<Count>) -> Option<Scalar<'v>> {
        let known = match value {
            Some(_) => Some(Number::new(&self.count(field, value)?)?),
            None => None,
        };
        Some(Scalar::new(&self.allowed.fields.get(field)?.0, known))
    }

    /// A 1D field of this size.
    #[inline(always)]
    pub fn vector(self, field: usize, size: Option<Count>) -> Option<Vector<'v>> {
        Some(Vector::new(&self.allowed.fields.get(field)?.0, self.count(field, size)?))
    }
}

impl std::fmt::Debug for Sketch<'_, '_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Sketch({:?})", self.settings)
    }
}
