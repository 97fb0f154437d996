//! The matrix-vector product of Poplar's tutorial 6. Each row is cut into segments; one vertex
//! multiplies each segment, and one more sums each row's partial results.

use vertexcost::graph::{Graph, Mapping, exchange_cycles, tile_cycles};
use vertexcost::prelude::*;
use vertexcost::{CostModel, Kind};

#[derive(Fields)]
struct Dot<'v> {
    #[field("Input<Vector<float>>")]
    a: Vector<'v>,
    #[field("Input<Vector<float>>")]
    b: Vector<'v>,
    #[field("Output<float>")]
    out: Scalar<'v>,
}

impl Costed for Dot<'_> {
    fn cost(&self, _: &Target) -> Result<Cost> {
        Ok(in_pairs(self.a.size()).flops(2 * self.a.size()))
    }
}

#[derive(Fields)]
struct Sum<'v> {
    #[field("Input<Vector<float>>")]
    a: Vector<'v>,
    #[field("Output<float>")]
    out: Scalar<'v>,
}

impl Costed for Sum<'_> {
    fn cost(&self, _: &Target) -> Result<Cost> {
        Ok(in_pairs(self.a.size()).flops(self.a.size()))
    }
}

fn in_pairs(elements: Count) -> Cost {
    Cost::new().term("setup", 5).term("pairs", elements.div_ceil(2))
}

pub(crate) struct MatVec {
    rows: u64,
    columns: u64,
    target: Target,
    tiles: u64,
    dot: CostModel,
    sum: CostModel,
}

impl MatVec {
    pub(crate) fn new(rows: u64, columns: u64) -> Result<Self> {
        // The tutorial's planner leaves out fixed overheads and sharing between tiles.
        let target = Target::preset("ipu-mk2")?
            .with("sync_cycles", 0)?
            .with("exchange_overhead_cycles", 0)?
            .with("pair_sharing", 0)?;
        let (dot, sum) = (Dot::model()?, Sum::model()?);
        Ok(Self { rows, columns, tiles: target.tile_machine()?.tiles(), target, dot, sum })
    }

    /// The cycles of the busiest tile with this many segments in a row, without building a graph.
    pub(crate) fn rank(&self, segments: u64) -> Result<u64> {
        let Self { rows, columns, target, tiles, .. } = self;
        let length = columns.div_ceil(segments);
        let (dots, sums) = ((rows * segments).div_ceil(*tiles), rows.div_ceil(*tiles));
        let dot = self.dot.estimate(&self.dot.vertex([("a", length), ("b", length)])?, target)?;
        let sum = self.sum.estimate(&self.sum.vertex([("a", segments)])?, target)?;
        Ok(exchange_cycles(target, 4 * length * dots.div_ceil(*rows))?
            + tile_cycles(target, [(Kind::Worker, dot.cycles(), dots)])?
            + exchange_cycles(target, 4 * segments * sums)?
            + tile_cycles(target, [(Kind::Worker, sum.cycles(), sums)])?)
    }

    /// The real graph, with every vertex connected to mapped variables.
    pub(crate) fn build(&self, segments: u64) -> Result<Graph> {
        let &Self { rows, columns, tiles, .. } = self;
        let pieces = || (0..rows).flat_map(|row| (0..segments).map(move |segment| (row, segment)));
        let tile_of = |row, segment| (segment * rows + row) * tiles / (segments * rows);
        let cut = |segment| segment * columns / segments;
        let in_matrix =
            |row, segment| row * columns + cut(segment)..row * columns + cut(segment + 1);
        let in_partials = |row, segment| row * segments + segment..row * segments + segment + 1;

        let mut graph = Graph::new(&self.target);
        let mut floats =
            |name, size, mapping| graph.add_variable(name, ElementType::Float, size, mapping);
        let matrix = Mapping::ranges(pieces().map(|(r, s)| (tile_of(r, s), in_matrix(r, s))));
        let matrix = floats("matrix", rows * columns, matrix)?;
        let partials = Mapping::ranges(pieces().map(|(r, s)| (tile_of(r, s), in_partials(r, s))));
        let partials = floats("partials", rows * segments, partials)?;
        let input = floats("in", columns, Mapping::linear())?;
        let output = floats("out", rows, Mapping::linear())?;

        let multiply = graph.add_compute_set("multiply")?;
        for (segment, row) in
            (0..segments).flat_map(|segment| (0..rows).map(move |row| (segment, row)))
        {
            graph.add_vertex(multiply, &self.dot, tile_of(row, segment), |v| {
                v.connect("a", matrix.slice(in_matrix(row, segment)))
                    .connect("b", input.slice(cut(segment)..cut(segment + 1)))
                    .connect("out", partials.slice(in_partials(row, segment)))
            })?;
        }
        let reduce = graph.add_compute_set("reduce")?;
        for row in 0..rows {
            let of_row = partials.slice(row * segments..(row + 1) * segments);
            graph.add_vertex(reduce, &self.sum, row * tiles / rows, |v| {
                v.connect("a", of_row).connect("out", output.at(row))
            })?;
        }
        Ok(graph)
    }
}
