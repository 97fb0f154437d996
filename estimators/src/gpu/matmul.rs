//! Tiled matrix products on the vector units: a block computes one tile of the result.

use vertexcost::{
    Codelet, CostModel, Count, ElementType, Error, ErrorKind, Family, FieldId, Kind, Parameter,
    Result, Space, Target, TemplateArguments, Vertex, Work,
};

use super::{ACCESS_BYTES, block_parameter, launch_cost, linear, on_gpus, optional};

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
    let codelet = codelet.with_check(move |vertex| {
        for field in sizes {
            let field = vertex.field(field)?;
            field.require(field.value::<u64>()? > 0, "it must be at least 1")?;
        }
        let product = Product::of(vertex, &sizes)?.checked()?;
        for (field, size) in matrices.into_iter().zip(product.matrix_sizes()) {
            let field = vertex.field(field)?;
            field.require(field.size() == size, format_args!("it must have size {size}"))?;
        }
        Ok(())
    });

    let bytes = element.bytes();
    let estimator = move |vertex: &Vertex, target: &Target| {
        let (product, launch) = (Product::of(vertex, &sizes)?, vertex.launch()?);
        let (threads, blocks) = (launch.block_threads().get()?, product.blocks());
        if launch.blocks() != blocks {
            let message = format!("the launch must have {blocks} blocks, one for each tile");
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let results = (product.tile_m * product.tile_n).div_ceil(threads);
        let work = product.work(blocks, threads, results, element);
        let mut resources = *vertex.codelet().resources();
        if resources.registers().is_none() {
            resources = resources.with_registers(registers(results * bytes / 4, threads));
        }
        launch_cost(&work, launch, &resources, target)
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
        let sizes = SIZES.map(|name| point.get(name).get().unwrap_or(1));
        let product = match Product::new(sizes).checked() {
            Ok(product) => product,
            Err(error) => return vertex.fail(error),
        };
        let [a, b, c] = product.matrix_sizes();
        let named = SIZES.into_iter().zip(sizes);
        let vertex = named.fold(vertex, |vertex, (name, size)| vertex.value(name, size));
        let launch = linear(product.blocks().into(), point.get("block"));
        vertex.size("a", a).size("b", b).size("c", c).launch(launch)
    })
}

/// A thread holds its results in registers, and takes more for operands as far as a block can.
#[inline]
fn registers(for_results: u64, threads: u64) -> u32 {
    let available = match threads {
        ..=256 => 255,
        257..=512 => 128,
        513..=768 => 80,
        _ => 64,
    };
    let registers = (for_results + for_results / 2 + 32).min(available).max(for_results);
    registers.try_into().unwrap_or(u32::MAX)
}

/// Its sizes are at least 1 and pass [`Product::checked`] in any vertex, so plain integers do.
#[derive(Clone, Copy)]
struct Product {
    batch: u64,
    m: u64,
    n: u64,
    k: u64,
    tile_m: u64,
    tile_n: u64,
    split_k: u64,
}

impl Product {
    #[inline]
    fn new([batch, m, n, k, tile_m, tile_n, split_k]: [u64; SIZES.len()]) -> Self {
        Self { batch, m, n, k, tile_m, tile_n, split_k }
    }

    #[inline]
    fn of(vertex: &Vertex, fields: &[FieldId; SIZES.len()]) -> Result<Self> {
        let mut sizes = [0; SIZES.len()];
        for (size, &field) in sizes.iter_mut().zip(fields) {
            *size = vertex.field(field)?.value()?;
        }
        Ok(Self::new(sizes))
    }

    /// No padded multiply-add stands for more than 32 bytes or FLOPs, even in a tile of one
    /// `double`, so this bounds every count.
    fn checked(self) -> Result<Self> {
        let Self { batch, m, n, k, tile_m, tile_n, split_k } = self;
        let padded = [32, batch, m + tile_m, n + tile_n, k + K_STEP * split_k];
        match padded.into_iter().map(Count::new).product::<Count>().get() {
            Ok(_) => Ok(self),
            Err(_) => Err(Error::new(ErrorKind::OutOfRange, "the product is too large to count")),
        }
    }

    #[inline]
    fn matrix_sizes(self) -> [u64; 3] {
        [self.m * self.k, self.k * self.n, self.m * self.n].map(|size| self.batch * size)
    }

    #[inline]
    fn blocks(self) -> u64 {
        self.batch * self.m.div_ceil(self.tile_m) * self.n.div_ceil(self.tile_n) * self.split_k
    }

    #[inline]
    fn work(self, blocks: u64, threads: u64, results: u64, element: ElementType) -> Work {
        let bytes = element.bytes();
        let [a, b, c] = self.matrix_sizes().map(|size| size * bytes);
        let depth = self.k.div_ceil(self.split_k).next_multiple_of(K_STEP);
        let loaded = (self.tile_m + self.tile_n) * depth * bytes;
        let flops = 2 * self.batch * self.m * self.n * self.k;
        // Each further part of a split product is written, and read again to be added.
        Work::new(a + b + c * (2 * self.split_k - 1))
            .with_written_bytes(c * self.split_k)
            .with_reread_bytes(blocks * loaded - (a + b))
            .with_flops(flops, element)
            .with_padding_flops(2 * blocks * self.tile_m * self.tile_n * depth - flops)
            .with_register_tiled(true)
            .with_loads_per_thread(loaded.div_ceil(ACCESS_BYTES).div_ceil(threads))
            .with_stores_per_thread((results * bytes).div_ceil(ACCESS_BYTES))
            .with_trips_per_thread(1 + depth / K_PER_TRIP)
            .with_instructions_per_thread(RESULT_INSTRUCTIONS * results)
    }
}
