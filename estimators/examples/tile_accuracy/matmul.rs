//! A blocked matrix product on a grid of cores, as a graph. Its elements are patches of 32 x 32.

use serde::Deserialize;
use vertexcost::graph::{ComputeSet, Graph, Mapping, Program, Region, Variable, s};
use vertexcost::{Codelet, Cost, CostModel, ElementType, Kind, Target, Vertex};

use crate::Result;

const PATCH: u64 = 32;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Memory {
    L1,
    Dram,
}

#[derive(Deserialize)]
pub(crate) struct Product {
    device: String,
    grid_x: u64,
    grid_y: u64,
    clock_mhz: f64,
    pub(crate) m: u64,
    pub(crate) k: u64,
    pub(crate) n: u64,
    tile_bytes: u32,
    ideal_cycles_per_product: u64,
    a_in: Memory,
    b_in: Memory,
    out_in: Memory,
    block_m: Option<u64>,
    block_k: Option<u64>,
    block_n: Option<u64>,
}

impl Product {
    pub(crate) fn preset(&self) -> &str {
        if self.device == "wormhole" { "wormhole-n150" } else { &self.device }
    }

    pub(crate) fn time_ns(&self, card: &Target) -> Result<f64> {
        Ok(1e3 * self.graph(card)?.profile()?.time_us())
    }

    fn graph(&self, card: &Target) -> Result<Graph> {
        let (columns, rows) = (self.grid_x, self.grid_y);
        let blocks = [self.block_m, self.block_k, self.block_n].into_iter().flatten();
        if blocks
            .chain([columns, rows, self.m, self.k, self.n])
            .any(|it| !(1..1 << 24).contains(&it))
        {
            return Err("a grid, a size or a block must be from 1 to 2^24".into());
        }
        let patch = ElementType::custom("patch", self.tile_bytes.saturating_mul(8))?;
        let card = (card.clone().with_types([patch]).with("clock_mhz", self.clock_mhz)?)
            .with("tiles", columns * rows)?
            .with("mesh_columns", columns)?
            .with("packet_bytes", self.tile_bytes)?;
        // A core's share of the output, and the blocks that the library starts from.
        let (m, k, n) = (
            self.m.div_ceil(PATCH * rows),
            self.k.div_ceil(PATCH),
            self.n.div_ceil(PATCH * columns),
        );
        let block_m = self.block_m.unwrap_or(m).min(m);
        let block_k = self.block_k.unwrap_or(k.div_ceil(columns)).min(k);
        let block_n = self.block_n.unwrap_or(n).min(n);

        let mut graph = Graph::new(&card);
        // The core that reads for a row or a column differs from line to line, so that none reads
        // both inputs: on the card, each input has its own network.
        let in_row = |row, place| row * columns + (row + place) % columns;
        let in_column = |column, place| (column + 1 + place) % rows * columns + column;
        let moves = Moves::new(&mut graph, patch)?;
        let a = moves.input(
            &mut graph,
            "a",
            self.a_in,
            [rows, columns],
            [m * k, block_m * block_k],
            in_row,
        )?;
        let b = moves.input(
            &mut graph,
            "b",
            self.b_in,
            [columns, rows],
            [k * n, block_k * block_n],
            in_column,
        )?;
        let (cores, block) = (rows * columns, block_m * block_n);
        let sums = graph.add_variable("sums", patch, cores * block, Mapping::linear())?;

        let (multiply, model) =
            (graph.add_compute_set("multiply")?, self.multiply(patch, block_k)?);
        for row in 0..rows {
            for column in 0..columns {
                let core = row * columns + column;
                graph.add_vertex(multiply, &model, core, |v| {
                    v.connect("a", buffer(a, row, (column + columns - row % columns) % columns))
                        .connect("b", buffer(b, column, (row + rows - (column + 1) % rows) % rows))
                        .connect("sums", sums.slice(core * block..(core + 1) * block))
                })?;
            }
        }
        let stages = [moves.read, moves.multicast, multiply];
        let mut one_block = vec![Program::pipeline(k.div_ceil(block_k), stages)];
        if self.out_in == Memory::Dram {
            let out = graph.add_variable("out", patch, cores * m * n, Mapping::off_chip())?;
            one_block.push(Program::copy(sums, out.slice(0..cores * block)));
        }
        let launch = graph.add_compute_set("launch")?;
        graph.add_vertices(launch, &launching()?, 0..cores, |v| v)?;
        let blocks = m.div_ceil(block_m) * n.div_ceil(block_n);
        graph.set_program(Program::sequence([
            launch.into(),
            Program::repeat(blocks, Program::sequence(one_block)),
        ]))?;
        Ok(graph)
    }

    /// One step on one core: the products, and the part of unpacking their operands and of packing
    /// their sums that they do not hide.
    fn multiply(&self, patch: ElementType, depth: u64) -> Result<CostModel> {
        let codelet =
            codelet("Multiply", patch, &[("Input", "a"), ("Input", "b"), ("InOut", "sums")])?;
        let ideal = self.ideal_cycles_per_product;
        Ok(CostModel::new(codelet, move |vertex: &Vertex, card: &Target| {
            let sums = vertex.field("sums")?;
            let (products, kib) = (sums.size() * depth, sums.bytes() / 1024.0);
            Ok(Cost::new()
                .term("products", products * ideal)
                .term("unpack", kib * depth as f64 * card.parameter("unpack_cycles_per_kib")?)
                .term("pack", kib * card.parameter("pack_cycles_per_kib")?)
                .flops(products * 2 * PATCH.pow(3)))
        }))
    }
}

