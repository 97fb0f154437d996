//! Builds a graph, checking each part as it is added.

use std::collections::BTreeMap;
use std::ops::Range;

use num_traits::ToPrimitive;

use super::compute_set::{Access, Members, PlacedVertices, UsedCodelet};
use super::mapping::check_tile;
use super::quota::Quota;
use super::variable::{Storage, Variables};
use super::wiring::Connection;
use super::{ComputeSet, Mapping, Program, Variable, Wiring};
use crate::base::count::Count;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::number::Number;
use crate::cost::{CostModel, Estimate};
use crate::model::{Codelet, Kind, Resources, Vertex};
use crate::target::{ElementType, Target};

const MOST_COUNT: u64 = 1_000_000_000;
const MOST_ELEMENTS: u64 = 1 << 50;

/// Variables, compute sets and a program, for one target.
///
/// Each vertex is checked and estimated as it is added. A call that fails leaves the graph as it
/// was.
///
/// ```
/// use vertexcost::graph::{Graph, Mapping, Program};
/// use vertexcost::{Codelet, Cost, CostModel, ElementType, Kind, Target, Vertex};
///
/// let codelet = Codelet::new("Sum", Kind::Worker, ["Input<Vector<float>> in", "Output<float> out"])?;
/// let sum = CostModel::new(codelet, |vertex: &Vertex, _: &Target| {
///     Ok(Cost::new().term("setup", 5).term("add", vertex.field("in")?.size().div_ceil(2)))
/// });
///
/// let mut graph = Graph::new(&Target::preset("ipu-mk2")?);
/// let x = graph.add_variable("x", ElementType::Float, 4000, Mapping::tile(0))?;
/// let sums = graph.add_variable("sums", ElementType::Float, 4, Mapping::tile(0))?;
/// let partial_sums = graph.add_compute_set("partial sums")?;
/// for tile in 0..4 {
///     let part = x.slice(1000 * tile..1000 * (tile + 1));
///     graph.add_vertex(partial_sums, &sum, tile, |v| v.connect("in", part).connect("out", sums.at(tile)))?;
/// }
/// graph.set_program(Program::repeat(100, partial_sums))?;
///
/// let profile = graph.profile()?;
/// assert_eq!(profile.compute_sets()[0].compute_cycles(), 6 * 505);
/// println!("{profile}");
/// # Ok::<(), vertexcost::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Graph {
    pub(super) target: Target,
    pub(super) variables: Variables,
    pub(super) compute_sets: Vec<Members>,
    pub(super) codelets: Vec<UsedCodelet>,
    pub(super) program: Option<Program>,
    /// Bytes of vertex state and of edge tables on each tile.
    pub(super) vertex_bytes: Vec<[Count; 2]>,
    variable_names: BTreeMap<String, Variable>,
    compute_set_names: BTreeMap<String, ComputeSet>,
    codelet_names: BTreeMap<String, Vec<u32>>,
    last_codelet: u32,
    connections: Vec<Connection>,
    records: Quota,
    range_records: Quota,
    variable_tiles: Quota,
}

/// A vertex that has passed its checks.
struct Costed {
    codelet: u32,
    count: u64,
    fixed_cycles: Option<u64>,
    estimate: Option<Estimate>,
    table_bytes: u64,
    /// The most FLOPs of its type that a tile does in a cycle.
    peak: Option<f64>,
}

impl Graph {
    /// An empty graph. A GPU or a CPU counts as one tile, whose kernels run one after another.
    pub fn new(target: &Target) -> Self {
        let tiles = target.tile_machine().map_or(1, |machine| machine.tiles());
        Self {
            target: target.clone(),
            variables: Variables::default(),
            compute_sets: Vec::new(),
            codelets: Vec::new(),
            program: None,
            vertex_bytes: vec![[Count::ZERO; 2]; tiles as usize],
            variable_names: BTreeMap::new(),
            compute_set_names: BTreeMap::new(),
            codelet_names: BTreeMap::new(),
            last_codelet: 0,
            connections: Vec::new(),
            records: Quota::RECORDS,
            range_records: Quota::RANGE_RECORDS,
            variable_tiles: Quota::VARIABLE_TILES,
        }
    }

    /// The target.
    pub fn target(&self) -> &Target {
        &self.target
    }

