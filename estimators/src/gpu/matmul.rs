//! Tiled matrix products on the vector units: a block computes one tile of the result.

use vertexcost::prelude::*;
use vertexcost::{Error, ErrorKind, Family, Launch, Resources, Work};

use super::{ACCESS_BYTES, launch_cost, linear, optional};

/// The depth of the slices of A and B that a block loads at a time.
const K_STEP: u64 = 8;
/// Slices are fetched ahead, so a thread waits for memory once in this depth.
const K_PER_TRIP: u64 = 32;
/// A rough count of the instructions that clear, scale, rearrange and address one result.
const RESULT_INSTRUCTIONS: u64 = 8;

pub(super) fn family() -> Family {
    MatMul::family().with_instances([["float"], ["double"]])
}

#[derive(Fields)]
#[codelet("gpu::MatMul", template(T))]
#[parameter(batch = optional(1..=1 << 16, 1))]
#[parameter(m = 1..=1 << 20, examples = [196, 1024, 8192])]
#[parameter(n = 1..=1 << 20, examples = [196, 1024, 8192])]
#[parameter(k = 1..=1 << 20, examples = [196, 1024, 8192])]
#[parameter(tile_m = optional(1..=512, 128))]
#[parameter(tile_n = optional(1..=512, 128))]
#[parameter(split_k = optional(1..=1024, 1))]
#[parameter(block = optional(1..=1024, 256))]
struct MatMul<'v> {
    #[field("Input<Vector<{T}>>", size = batch * m * k)]
    a: Vector<'v>,
    #[field("Input<Vector<{T}>>", size = batch * k * n)]
    b: Vector<'v>,
    #[field("Output<Vector<{T}>>", size = batch * m * n)]
    c: Vector<'v>,
    #[field("unsigned", min = 1, from = batch)]
    batch: Count,
    #[field("unsigned", min = 1, from = m)]
    m: Count,
    #[field("unsigned", min = 1, from = n)]
    n: Count,
    #[field("unsigned", min = 1, from = k)]
    k: Count,
    #[field("unsigned", min = 1, from = tile_m)]
    tile_m: Count,
    #[field("unsigned", min = 1, from = tile_n)]
    tile_n: Count,
    #[field("unsigned", min = 1, from = split_k)]
    split_k: Count,
    #[launch(linear(batch * m.div_ceil(tile_m) * n.div_ceil(tile_n) * split_k, block))]
    launch: &'v Launch,
    #[resources]
    resources: &'v Resources,
}

impl Costed for MatMul<'_> {
    fn cost(&self, target: &Target) -> Result<Cost> {
        let (product, launch, element) = (self.product(), self.launch, self.c.element_type());
        let (threads, blocks) = (launch.block_threads().get()?, product.blocks());
        if launch.blocks() != blocks {
            let message = format!("the launch must have {blocks} blocks, one for each tile");
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let results = (product.tile_m * product.tile_n).div_ceil(threads);
        let work = product.work(blocks, threads, results, element);
        let mut resources = *self.resources;
        if resources.registers().is_none() {
            resources = resources.with_registers(registers(results * element.bytes() / 4, threads));
        }
        launch_cost(&work, launch, &resources, target)
    }

    /// No padded multiply-add stands for more than 32 bytes or FLOPs, even in a tile of one
    /// `double`, so this bounds every count.
    fn check(&self) -> Result<()> {
        let Self { batch, m, n, k, tile_m, tile_n, split_k, .. } = *self;
        match (32 * batch * (m + tile_m) * (n + tile_n) * (k + K_STEP * split_k)).get() {
            Ok(_) => Ok(()),
            Err(_) => Err(Error::new(ErrorKind::OutOfRange, "the product is too large to count")),
        }
    }
}

impl MatMul<'_> {
    #[inline]
    fn product(&self) -> Product {
        let [batch, m, n, k, tile_m, tile_n, split_k] =
            [self.batch, self.m, self.n, self.k, self.tile_m, self.tile_n, self.split_k]
                .map(|size| size.get().unwrap_or(1));
        Product { batch, m, n, k, tile_m, tile_n, split_k }
    }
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

/// Its sizes are at least 1 and have passed the check, so plain integers do.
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
