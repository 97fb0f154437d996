//! Tiled matrix products on the vector units: a block computes one tile of the result.

use vertexcost::{
    Codelet, CostModel, Count, ElementType, Family, Kind, Parameter, Resources, Result, Space,
    Target, TemplateArguments, Vertex, Work,
};

use super::{block_parameter, launch_cost, linear, on_gpus, optional};

/// The depth of the slices of A and B that a block loads at a time.
const K_STEP: u64 = 8;
/// Slices are fetched ahead, so a thread waits for memory once in this depth.
const K_PER_TRIP: u64 = 32;
/// A rough count of the instructions that clear, scale, rearrange and address one result.
const RESULT_INSTRUCTIONS: u64 = 8;

const SIZES: [&str; 7] = ["batch", "m", "n", "k", "tile_m", "tile_n", "split_k"];

pub(super) fn family() -> Family {
    Family::new("gpu::MatMul", ["T"], model).with_instances([["float"], ["double"]])
}

fn model(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let element: ElementType = arguments.parse("T")?;
    let matrices = [("Input", "a"), ("Input", "b"), ("Output", "c")]
        .map(|(direction, name)| format!("{direction}<Vector<{element}>> {name}"));
    let fields = matrices.into_iter().chain(SIZES.map(|name| format!("unsigned {name}")));
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Kernel, fields)?;
    let (matrices, sizes) = (codelet.field_ids(["a", "b", "c"])?, codelet.field_ids(SIZES)?);
    let product = move |vertex: &Vertex| -> Result<Product> {
        let mut values = [Count::ZERO; SIZES.len()];
        for (value, field) in values.iter_mut().zip(sizes) {
            *value = vertex.field(field)?.value()?;
        }
        Ok(Product::new(values))
    };
    let codelet = codelet.with_check(move |vertex| {
        for field in sizes {
            let field = vertex.field(field)?;
            field.require(field.value::<Count>()? > 0, "it must be at least 1")?;
        }
        let product = product(vertex)?;
        vertex.field(matrices[2])?.require(product.can_be_counted(), "the product is too large")?;
        for (field, size) in matrices.into_iter().zip(product.matrix_sizes()) {
            let field = vertex.field(field)?;
            field.require(field.size() == size, format_args!("it must have size {size}"))?;
        }
        Ok(())
    });

    let estimator = move |vertex: &Vertex, target: &Target| {
        let (product, launch) = (product(vertex)?, vertex.launch()?);
        let (threads, tiles) = (launch.block_threads(), product.blocks());
        if launch.blocks() != tiles {
            let message = format_args!("the launch must have a block for each of {tiles} tiles");
            vertex.field(matrices[2])?.require(false, message)?;
        }
        let results = (product.tile_m * product.tile_n).div_ceil(threads);
        let work = product.work(results, threads, element, target);
        match vertex.codelet().resources() {
            compiled if compiled.registers().is_some() => {
                launch_cost(&work, launch, compiled, target)
            }
            _ => launch_cost(&work, launch, &resources(results, threads, element)?, target),
        }
    };
    on_gpus(CostModel::new(codelet, estimator).with_space(space()))
}

fn space() -> Space {
    let side = |name| Parameter::new(name, 1..=1 << 20).with_examples([196, 1024, 8192]);
    let parameters = [
        optional("batch", 1..=1 << 16, 1),
        side("m"),
        side("n"),
        side("k"),
        optional("tile_m", 1..=512, 128),
        optional("tile_n", 1..=512, 128),
        optional("split_k", 1..=1024, 1),
        block_parameter(256),
    ];
    Space::new(parameters, |point, vertex| {
        let product = Product::new(SIZES.map(|name| point.get(name)));
        let [a, b, c] = product.matrix_sizes();
        let vertex = SIZES.iter().fold(vertex, |vertex, &name| vertex.value(name, point.get(name)));
        let launch = linear(product.blocks(), point.get("block"));
        vertex.size("a", a).size("b", b).size("c", c).launch(launch)
    })
}

/// A thread holds its results in registers, and takes more for operands as far as a block can.
#[inline]
fn resources(results: Count, threads: Count, element: ElementType) -> Result<Resources> {
    const BLOCK_REGISTERS: u64 = 65536;
    let needed = results * element.bytes() / 4;
    let available = (BLOCK_REGISTERS / threads.next_multiple_of(256) / 8 * 8).min(255);
    let registers = (needed * 3 / 2 + 32).min(available).max(needed).get()?;
    Ok(Resources::new().with_registers(registers.try_into().unwrap_or(u32::MAX)))
}

#[derive(Clone, Copy)]
struct Product {
    batch: Count,
    m: Count,
    n: Count,
    k: Count,
    tile_m: Count,
    tile_n: Count,
    split_k: Count,
}

impl Product {
    #[inline]
    fn new([batch, m, n, k, tile_m, tile_n, split_k]: [Count; SIZES.len()]) -> Self {
        Self { batch, m, n, k, tile_m, tile_n, split_k }
    }

    #[inline]
    fn matrix_sizes(self) -> [Count; 3] {
        [self.m * self.k, self.k * self.n, self.m * self.n].map(|size| self.batch * size)
    }

    #[inline]
    fn blocks(self) -> Count {
        self.batch * self.m.div_ceil(self.tile_m) * self.n.div_ceil(self.tile_n) * self.split_k
    }

    /// The depth that one block sums over, with its padding.
    #[inline]
    fn depth(self) -> Count {
        self.k.div_ceil(self.split_k).next_multiple_of(K_STEP)
    }

    /// No multiply-add stands for more than 32 bytes or FLOPs, even in a tile of one `double`.
    fn can_be_counted(self) -> bool {
        (32 * self.blocks() * self.tile_m * self.tile_n * self.depth()).get().is_ok()
    }

    #[inline]
    fn work(self, results: Count, threads: Count, element: ElementType, target: &Target) -> Work {
        let [a, b, c] = self.matrix_sizes().map(|size| size * element.bytes());
        let depth = self.depth();
        let loaded = (self.tile_m + self.tile_n) * depth;
        let (blocks, width) = (self.blocks(), target.vector_width(element));
        let flops = 2 * self.batch * self.m * self.n * self.k;
        // Each further part of a split product is written, and read again to be added.
        Work::new(a + b + c * (2 * self.split_k - 1))
            .with_written_bytes(c * self.split_k)
            .with_reread_bytes((blocks * loaded * element.bytes()).saturating_sub(a + b))
            .with_flops(flops, element)
            .with_padding_flops(2 * blocks * self.tile_m * self.tile_n * depth - flops)
            .with_register_tiled(true)
            .with_loads_per_thread(loaded.div_ceil(threads * width))
            .with_stores_per_thread(results.div_ceil(width))
            .with_trips_per_thread(1 + depth / K_PER_TRIP)
            .with_instructions_per_thread(RESULT_INSTRUCTIONS * results)
    }
}
