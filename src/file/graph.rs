//! Graph files.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use serde::Deserialize;

use super::codelet_stack::StackTable;
use super::document::Document;
use super::kernel::{Binaries, without_untyped_values};
use super::program::{Step, region};
use super::variable::{Ends, VariableTable};
use crate::cost::{CostModel, Registry};
use crate::entries::{Entries, Text};
use crate::error::{Error, Result, nearest};
use crate::graph::{ComputeSet, Graph, Profile, Wiring};
use crate::model::{
    CodeletTable, FieldData, FieldDeclaration, Kind, Launch, OneOrMany, Resources, Work,
};
use crate::target::{Target, TargetTable};

/// Reads a graph from TOML or JSON. `target`, if given, replaces the one in the file.
///
/// # Errors
/// If the file does not describe a graph, or one of its vertices cannot be estimated.
pub fn read_graph(
    path: impl AsRef<Path>,
    registry: &Registry,
    target: Option<&Target>,
) -> Result<Graph> {
    Document::read(path.as_ref())?.graph(registry, target)
}

/// Reads a graph and profiles it, so that a clash between vertices is reported with its line.
pub(crate) fn profile_graph(
    path: &Path,
    registry: &Registry,
    target: Option<&Target>,
) -> Result<Profile> {
    let document = Document::read(path)?;
    document.graph(registry, target)?.profile().map_err(|error| document.locate(error))
}

impl Document {
    fn graph(&self, registry: &Registry, target: Option<&Target>) -> Result<Graph> {
        let file: GraphFile<'_> = self.parse()?;
        self.check_format(file.format)?;
        file.build(registry, target, self.name()).map_err(|error| self.locate(error))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GraphFile<'a> {
    format: Option<u64>,
    target: Option<TargetTable>,
    program: Option<Step>,
    #[serde(default)]
    codelets: Entries<String, DeclaredCodelet>,
    #[serde(default)]
    variables: Entries<String, VariableTable>,
    #[serde(default, borrow)]
    compute_sets: Vec<ComputeSetTable<'a>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `kind` and `fields`")]
pub(super) struct DeclaredCodelet {
    pub(super) kind: Option<Kind>,
    pub(super) binary: Option<String>,
    pub(super) kernel: Option<String>,
    pub(super) arch: Option<String>,
    pub(super) code_object: Option<u64>,
    stack: Option<StackTable>,
    #[serde(default)]
    pub(super) fields: Vec<FieldDeclaration>,
    #[serde(default)]
    pub(super) same_size: Vec<Vec<String>>,
    #[serde(default)]
    pub(super) resources: Resources,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `name` and `vertices`")]
struct ComputeSetTable<'a> {
    name: String,
    #[serde(default, borrow)]
    vertices: Vec<VertexTable<'a>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `codelet`, `tile` and `fields`")]
struct VertexTable<'a> {
    #[serde(borrow)]
    codelet: Text<'a>,
    tile: Option<u64>,
    tile_range: Option<Ends>,
    count: Option<u64>,
    fixed_cycles: Option<u64>,
    #[serde(default, borrow)]
    fields: Entries<Text<'a>, FieldData>,
    launch: Option<Box<Launch>>,
    work: Option<Box<Work>>,
}

impl GraphFile<'_> {
    fn build(self, registry: &Registry, target: Option<&Target>, file: &str) -> Result<Graph> {
        let mut binaries = Binaries::beside(file);
        let named = self.target.as_ref().map(TargetTable::resolve).transpose();
        let named = named.map_err(|error| error.under("target"))?;
        let missing = || Error::invalid("name a `target` in the file, or with --target");
        let mut graph = Graph::new(target.or(named.as_ref()).ok_or_else(missing)?);

        let mut models = Models { registry, declared: BTreeMap::new() };
        for (name, mut declared) in self.codelets.0 {
            let compiled = binaries.model(&name, &declared, registry, graph.target()).transpose();
            let model = match declared.stack.take() {
                None => compiled.unwrap_or_else(|| declared.resolve(&name, registry)),
                Some(stack) => (compiled.or_else(|| declared.registered(&name, registry)))
                    .unwrap_or_else(|| declared.resolve(&name, registry))
                    .and_then(|model| stack.apply(model, file).map_err(|e| e.under("stack"))),
            };
            let model = model.map_err(|error| error.under(&name).under("codelets"))?;
            models.declared.insert(model.codelet().name().to_owned(), model.clone());
            models.declared.insert(name, model);
        }
        for (name, variable) in self.variables.iter() {
            variable.add_to(&mut graph, name)?;
        }
        for (set_index, table) in self.compute_sets.into_iter().enumerate() {
            let set = graph.add_compute_set(&table.name)?;
            for (index, vertex) in table.vertices.into_iter().enumerate() {
                let place = |error: Error| {
                    error.under_item("vertices", index).under_item("compute_sets", set_index)
                };
                vertex.add_to(&mut graph, set, &models, place)?;
            }
        }
        if let Some(program) = &self.program {
            graph.set_program(program.resolve("program", &graph)?)?;
        }
        Ok(graph)
    }
}

impl DeclaredCodelet {
    /// The registry's model, if the table declares nothing itself.
    fn registered(&self, name: &str, registry: &Registry) -> Option<Result<CostModel>> {
        let is_bare = self.kind.is_none() && self.fields.is_empty() && self.same_size.is_empty();
        (is_bare && self.resources == Resources::new()).then(|| registry.get(name))
    }