    pub(super) fn tiles(&self) -> u64 {
        self.vertex_bytes.len() as u64
    }

    /// Adds a variable of `size` elements.
    ///
    /// # Errors
    /// If the name is taken, the target lacks the type, or the mapping misses an element, maps
    /// one twice or names a tile that does not exist.
    pub fn add_variable(
        &mut self,
        name: &str,
        element: ElementType,
        size: u64,
        mapping: Mapping,
    ) -> Result<Variable> {
        let storage = self.storage(name, element, size, mapping);
        let storage = storage.map_err(|error| error.under(name).under("variables"))?;
        let variable = Variable { index: self.variables.0.len() as u32, size };
        self.variables.0.push(storage);
        self.variable_names.insert(name.to_owned(), variable);
        Ok(variable)
    }

    /// Adds a constant, whose values estimators can read. An ndarray of any rank gives its
    /// elements in row-major order.
    ///
    /// # Errors
    /// As [`Graph::add_variable`], or if `element` cannot hold a value.
    pub fn add_constant(
        &mut self,
        name: &str,
        element: ElementType,
        values: impl IntoIterator<Item = impl ToPrimitive>,
        mapping: Mapping,
    ) -> Result<Variable> {
        let held = values.into_iter().enumerate().map(|(index, value)| {
            let held = Number::require(&value).and_then(|value| element.hold(value));
            held.map_err(|error| error.under_item("values", index).under(name).under("variables"))
        });
        let constants = held.collect::<Result<Vec<_>>>()?;
        let variable = self.add_variable(name, element, constants.len() as u64, mapping)?;
        self.variables.0[variable.index as usize].constants = Some(constants);
        Ok(variable)
    }

    fn storage(
        &mut self,
        name: &str,
        element: ElementType,
        size: u64,
        mapping: Mapping,
    ) -> Result<Storage> {
        if self.variable_names.contains_key(name) {
            return Err(Error::invalid("another variable has this name"));
        }
        if !element.is_opaque() && !self.target.types().contains(&element) {
            let message =
                format!("target `{}` has no element type `{element}`", self.target.name());
            return Err(Error::new(ErrorKind::Unsupported, message).under("type"));
        }
        if size > MOST_ELEMENTS {
            let error = Error::new(ErrorKind::TooLarge, "a variable has at most 2^50 elements");
            return Err(error.under("size"));
        }
        let owners = mapping.resolve(size, self.tiles())?;
        self.variable_tiles = self.variable_tiles.after(owners.span())?;
        Ok(Storage { name: name.to_owned(), element, size, owners, constants: None })
    }

    /// Finds a variable or constant.
    ///
    /// # Errors
    /// If none has the name.
    pub fn variable(&self, name: &str) -> Result<Variable> {
        find(&self.variable_names, "variable", name)
    }

    /// Adds an empty compute set.
    ///
    /// # Errors
    /// If the name is taken.
    pub fn add_compute_set(&mut self, name: &str) -> Result<ComputeSet> {
        let set = ComputeSet(self.compute_sets.len());
        if self.compute_set_names.contains_key(name) {
            let error = Error::invalid(format!("another compute set is named `{name}`"));
            return Err(error.under("name").under_item("compute_sets", set.0));
        }
        self.compute_sets.push(Members { name: name.to_owned(), ..Members::default() });
        self.compute_set_names.insert(name.to_owned(), set);
        Ok(set)
    }

    /// Finds a compute set.
    ///
    /// # Errors
    /// If none has the name.
    pub fn compute_set(&self, name: &str) -> Result<ComputeSet> {
        find(&self.compute_set_names, "compute set", name)
    }

