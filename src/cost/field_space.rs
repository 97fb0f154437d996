//! The space of a codelet that declares none: its fields' own sizes and values.

use std::ops::{Bound, RangeBounds};

use super::parameter::Role;
use super::setting::Form;
use super::{Parameter, Point, Setting, Space};
use crate::base::error::{Error, ErrorKind, Result};
use crate::model::{Codelet, Draft, FieldDeclaration, Kind, Launch};
use crate::target::ElementType;

impl Space {
    /// Fields that must have the same size share one parameter. A kernel also takes `grid` and
    /// `block`, unless fields have those names.
    pub(super) fn of_fields(codelet: &Codelet) -> Self {
        let fields = codelet.fields().iter().enumerate();
        let mut parameters: Vec<_> = fields
            .filter(|&(index, _)| source(codelet, index) == index)
            .map(|(_, field)| parameter_for(field, ..))
            .collect();
        let takes_launch = codelet.kind() == Kind::Kernel
            && codelet.fields().iter().all(|field| !matches!(field.name(), "grid" | "block"));
        if takes_launch {
            parameters.extend(
                [("grid", 1..=65_536), ("block", 1..=1024)].map(|(name, range)| {
                    with_role(Parameter::new(name, range), Role::OptionalField)
                }),
            );
        }
        let codelet = codelet.clone();
        Self::new(parameters, move |point, mut draft| {
            for index in 0..codelet.fields().len() {
                draft = describe(&codelet, index, source(&codelet, index), point, draft);
            }
            if takes_launch { launch(point, draft) } else { draft }
        })
    }
}

/// The field whose parameter gives the size of the one at `index`.
fn source(codelet: &Codelet, index: usize) -> usize {
    let rank = |index: usize| codelet.fields()[index].field_type().rank();
    // Each step goes to a higher rank or an earlier field, so the walk ends.
    let outranks = |leader: usize, of: usize| (rank(leader), of) > (rank(of), leader);
    let step = |&of: &usize| codelet.size_leader(of).filter(|&leader| outranks(leader, of));
    std::iter::successors(Some(index), step).last().unwrap_or(index)
}

fn with_role(mut parameter: Parameter, role: Role) -> Parameter {
    parameter.role = role;
    parameter
}

impl Parameter {
    /// The parameter that stands for one field, as in the space of a model that is given none: it
    /// takes the field's value, size or row sizes. Audits and examples keep to `within`, which
    /// for a 2D field counts rows. [`Point::give`] hands the setting to the field.
    ///
    /// # Errors
    /// If there is no such field.
    pub fn of_field(codelet: &Codelet, name: &str, within: impl RangeBounds<u64>) -> Result<Self> {
        Ok(parameter_for(&codelet.fields()[codelet.index(name)?], within))
    }
}

impl Point<'_> {
    /// Gives a field the setting of its [`Parameter::of_field`].
    pub fn give<'a>(&self, field: &str, draft: Draft<'a>) -> Draft<'a> {
        let codelet = draft.codelet().clone();
        match codelet.index(field) {
            Ok(index) => describe(&codelet, index, index, self, draft),
            Err(error) => draft.fail(error),
        }
    }
}

fn parameter_for(field: &FieldDeclaration, within: impl RangeBounds<u64>) -> Parameter {
    let (name, of) = (field.name(), field.field_type());
    let range = |usual_least: u64, usual_most: u64| {
        let most = match within.end_bound() {
            Bound::Included(&most) => Some(most),
            Bound::Excluded(&end) => Some(end.saturating_sub(1)),
            Bound::Unbounded => None,
        };
        let least = match within.start_bound() {
            Bound::Included(&least) => least,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => usual_least.min(most.unwrap_or(usual_least)),
        };
        least..=most.unwrap_or(usual_most.max(least.saturating_mul(2)))
    };
    let parameter = match (of.rank(), of.element_type()) {
        (0, ElementType::Bool) => Parameter::new(name, range(0, 1)),
        (0, _) => Parameter::new(name, range(1, 16)),
        (1, _) => Parameter::new(name, range(0, 2047)),
        _ => Parameter::rows(name, range(1, 64), 0..=2047),
    };
    let role = match of.rank() {
        0 if of.direction().is_some() => Role::OptionalField,
        1 => Role::VectorField,
        _ => Role::Field,
    };
    with_role(parameter, role)
}

/// Gives the field at `index` the setting of the one at `source`.
fn describe<'a>(
    codelet: &Codelet,
    index: usize,
    source: usize,
    point: &Point<'_>,
    draft: Draft<'a>,
) -> Draft<'a> {
    let rank = |index: usize| codelet.fields()[index].field_type().rank();
    let field = codelet.id_at(index);
    let Some(setting) = point.setting(codelet.fields()[source].name()) else {
        return draft.runtime(field);
    };
    match (rank(index), &setting.0) {
        (0, Form::Number(value)) => draft.value(field, *value),
        (1, _) if rank(source) == 2 => draft.size(field, setting.row_count()),
        (1, Form::Number(size)) => draft.size(field, size.count()),
        (1, Form::List(values)) if source == index => draft.values(field, values.iter().copied()),
        (1, Form::List(values)) => draft.size(field, values.len()),
        (2, Form::EqualRows { rows, size }) => draft.equal_rows(field, *rows, *size),
        (2, _) => draft.row_sizes(field, setting.row_sizes()),
        _ => {
            let error =
                Error::new(ErrorKind::WrongRank, format!("give it a number, not {setting}"));
            draft.fail(codelet.blame(index, error))
        }
    }
}

fn launch<'a>(point: &Point<'_>, draft: Draft<'a>) -> Draft<'a> {
    match ["grid", "block"].map(|name| point.setting(name).map(Setting::count).map(|n| n.get())) {
        [None, None] => draft,
        [Some(Ok(grid)), Some(Ok(block))] => draft.launch(Launch::linear(grid, block)),
        _ => draft.fail(Error::invalid("give both `grid` and `block`, as whole numbers")),
    }
}
