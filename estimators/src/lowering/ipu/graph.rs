//! The phases of a plan as a whole graph.

use vertexcost::graph::{Graph, Mapping, Program, Variable};
use vertexcost::{Codelet, CostModel, ElementType, Kind, Result, Target, Vertex};

use super::phases::{Feed, Phase, Phases, Vertices};

/// A product's operands and partial sums are variables, so the graph works out that exchange for
/// itself. Any other is a copy of as many bytes. Of a loop, the graph holds one trip's data.
pub(super) fn build(phases: &Phases, target: &Target) -> Result<Graph> {
    let mut builder = Builder { graph: Graph::new(target), results: None, number: 0 };
    let steps =
        phases.0.iter().map(|(phase, trips)| Ok(Program::repeat(*trips, builder.add(phase)?)));
    let program = Program::sequence(steps.collect::<Result<Vec<_>>>()?);
    builder.graph.set_program(program)?;
    Ok(builder.graph)
}

struct Builder {
    graph: Graph,
    /// What the last phase wrote, if it is a variable, and its elements on each tile.
    results: Option<(Variable, u64)>,
    number: usize,
}

/// A field's element type, its rows, and the elements of each.
fn shape(vertex: &Vertex, field: &str) -> Result<(ElementType, u64, u64)> {
    let field = vertex.field(field)?;
    let rows = if field.rank() == 2 { field.size().get()? } else { 1 };
    Ok((field.element_type(), rows, (field.element_count() / rows).get()?))
}

impl Builder {
    /// A variable in which `tile` has the `each` elements of the block that `place` gives it.
    fn variable(
        &mut self,
        name: &str,
        of: ElementType,
        tiles: u64,
        each: u64,
        place: impl Fn(u64) -> u64,
    ) -> Result<Variable> {
        let blocks = (0..tiles).map(|tile| (tile, place(tile) * each..(place(tile) + 1) * each));
        self.graph.add_variable(
            &format!("{name}_{}", self.number),
            of,
            tiles * each,
            Mapping::ranges(blocks),
        )
    }

    fn add(&mut self, phase: &Phase) -> Result<Program> {
        self.number += 1;
        let (tiles, results) = (phase.tiles, self.results.take());
        let set = self.graph.add_compute_set(&format!("{} {}", self.number, phase.name))?;
        let copies = CostModel::without_estimator(Codelet::new(
            "poplar_rt::Copy",
            Kind::Supervisor,
            [""; 0],
        )?);
        if phase.copying > 0 {
            self.graph.add_vertices(set, &copies, 0..tiles, |v| v.fixed_cycles(phase.copying))?;
        }
        let is_wired = match phase.feed {
            Feed::Scattered => false,
            Feed::Operands(_) => true,
            Feed::Partials { .. } => results.is_some(),
        };
        let Some(Vertices { model, vertex, each: 1, .. }) =
            phase.vertices.as_ref().filter(|_| is_wired)
        else {
            if let Some(Vertices { model, vertex, each, .. }) = &phase.vertices {
                self.graph.add_vertices(set, model, 0..tiles, |v| v.like(vertex).count(*each))?;
            }
            return Ok(Program::sequence(self.scatter(phase)?.into_iter().chain([set.into()])));
        };

        let (of, out_rows, out_size) = shape(vertex, "out")?;
        let out = self.variable("results", of, tiles, out_rows * out_size, |tile| tile)?;
        self.results = Some((out, out_rows * out_size));
        // For each field: its variable, its rows and their size, and where each row of a tile starts.
        type Start = Box<dyn Fn(u64, u64) -> u64>;
        let mut fields: Vec<(&str, Variable, u64, u64, Start)> = vec![(
            "out",
            out,
            out_rows,
            out_size,
            Box::new(move |tile, row| (tile * out_rows + row) * out_size),
        )];
        match (phase.feed, results) {
            (Feed::Operands([channels, depth, positions]), _) => {
                for (name, distance, sharers) in
                    [("in", 1, channels), ("weights", channels * depth, positions)]
                {
                    let (of, rows, size) = shape(vertex, name)?;
                    let each = (rows * size).div_ceil(sharers);
                    let block =
                        move |tile: u64| tile / (distance * sharers) * distance + tile % distance;
                    let place = |tile| block(tile) * sharers + tile / distance % sharers;
                    let operand = self.variable(name, of, tiles, each, place)?;
                    fields.push((
                        name,
                        operand,
                        rows,
                        size,
                        Box::new(move |tile, row| block(tile) * sharers * each + row * size),
                    ));
                }
            }
            (Feed::Partials { depth, distance }, Some((partials, each))) => {
                let start = move |tile: u64, row: u64| {
                    let own = tile / distance % depth;
                    let peer = (tile + row * distance - own * distance) % tiles;
                    peer * each + (own * out_size).min(each - out_size)
                };
                fields.push(("partials", partials, depth, out_size, Box::new(start)));
            }
            _ => {}
        }
        for tile in 0..tiles {
            self.graph.add_vertex(set, model, tile, |v| {
                fields.iter().fold(v.like(vertex), |v, (name, variable, rows, size, start)| {
                    v.connect_all(
                        *name,
                        (0..*rows)
                            .map(|row| variable.slice(start(tile, row)..start(tile, row) + size)),
                    )
                })
            })?;
        }
        Ok(set.into())
    }

    /// Each tile receives the phase's bytes from the next.
    fn scatter(&mut self, phase: &Phase) -> Result<Option<Program>> {
        let (tiles, most) = (phase.tiles.max(2), self.graph.target().tile_machine()?.tiles());
        if phase.received == 0 || tiles > most {
            return Ok(None);
        }
        let from = self.variable("sent", ElementType::Char, tiles, phase.received, |tile| {
            (tile + 1) % tiles
        })?;
        let to =
            self.variable("received", ElementType::Char, tiles, phase.received, |tile| tile)?;
        Ok(Some(Program::copy(from, to)))
    }
}
