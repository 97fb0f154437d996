//! Sparse matrix-vector products on the machine described in `mesh64.toml`, with an estimator
//! that reads one of its named parameters: `cargo run --example custom_machine`.

use vertexcost::file::read_target;
use vertexcost::graph::{Graph, Mapping, Profile, Program};
use vertexcost::{Codelet, Cost, CostModel, ElementType, Kind, Result, Target, Vertex};

const ROWS: u64 = 16_384;

fn sparse_rows(vertex: &Vertex, target: &Target) -> Result<Cost> {
    let rows = vertex.field("rows")?;
    let width = target.vector_width(rows.element_type());
    Ok(Cost::new()
        .term("rows", 4 * rows.size())
        .term("gather", rows.element_count() * target.parameter("gather_cycles")?)
        .term("multiply", rows.sum_rows(|n| n.div_ceil(width))?)
        .flops(2 * rows.element_count()))
}

fn profile(target: &Target) -> Result<Profile> {
    let fields = [
        "Vector<Input<Vector<float>>> rows",
        "partial Input<Vector<float>> x",
        "Output<Vector<float>> y",
    ];
    let model = CostModel::new(Codelet::new("SparseRows", Kind::Worker, fields)?, sparse_rows);
    let machine = target.tile_machine()?;
    let threads = machine.tiles() * machine.workers();

    // Later rows are longer, so equal numbers of rows make unequal work.
    let ends = (0..ROWS).scan(0, |end, row| {
        *end += 8 + row / 256;
        Some(*end)
    });
    let starts: Vec<u64> = std::iter::once(0).chain(ends).collect();
    let rows_of = |thread: u64| thread * ROWS / threads..(thread + 1) * ROWS / threads;
    let values_of =
        |rows: std::ops::Range<u64>| starts[rows.start as usize]..starts[rows.end as usize];

    let mut graph = Graph::new(target);
    let by_thread =
        (0..threads).map(|thread| (thread / machine.workers(), values_of(rows_of(thread))));
    let values = graph.add_variable(
        "values",
        ElementType::Float,
        values_of(0..ROWS).end,
        Mapping::ranges(by_thread),
    )?;
    let x = graph.add_variable("x", ElementType::Float, ROWS, Mapping::linear())?;
    let y = graph.add_variable("y", ElementType::Float, ROWS, Mapping::linear())?;
    let product = graph.add_compute_set("product")?;
    for thread in 0..threads {
        let rows = rows_of(thread).map(|row| values.slice(values_of(row..row + 1)));
        graph.add_vertex(product, &model, thread / machine.workers(), |v| {
            v.connect_all("rows", rows).connect("x", x).connect("y", y.slice(rows_of(thread)))
        })?;
    }
    let iterate = Program::repeat(50, Program::sequence([product.into(), Program::copy(y, x)]));
    graph.set_program(Program::sequence([Program::from_host(x), iterate, Program::to_host(y)]))?;
    graph.profile()
}

fn mesh64() -> Result<Target> {
    read_target(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/mesh64.toml"))
}

fn main() -> Result<()> {
    println!("{}", profile(&mesh64()?)?);
    Ok(())
}

#[test]
fn the_last_tile_holds_it_back() -> Result<()> {
    let profile = profile(&mesh64()?)?;
    let product = &profile.compute_sets()[0];
    assert_eq!(product.slowest_tile(), Some(63));
    // Each of its two threads has 128 rows of 71, and the tile receives 63 / 64 of `x`.
    assert_eq!(product.compute_cycles(), 2 * 128 * (4 + 3 * 71 + 9));
    assert_eq!(product.exchange_cycles(), 12 + 63 * 256 * 4 / 32);
    Ok(())
}