/// One signal to all cores starts them, and one from them ends the run.
fn launching() -> Result<CostModel> {
    Ok(CostModel::new(
        Codelet::new("Launch", Kind::Multi, [""; 0])?,
        |_: &Vertex, card: &Target| {
            Ok(Cost::new().term("launch", 2.0 * card.parameter("exchange_overhead_cycles")?))
        },
    ))
}

/// The two exchanges of a step, each of which carries both inputs. Their vertices cost nothing:
/// they only say which core needs which block.
struct Moves {
    patch: ElementType,
    model: CostModel,
    read: ComputeSet,
    multicast: ComputeSet,
}

impl Moves {
    fn new(graph: &mut Graph, patch: ElementType) -> Result<Self> {
        let codelet = codelet("Receive", patch, &[("Input", "from"), ("Output", "to")])?;
        let model =
            CostModel::new(codelet, |_: &Vertex, _: &Target| Ok(Cost::new().term("none", 0)));
        let (read, multicast) =
            (graph.add_compute_set("read")?, graph.add_compute_set("multicast")?);
        Ok(Self { patch, model, read, multicast })
    }

    /// The first core of each line of the grid gets a block of a matrix, and multicasts it to the
    /// others. Returns the buffers of all.
    fn input(
        &self,
        graph: &mut Graph,
        name: &str,
        memory: Memory,
        [lines, cores]: [u64; 2],
        [of_line, block]: [u64; 2],
        core: impl Fn(u64, u64) -> u64,
    ) -> Result<Variable> {
        let buffers = (0..lines * cores)
            .map(|at| (core(at / cores, at % cores), at * block..(at + 1) * block));
        let (mapping, shape) = (Mapping::ranges(buffers), [lines, cores, block]);
        let buffers =
            graph.add_shaped_variable(&format!("{name} block"), self.patch, &shape, mapping)?;
        let mapping = if memory == Memory::Dram { Mapping::off_chip() } else { Mapping::linear() };
        let whole = graph.add_shaped_variable(name, self.patch, &[lines, of_line], mapping)?;
        for line in 0..lines {
            let first = buffer(buffers, line, 0);
            // In L1, the core that holds a block sends it from where it lies.
            if memory == Memory::Dram {
                let from = whole.view().slice(s![line as usize, ..block as usize]);
                graph.add_vertex(self.read, &self.model, core(line, 0), |v| {
                    v.connect("from", from).connect("to", first)
                })?;
            }
            for place in 1..cores {
                graph.add_vertex(self.multicast, &self.model, core(line, place), |v| {
                    v.connect("from", first).connect("to", buffer(buffers, line, place))
                })?;
            }
        }
        Ok(buffers)
    }
}

fn buffer(buffers: Variable, line: u64, place: u64) -> Region {
    let (cores, block) = (buffers.shape()[1], buffers.shape()[2]);
    let start = (line * cores + place) * block;
    buffers.slice(start..start + block)
}

fn codelet(name: &str, patch: ElementType, edges: &[(&str, &str)]) -> Result<Codelet> {
    let bits = patch.bits();
    let fields =
        edges.iter().map(|(way, name)| format!("{way}<Vector<patch:{bits}, ONE_PTR>> {name}"));
    Ok(Codelet::new(name, Kind::Multi, fields)?)
}

#[test]
fn a_product_costs_its_fill_its_steps_and_its_drain() -> Result<()> {
    let table = "device,grid_x,grid_y,clock_mhz,m,k,n,tile_bytes,ideal_cycles_per_product,a_in,b_in,out_in,block_m,block_k,block_n
wormhole,8,8,1000,1024,1024,1024,2048,64,l1,dram,l1,4,4,4";
    let product: Product =
        csv::Reader::from_reader(table.as_bytes()).deserialize().next().unwrap()?;
    let figures = [
        ("exchange_overhead_cycles", 100),
        ("packet_cycles", 0),
        ("off_chip_bytes_per_cycle", 128),
        ("unpack_cycles_per_kib", 4),
        ("pack_cycles_per_kib", 16),
    ];
    let card = figures
        .iter()
        .try_fold(Target::preset(product.preset())?, |card, it| card.with(it.0, it.1))?;
    let (read, compute) = (100 + 8 * 16 * 2048 / 128, 64 * (64 + 8) + 16 * 32);
    // While the second block is read, every core receives the first of both inputs.
    let second_beat = 100 + (2 * 16 * 2048_u64).div_ceil(30);
    let profile = product.graph(&card)?.profile()?;
    assert_eq!(profile.cycles(), 2 * 100 + read + second_beat + 8 * compute);
    assert_eq!(profile.flops(), 2 << 30);
    Ok(())
}