    /// Adds a vertex on a tile. `describe` must connect or give every field.
    ///
    /// # Errors
    /// If the tile or a region does not exist, the vertex contradicts its declaration, or it
    /// cannot be estimated.
    pub fn add_vertex(
        &mut self,
        set: ComputeSet,
        model: &CostModel,
        tile: u64,
        describe: impl FnOnce(Wiring<'_>) -> Wiring<'_>,
    ) -> Result<()> {
        self.add_vertices(set, model, tile..tile.saturating_add(1), describe)
    }

    /// Adds the same vertex on each tile of a range, estimating it once.
    ///
    /// # Errors
    /// As [`Graph::add_vertex`], or if the range is empty.
    pub fn add_vertices(
        &mut self,
        set: ComputeSet,
        model: &CostModel,
        tiles: Range<u64>,
        describe: impl FnOnce(Wiring<'_>) -> Wiring<'_>,
    ) -> Result<()> {
        let entry = self.members(set)?.entries as usize;
        let costed = self.check_tiles(&tiles).and_then(|()| self.cost(model, describe));
        costed
            .and_then(|costed| self.place(set, &costed, tiles))
            .map_err(|error| error.under_item("vertices", entry).under_item("compute_sets", set.0))
    }

    /// Sets what runs. Without a program, each compute set runs once, in order.
    ///
    /// # Errors
    /// If it copies between regions that do not match, or is nested more than 64 deep.
    pub fn set_program(&mut self, program: impl Into<Program>) -> Result<()> {
        let program = program.into();
        program.check(self).map_err(|error| error.under("program"))?;
        self.program = Some(program);
        Ok(())
    }

    pub(super) fn members(&self, set: ComputeSet) -> Result<&Members> {
        let foreign = || Error::invalid("the compute set belongs to another graph");
        self.compute_sets.get(set.0).ok_or_else(foreign)
    }

    pub(crate) fn check_tiles(&self, tiles: &Range<u64>) -> Result<()> {
        check_tile(tiles.start, self.tiles())?;
        if tiles.is_empty() {
            let Range { start, end } = tiles;
            let message =
                format!("the tile range [{start}, {end}] is empty; a range leaves out its end");
            return Err(Error::new(ErrorKind::OutOfRange, message));
        }
        check_tile(tiles.end - 1, self.tiles())
    }

    /// The codelet's position. Equal declarations share one, so that a report lists them once.
    fn used(&mut self, codelet: &Codelet) -> u32 {
        let is_it = |&position: &u32| {
            let known = self.codelets.get(position as usize).map(|used| &used.codelet);
            known.is_some_and(|known| known.is(codelet) || known == codelet)
        };
        let named = || self.codelet_names.get(codelet.name())?.iter().copied().find(is_it);
        self.last_codelet =
            Some(self.last_codelet).filter(is_it).or_else(named).unwrap_or_else(|| {
                // It fails on a GPU, which has no vertex state, or for a vertex that will be refused.
                let state_bytes = codelet.state_bytes(&self.target).unwrap_or(0);
                let (position, scratch) = (self.codelets.len() as u32, Vertex::blank(codelet));
                let mut types =
                    codelet.fields().iter().map(|field| field.field_type().element_type());
                let float = types.find(|element| element.is_float());
                let peak = float.and_then(|float| self.target.peak_flops_per_cycle(float));
                self.codelets.push(UsedCodelet {
                    codelet: codelet.clone(),
                    scratch,
                    state_bytes,
                    peak,
                });
                self.codelet_names.entry(codelet.name().to_owned()).or_default().push(position);
                position
            });
        self.last_codelet
    }

    fn cost(
        &mut self,
        model: &CostModel,
        describe: impl FnOnce(Wiring<'_>) -> Wiring<'_>,
    ) -> Result<Costed> {
        let codelet = self.used(model.codelet());
        let UsedCodelet { scratch: vertex, peak, .. } = &mut self.codelets[codelet as usize];
        vertex.clear();
        self.connections.clear();
        let Wiring { count, fixed_cycles, error, .. } = describe(Wiring {
            vertex,
            variables: &self.variables,
            connections: &mut self.connections,
            keeps_sizes: false,
            count: 1,
            fixed_cycles: None,
            error: None,
        });
        error.map_or(Ok(()), Err)?;
        if !(1..=MOST_COUNT).contains(&count) {
            let message = format!("`count` must be from 1 to {MOST_COUNT}, not {count}");
            return Err(Error::new(ErrorKind::TooLarge, message).under("count"));
        }
        vertex.edit(|draft| draft)?;
        vertex.check_target(&self.target)?;
        let estimate = match (model.estimate(vertex, &self.target), fixed_cycles) {
            (Err(error), None) => return Err(error),
            // Beside a fixed figure, the estimator is only asked for the FLOPs.
            (estimate, _) => estimate.ok(),
        };
        if model.codelet().kind() == Kind::Kernel {
            check_launch(vertex, &self.target)?;
        }
        let on_tiles = self.target.tile_machine().is_ok();
        let table_bytes = if on_tiles { vertex.table_bytes(&self.target)? } else { 0 };
        let peak = vertex
            .work()
            .map_or(*peak, |work| self.target.peak_flops_per_cycle(work.element_type()));
        Ok(Costed { codelet, count, fixed_cycles, estimate, table_bytes, peak })
    }

    fn place(&mut self, set: ComputeSet, costed: &Costed, tiles: Range<u64>) -> Result<()> {
        let &Costed { codelet, count, fixed_cycles, ref estimate, table_bytes, peak } = costed;
        let tile_count = tiles.end - tiles.start;
        let each = 1 + self.connections.len() as u64;
        (self.records, self.range_records) = (
            self.records.after(tile_count * each)?,
            self.range_records.after((tile_count - 1) * each)?,
        );

        let members = &mut self.compute_sets[set.0];
        let vertices = Count::new(count * tile_count);
        let totals = members.totals.entry(codelet).or_default();
        totals.vertices += count * tile_count;
        let flops = vertices * estimate.as_ref().map_or(0, Estimate::flops);
        totals.flops += flops;
        if flops > 0 {
            totals.cycles_at_peak += peak.map_or(f64::INFINITY, |peak| flops.as_f64() / peak);
        }
        let cycles = match (fixed_cycles, estimate) {
            (None, Some(estimate)) => {
                estimate
                    .terms()
                    .for_each(|(name, cycles)| totals.add_term(name, vertices * cycles));
                estimate.caveats().for_each(|caveat| totals.add_caveat(caveat));
                estimate.cycles()
            }
            (fixed, _) => {
                if estimate.is_none() {
                    totals
                        .add_caveat("its cycles are fixed, and its FLOPs are not known or counted");
                }
                totals.add_term("fixed", vertices * fixed.unwrap_or(0));
                fixed.unwrap_or(0)
            }
        };

        let UsedCodelet { codelet: declared, state_bytes, .. } = &self.codelets[codelet as usize];
        let is_partial_and_remote = |&Connection { field, region, .. }: &Connection| {
            let holds = |tile| self.variables.of(region).owners.holds(tile as u32, region.range());
            declared.fields()[field as usize].field_type().is_partial() && !tiles.clone().all(holds)
        };
        if self.connections.iter().any(is_partial_and_remote) {
            totals.add_caveat("a `partial` edge lies on other tiles, and all of it is exchanged");
        }

        let state_bytes = *state_bytes;
        for tile in tiles.start as u32..tiles.end as u32 {
            let placement = members.placements.len() as u32;
            let entry = members.entries;
            members.placements.push(PlacedVertices {
                tile,
                codelet,
                entry,
                count: count as u32,
                cycles,
            });
            for &Connection { field, direction, region } in &self.connections {
                let access =
                    (region.size() > 0).then(|| Access::new(region, field, placement, tile));
                members.reads.extend(access.filter(|_| direction.reads()));
                members.writes.extend(access.filter(|_| direction.writes()));
            }
            let [state, tables] = &mut self.vertex_bytes[tile as usize];
            *state += Count::new(state_bytes) * count;
            *tables += Count::new(table_bytes) * count;
        }
        members.entries += 1;
        Ok(())
    }
}

/// No figure makes a launch run that is past the GPU's limits, where those are known.
fn check_launch(vertex: &Vertex, target: &Target) -> Result<()> {
    let (Ok(launch), Ok(architecture)) = (vertex.launch(), target.architecture()) else {
        return Ok(());
    };
    if architecture.occupancy(&Resources::new(), 1, 0).is_err() {
        return Ok(());
    }
    let codelet = vertex.codelet();
    let checked = architecture.check_launch(codelet.resources(), launch);
    checked.map(drop).map_err(|error| error.in_codelet(codelet.name()))
}

fn find<T: Copy>(named: &BTreeMap<String, T>, what: &str, name: &str) -> Result<T> {
    let unknown = || Error::unknown(what, name, named.keys().map(String::as_str));
    named.get(name).copied().ok_or_else(unknown)
}
