//! One estimate through a typed planner and through `dyn Estimator`, and a planner's whole step. Each is first checked to
//! allocate nothing.

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use vertexcost::typed::Planner;
use vertexcost::{CostModel, Setting, Target, Vertex};
use vertexcost_estimators::ipu::BinaryOp1D;

/// The formula of `BinaryOp1D`, with nothing around it.
#[inline(never)]
fn bare(n: u64, [workers, width, cycles, launch, setup, flops]: [u64; 6]) -> (u64, u64) {
    (launch + workers * (setup + n.div_ceil(workers).div_ceil(width) * cycles), n * flops)
}

fn without_allocating<T>(criterion: &mut Criterion, name: &str, mut step: impl FnMut() -> T) {
    let allocations =
        allocation_counter::measure(|| (0..100).for_each(|_| drop(black_box(step()))));
    assert_eq!(allocations.count_total, 0, "{name} allocates");
    criterion.bench_function(name, |bencher| bencher.iter(&mut step));
}

fn model(name: &str, parameter: &str, setting: impl Into<Setting>) -> (CostModel, Vertex) {
    let model = vertexcost_estimators::registry().get(name).unwrap();
    let vertex = model.vertex([(parameter, setting)]).unwrap();
    (model, vertex)
}

fn benchmarks(criterion: &mut Criterion) {
    let mk2 = Target::preset("ipu-mk2").unwrap();
    let add = model("BinaryOp1D<ADD,float>", "n", 1000);
    let figures = [6, 2, 3, 11, 29, 1];
    assert_eq!(bare(1000, figures).0, add.0.estimate(&add.1, &mk2).unwrap().cycles());
    criterion.bench_function("bare/BinaryOp1D", |bencher| {
        bencher.iter(|| bare(black_box(1000), black_box(figures)))
    });

    let mut typed = Planner::<BinaryOp1D>::new(["ADD", "float"], &mk2).unwrap();
    assert_eq!(bare(1000, figures).0, typed.cycles([1000]).unwrap());
    let plan = || (0..100).for_each(|n| assert!(typed.cycles([n]).is_ok()));
    assert_eq!(allocation_counter::measure(plan).count_total, 0, "a typed planner allocates");
    criterion.bench_function("typed/BinaryOp1D", |bencher| {
        bencher.iter(|| typed.cycles([black_box(1000)]).unwrap())
    });

    let rows =
        model("BinaryOp2D<ADD,float>", "rows", (0..16).map(|row| 37 * row + 5).collect::<Vec<_>>());
    let convolution = model("ConvPartial1x1Out<half,half,true,true,16,4,false>", "positions", 100);
    let any_kernel = vertexcost_estimators::registry()
        .get("ConvPartialnx1<half,half,true,true,16,4,false>")
        .unwrap();
    let layer =
        [("height", 8), ("width", 8), ("kernel", 3), ("in_channels", 32), ("out_channels", 32)];
    let mut three_by_three = any_kernel.vertex(layer).unwrap();
    without_allocating(criterion, "planner step by parameter name/ConvPartialnx1", || {
        any_kernel.edit(&mut three_by_three, black_box(layer)).unwrap();
        any_kernel.estimate(&three_by_three, &mk2).unwrap().cycles()
    });
    criterion.bench_function("registry", |bencher| bencher.iter(vertexcost_estimators::registry));
    for (name, (model, vertex)) in [
        ("BinaryOp1D", &add),
        ("BinaryOp2D", &rows),
        ("ConvPartial1x1Out", &convolution),
        ("ConvPartialnx1", &(any_kernel, three_by_three)),
    ] {
        without_allocating(criterion, &format!("estimate/{name}"), || {
            let cost = black_box(model.estimator()).estimate(black_box(vertex), black_box(&mk2));
            black_box(&cost).as_ref().unwrap().cycles().unwrap()
        });
    }

    let (add, mut vertex) = add;
    let [in1, in2, out] = add.codelet().field_ids(["in1", "in2", "out"]).unwrap();
    let mut n = 0;
    without_allocating(criterion, "planner step/BinaryOp1D", || {
        n = (n + 7) % 4096;
        vertex.edit(|v| v.size(in1, n).size(in2, n).size(out, n)).unwrap();
        add.estimate(&vertex, &mk2).unwrap().cycles()
    });
    without_allocating(criterion, "planner step by parameter name/BinaryOp1D", || {
        n = (n + 7) % 4096;
        add.edit(&mut vertex, [("n", n)]).unwrap();
        add.estimate(&vertex, &mk2).unwrap().cycles()
    });
}

criterion_group!(benches, benchmarks);
criterion_main!(benches);
