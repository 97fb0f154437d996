//! Describes a vertex of a graph: its connections, and its other fields.

use num_traits::ToPrimitive;

use super::Region;
use super::variable::Variables;
use crate::base::count::Count;
use crate::base::error::{Error, ErrorKind, Result};
use crate::model::{Direction, Draft, FieldKey, Launch, Vertex, Work};

/// A vertex while [`Graph::add_vertex`](super::Graph::add_vertex) describes it.
///
/// A connected field takes its sizes from its regions, and its values too if they are constants.
/// An edge that is only given a size is taken to be on the tile already, and its memory is not
/// counted. Calls chain, and the first one that fails is what is reported.
#[derive(Debug)]
#[must_use = "return the wiring from the closure"]
pub struct Wiring<'a> {
    pub(super) vertex: &'a mut Vertex,
    pub(super) variables: &'a Variables,
    pub(super) connections: &'a mut Vec<Connection>,
    pub(super) keeps_sizes: bool,
    pub(super) count: u64,
    pub(super) fixed_cycles: Option<u64>,
    pub(super) error: Option<Error>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Connection {
    pub(super) field: u32,
    pub(super) direction: Direction,
    pub(super) region: Region,
}

macro_rules! as_draft {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {$(
        #[doc = concat!("As [`Draft::", stringify!($method), "`].")]
        pub fn $method(self, $($argument: $type),*) -> Self {
            self.fields(|draft| draft.$method($($argument),*))
        }
    )*};
}

impl Wiring<'_> {
    /// Connects an edge to a region or a whole variable. A 2D field gets one row.
    pub fn connect(self, field: impl FieldKey, region: impl Into<Region>) -> Self {
        self.connect_all(field, [region])
    }

    /// Connects an edge to several regions: the rows of a 2D field, or the parts of a 1D one.
    pub fn connect_all(
        self,
        field: impl FieldKey,
        regions: impl IntoIterator<Item = impl Into<Region>>,
    ) -> Self {
        self.step(|wiring| {
            let index = wiring.vertex.codelet().position(field)?;
            let connected = wiring.connect_field(index, regions.into_iter().map(Into::into));
            connected.map_err(|error| wiring.vertex.codelet().blame(index, error))
        })
    }

    as_draft! {
        runtime(field: impl FieldKey);
        value(field: impl FieldKey, value: impl ToPrimitive);
        flag(field: impl FieldKey, value: bool);
        size(field: impl FieldKey, elements: impl Into<Count>);
        values(field: impl FieldKey, values: impl IntoIterator<Item = impl ToPrimitive>);
        row_sizes(field: impl FieldKey, sizes: impl IntoIterator<Item = impl Into<Count>>);
        equal_rows(field: impl FieldKey, rows: impl Into<Count>, size: impl Into<Count>);
        row_values(field: impl FieldKey, rows: impl IntoIterator<Item = impl IntoIterator<Item = impl ToPrimitive>>);
        launch(launch: Launch);
        work(work: Work);
    }

    pub(crate) fn fields(self, describe: impl FnOnce(Draft<'_>) -> Draft<'_>) -> Self {
        self.step(|wiring| wiring.vertex.edit_partly(describe))
    }

    /// Gives every field what it has in `vertex`, and takes its launch and work.
    pub fn like(self, vertex: &Vertex) -> Self {
        self.step(|wiring| {
            let (fields, launch) = (vertex.field_data()?, vertex.launch().ok().copied());
            wiring.vertex.edit_partly(|draft| {
                let draft = launch.into_iter().fold(draft.named_data(fields.iter()), Draft::launch);
                vertex.work().copied().into_iter().fold(draft, Draft::work)
            })
        })
    }

    /// As [`Wiring::like`], and a field that is connected later must keep its size.
    #[cfg(feature = "files")]
    pub(crate) fn within(self, vertex: &Vertex) -> Self {
        Self { keeps_sizes: true, ..self.like(vertex) }
    }

    /// Adds this many equal vertices instead of one.
    pub fn count(self, count: u64) -> Self {
        Self { count, ..self }
    }

    /// Takes this figure, in the unit of the codelet's kind, instead of the estimator's.
    pub fn fixed_cycles(self, cycles: u64) -> Self {
        Self { fixed_cycles: Some(cycles), ..self }
    }

    fn step(mut self, step: impl FnOnce(&mut Self) -> Result<()>) -> Self {
        if self.error.is_none() {
            self.error = step(&mut self).err();
        }
        self
    }

    fn connect_field(&mut self, index: usize, regions: impl Iterator<Item = Region>) -> Result<()> {
        let codelet = self.vertex.codelet();
        let (id, declared) = (codelet.id_at(index), *codelet.fields()[index].field_type());
        let direction = declared.direction().ok_or_else(|| {
            Error::invalid(format!(
                "`{declared}` is no Input, Output or InOut; give it a value or a size"
            ))
        })?;
        let field = index as u32;
        self.connections.retain(|earlier| earlier.field != field);
        let first = self.connections.len();
        let mut is_constant = true;
        for region in regions {
            let variable = self.variables.check(region)?;
            let element = declared.element_type();
            if variable.element != element && !element.is_opaque() {
                let (name, found) = (&variable.name, variable.element);
                return Err(Error::invalid(format!(
                    "it holds `{element}`, but `{name}` holds `{found}`"
                )));
            }
            if direction.writes() {
                variable.require_writable()?;
            }
            is_constant &= variable.constants.is_some();
            self.connections.push(Connection { field, direction, region });
        }

        let variables = self.variables;
        let regions = self.connections[first..].iter().map(|connection| connection.region);
        let elements: Count = regions.clone().map(|region| Count::new(region.size())).sum();
        if declared.rank() == 0 && elements != 1 {
            let message = format!("a scalar connects to one element, not {elements}");
            return Err(Error::new(ErrorKind::WrongRank, message));
        }
        let keeps_sizes = self.keeps_sizes;
        let shape = |draft: &Draft<'_>| draft.field(id).map(|it| (it.size(), it.element_count()));
        let constants = regions.clone().map(|region| {
            let all = variables.of(region).constants.as_deref().unwrap_or_default();
            all[region.start as usize..region.end as usize].iter().copied()
        });
        self.vertex.edit_partly(|draft| {
 let before = keeps_sizes.then(|| shape(&draft).ok()).flatten();
 let draft = match (declared.rank(), is_constant) {
            (0, true) => constants.flatten().fold(draft, |draft, value| draft.value(id, value)),
            (0, false) => draft.runtime(id),
            (1, true) => draft.values(id, constants.flatten()),
            (1, false) => draft.size(id, elements),
            (_, true) => draft.row_values(id, constants),
            (_, false) => draft.row_sizes(id, regions.map(Region::size)),
        };
        match before.filter(|before| shape(&draft).is_ok_and(|after| after != *before)) {
            Some((size, needed)) => {
                let rows = if declared.rank() == 2 { format!(" in {size} rows") } else { String::new() };
                draft.fail(Error::invalid(format!(
                    "the parameters give it {needed} elements{rows}, but it is connected to {elements}"
                )))
            }
            None => draft,
        }
        })
    }
}
