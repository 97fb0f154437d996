//! One GPU estimate through `dyn Estimator`, with its occupancy and launch checks. Each is first
//! checked to allocate nothing.

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use vertexcost::Target;

type Settings = &'static [(&'static str, u64)];

const KERNELS: [(&str, &str, Settings); 9] = [
    ("Kernel", "", &[("bytes", 1 << 26), ("flops", 1 << 28), ("blocks", 20_000)]),
    ("Stream", "<float>", &[("elements", 5_000_000)]),
    ("Elementwise", "<GELU,float>", &[("elements", 5_000_000)]),
    ("RowReduce", "<SOFTMAX,float>", &[("rows", 8192), ("cols", 5000)]),
    ("MatMul", "<float>", &[("m", 4000), ("n", 3000), ("k", 1000), ("tile_m", 128)]),
    ("MatMul", "<bfloat16>", &[("m", 4000), ("n", 3000), ("k", 1000), ("tile_m", 128)]),
    ("MatMul", "<half>", &[("m", 100), ("n", 300), ("k", 8000)]),
    ("Attention", "<half>", &[("heads", 32), ("q_len", 2000), ("head_dim", 128), ("paged", 1)]),
    (
        "Convolution",
        "<float>",
        &[
            ("in_channels", 256),
            ("out_channels", 256),
            ("height", 28),
            ("width", 28),
            ("kernel_h", 3),
            ("kernel_w", 3),
        ],
    ),
];

fn benchmarks(criterion: &mut Criterion) {
    let (registry, h100) = (vertexcost_estimators::registry(), Target::preset("h100_sxm").unwrap());
    for (family, arguments, settings) in KERNELS {
        let model = registry.get(&format!("gpu::{family}{arguments}")).unwrap();
        let vertex = model.vertex(settings.iter().copied()).unwrap();
        let estimate = || {
            let cost = black_box(model.estimator()).estimate(black_box(&vertex), black_box(&h100));
            black_box(&cost).as_ref().unwrap().cycles().unwrap()
        };
        let allocations = allocation_counter::measure(|| _ = black_box(estimate()));
        assert_eq!(allocations.count_total, 0, "{family} allocates");
        criterion
            .bench_function(&format!("gpu/{family}{arguments}"), |bencher| bencher.iter(estimate));
    }
}

criterion_group!(benches, benchmarks);
criterion_main!(benches);