    fn resolve(self, name: &str, registry: &Registry) -> Result<CostModel> {
        let Self { kind, fields, same_size, resources, .. } = self;
        let kind = kind.ok_or_else(|| Error::invalid("missing key `kind`"))?;
        let codelet =
            CodeletTable { name: name.to_owned(), kind, fields, same_size, resources }.resolve()?;
        match registry.get(name) {
            Ok(known) if known.codelet().name() != name => {
                Ok(CostModel::without_estimator(codelet))
            }
            Ok(known) if *known.codelet() == codelet => Ok(known),
            Ok(_) => Err(Error::invalid(
                "a different codelet of this name is registered; remove this declaration or rename it",
            )),
            Err(_) => Ok(CostModel::without_estimator(codelet)),
        }
    }
}

struct Models<'a> {
    registry: &'a Registry,
    declared: BTreeMap<String, CostModel>,
}

impl Models<'_> {
    fn get(&self, name: &str) -> Result<CostModel> {
        if let Some(model) = self.declared.get(name) {
            return Ok(model.clone());
        }
        // The registry knows other spellings of a name that a table has given a stack.
        let declared =
            |known: CostModel| self.declared.get(known.codelet().name()).cloned().unwrap_or(known);
        self.registry.get(name).map(declared).map_err(|error| {
            match nearest(name, self.declared.keys().map(String::as_str)) {
                Some(declared) => error.suggesting(Some(declared)),
                None => error,
            }
        })
    }
}

impl VertexTable<'_> {
    /// The graph gives its own errors their place, and `place` does that for ours.
    fn add_to(
        &self,
        graph: &mut Graph,
        set: ComputeSet,
        models: &Models<'_>,
        place: impl Fn(Error) -> Error,
    ) -> Result<()> {
        let model =
            models.get(self.codelet.as_ref()).map_err(|error| place(error.under("codelet")))?;
        let model = match self.work {
            Some(_) => {
                super::work::model(models.registry, &model, Some(&self.fields)).map_err(&place)?
            }
            None => model,
        };
        let tiles = self.tiles(graph).map_err(&place)?;
        let codelet = model.codelet();
        let mut fields = Vec::with_capacity(self.fields.0.len());
        for (name, data) in self.fields.iter() {
            let index =
                codelet.index(name).map_err(|error| place(error.under(name).under("fields")))?;
            let texts = match data {
                FieldData::Connect(OneOrMany::One(text)) => std::slice::from_ref(text),
                FieldData::Connect(OneOrMany::Many(texts)) => texts,
                _ => &[],
            };
            let regions = texts.iter().map(|text| region(text, graph)).collect::<Result<Vec<_>>>();
            fields.push((
                index,
                data,
                regions.map_err(|error| place(codelet.blame(index, error)))?,
            ));
        }
        graph.add_vertices(set, &model, tiles, |mut wiring| {
            if codelet.kind() == Kind::Kernel {
                wiring = wiring.fields(without_untyped_values);
            }
            for (index, data, regions) in fields {
                wiring = match data {
                    FieldData::Connect(_) => wiring.connect_all(codelet.id_at(index), regions),
                    _ => wiring.fields(|draft| draft.data(index, data)),
                };
            }
            if let Some(launch) = &self.launch {
                wiring = wiring.fields(|draft| draft.launch(**launch));
            }
            if let Some(work) = &self.work {
                wiring = wiring.fields(|draft| draft.work(**work));
            }
            self.fixed_cycles
                .into_iter()
                .fold(wiring.count(self.count.unwrap_or(1)), Wiring::fixed_cycles)
        })
    }

    fn tiles(&self, graph: &Graph) -> Result<Range<u64>> {
        let checked = |key, tiles| {
            graph.check_tiles(&tiles).map(|()| tiles).map_err(|error| error.under(key))
        };
        match (self.tile, self.tile_range) {
            (Some(tile), None) => checked("tile", tile..tile.saturating_add(1)),
            (None, Some(Ends(first, end))) => checked("tile_range", first..end),
            (None, None) if graph.target().tile_machine().is_err() => Ok(0..1),
            _ => Err(Error::invalid("give a vertex either `tile` or `tile_range`")),
        }
    }
}
