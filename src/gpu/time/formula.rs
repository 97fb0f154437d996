//! The time of one launch. It uses only arithmetic that IEEE 754 defines exactly, so it is the
//! same on every host. All times are in clock cycles.

use super::demand::Demand;
use super::overlap::{Limits, fourth};
use crate::base::count::Count;
use crate::base::error::{Error, ErrorKind, Result};
use crate::cost::Cost;
use crate::model::{Launch, LaunchMode, Resources, Work};
use crate::target::{ElementType, Gpu, GpuParameters, Target};

const MIB: f64 = (1 << 20) as f64;
/// The width of one SM's port to L2.
const SM_BYTES_PER_CYCLE: f64 = 64.0;
/// Threads that an SM can issue an instruction for in a cycle, however many FP32 lanes it has.
const NVIDIA_SLOTS: f64 = 128.0;
const AMD_SLOTS: f64 = 64.0;
/// A multiply-add that shares an operand with the last one reads fewer registers.
const TILED_STALL: f64 = 0.5;

const UNFITTED: &str = "the target's constants were not fitted to measurements of this GPU";
const AS_FP32: &str = "the arithmetic is costed at the FP32 rate, without tensor or matrix units";
const NO_REGISTERS: &str = "the kernel's registers are not stated, so its occupancy may be lower";

/// What a launch costs on a GPU, given its work, its shape and the kernel's resources.
///
/// The terms are `launch`, `dispatch`, `latency`, `cache`, `dram`, `arithmetic`, `power` and
/// `last_wave`. All but the first overlap, and share the time by how close each is to the limit.
///
/// ```
/// use vertexcost::{Codelet, CostModel, ElementType, Kind, Launch, Resources, Target, Vertex, Work};
/// use vertexcost::gpu::launch_cost;
///
/// let saxpy = Codelet::new("saxpy", Kind::Kernel, ["Input<Vector<float>> x", "InOut<Vector<float>> y"])?
///     .with_resources(Resources::new().with_registers(16));
/// let saxpy = CostModel::new(saxpy, |vertex: &Vertex, target: &Target| {
///     let y = vertex.field("y")?;
///     let work = Work::new(3 * y.bytes())
///         .with_written_bytes(y.bytes())
///         .with_flops(2 * y.size(), ElementType::Float);
///     launch_cost(&work, vertex.launch()?, vertex.codelet().resources(), target)
/// });
///
/// let n = 1 << 26;
/// let vertex = saxpy.codelet().vertex(|v| v.size("x", n).size("y", n).launch(Launch::linear(n / 256, 256)))?;
/// let estimate = saxpy.estimate(&vertex, &Target::preset("v100_pcie")?)?;
/// assert!((900.0..1100.0).contains(&estimate.time_us()));
/// # Ok::<(), vertexcost::Error>(())
/// ```
///
/// # Errors
/// If the target is no GPU of a known architecture, or the launch cannot run on it; the error
/// names the limit.
pub fn launch_cost(
    work: &Work,
    launch: &Launch,
    resources: &Resources,
    target: &Target,
) -> Result<Cost> {
    work.check()?;
    let (gpu, shape) = (target.gpu()?, Shape::new(launch, resources, target)?);
    let constants = target.gpu_parameters()?;
    let demand = Demand::new(work, shape.threads);
    let run = Run { gpu, constants, shape, demand };

    let traffic = run.traffic();
    let (first_trip, latency) = run.latency(&traffic);
    let even_arithmetic = run.arithmetic(work).ok_or_else(|| no_fp64(target))?;
    let limits = Limits {
        dispatch: run.shape.blocks * constants.dispatch_cycles(),
        latency: latency.all,
        cache: run.cache(&traffic),
        dram: run.dram(&traffic),
        arithmetic: even_arithmetic * run.shape.imbalance,
        power: run.power(even_arithmetic),
    };
    // Stores do not wait for memory, so without loads nothing queues.
    let queueing = if run.demand.trips > 0.0 { constants.queueing() } else { 0.0 };
    let Limits { dispatch, latency: waiting, cache, dram, arithmetic, power } =
        limits.overlapped(queueing, constants.arithmetic_exposure());
    let idle_waiting = waiting * latency.idle_share;
    let idle_arithmetic = arithmetic * (1.0 - 1.0 / run.shape.imbalance).max(0.0);
    let launch_us = match launch.mode() {
        LaunchMode::Graph => constants.graph_launch_us(),
        _ => constants.launch_us(),
    };
    let has_own_rate = matches!(work.element_type(), ElementType::Float | ElementType::Double);
    Ok(Cost::new()
        .term("launch", launch_us * gpu.clock_mhz())
        .term("dispatch", dispatch)
        .term("latency", first_trip + (waiting - idle_waiting))
        .term("cache", cache)
        .term("dram", dram)
        .term("arithmetic", arithmetic - idle_arithmetic)
        .term("power", power)
        .term("last_wave", idle_waiting + idle_arithmetic)
        .flops(work.flops())
        .caveat_if(!target.is_fitted(), UNFITTED)
        .caveat_if(!has_own_rate && work.flops() > 0, AS_FP32)
        .caveat_if(resources.registers().is_none(), NO_REGISTERS))
}

/// How the blocks fall on the SMs.
struct Shape {
    blocks: f64,
    warps_per_block: f64,
    threads: Count,
    /// With the idle lanes of part-filled warps.
    lanes: f64,
    /// Blocks that run at once.
    resident: f64,
    /// Rounded up.
    waves: f64,
    /// The busiest SM's blocks over the mean.
    imbalance: f64,
    /// Threads that all SMs together can issue an instruction for in a cycle.
    slots_per_cycle: f64,
}

impl Shape {
    #[inline]
    fn new(launch: &Launch, resources: &Resources, target: &Target) -> Result<Self> {
        let sms = target.gpu()?.sms();
        let architecture = target.architecture()?;
        let occupancy = architecture.check_launch(resources, launch)?;
        // The launch has passed, so no count reaches 2^63, and a signed one converts faster.
        let float = |count: u64| count as i64 as f64;
        let [blocks, block] = [launch.grid(), launch.block()].map(|[x, y, z]| x * y * z);
        let resident = blocks.min(occupancy.resident_blocks(sms));
        let warps = float(occupancy.waves_per_block());
        Ok(Self {
            blocks: float(blocks),
            warps_per_block: warps,
            threads: Count::new(blocks * block),
            lanes: float(blocks) * warps * float(occupancy.wave_size()),
            resident: float(resident),
            slots_per_cycle: float(sms)
                * if architecture.is_amd() { AMD_SLOTS } else { NVIDIA_SLOTS },
            waves: float(blocks.div_ceil(resident)),
            imbalance: float(blocks.div_ceil(sms)) * (float(sms) / float(blocks)),
        })
    }
}

/// The bytes that reach each level of memory.
struct Traffic {
    l2: f64,
    l3: f64,
    dram: f64,
    /// The share of DRAM's bytes that is written.
    written: f64,
}

/// The time that blocks live for, beyond the first block's first trip to memory.
struct Latency {
    all: f64,
    /// The share of it that a full last wave would not add to.
    idle_share: f64,
}

struct Run<'a> {
    gpu: &'a Gpu,
    constants: &'a GpuParameters,
    shape: Shape,
    demand: Demand,
}

impl Run<'_> {
    /// Data that fits is taken to be in the cache already, as when a launch is repeated.
    #[inline]
    fn traffic(&self) -> Traffic {
        let Self { gpu, demand, .. } = self;
        let fill = self.constants.cache_fill() * MIB;
        let per_byte = |mib: f64| 1.0 / (mib * fill).max(1.0);
        // A sweep evicts its own start, so it falls out of a cache abruptly. Blocks that read
        // their data again drift apart, so they do so gradually.
        let swept = |per_byte: f64| demand.bytes * missing(fourth(fourth(demand.bytes * per_byte)));
        let last_level = per_byte(gpu.l2_mib().max(gpu.l3_mib()));
        let between_reads = demand.reuse_distance_bytes * self.shape.resident;
        let reread = demand.reread_bytes * missing(fourth(between_reads * last_level));
        Traffic {
            l2: demand.bytes + demand.reread_bytes,
            l3: if gpu.l3_mib() > 0.0 { swept(per_byte(gpu.l2_mib())) } else { 0.0 },
            dram: swept(last_level) + reread,
            written: demand.written_bytes / (demand.bytes + reread).max(1.0),
        }
    }

    /// Nothing can hide the first trip, so it comes apart from the rest.
    #[inline]
    fn latency(&self, traffic: &Traffic) -> (f64, Latency) {
        let Self { constants, gpu, shape, demand } = self;
        let miss = constants.dram_latency_ns() * gpu.clock_mhz() * 1e-3;
        let trip = constants.cache_latency_cycles() + miss * (traffic.dram / traffic.l2.max(1.0));
        let start = constants.block_cycles();
        let for_each_warp = constants.warp_cycles() + demand.barriers * constants.barrier_cycles();
        let waits = demand.trips.min(1.0);
        let life = start
            + shape.warps_per_block * for_each_warp
            + demand.trips * trip
            + (demand.loads - demand.trips).max(0.0) * constants.access_cycles()
            + waits * demand.stores.min(1.0) * constants.store_cycles();
        let first = start + waits * trip;
        let all = (shape.waves * life - first).max(0.0);
        let idle = (shape.waves - shape.blocks / shape.resident).max(0.0) * life;
        (first, Latency { all, idle_share: (idle / all.max(1.0)).min(1.0) })
    }

    #[inline]
    fn cache(&self, traffic: &Traffic) -> f64 {
        let shared = 1.0 / self.constants.cache_bytes_per_cycle();
        let busiest_port = self.shape.imbalance / SM_BYTES_PER_CYCLE;
        let l2 = traffic.l2 / self.gpu.sms() as f64 * shared.max(busiest_port);
        if traffic.l3 == 0.0 {
            return l2;
        }
        l2.max(traffic.l3 * self.dram_cycles_per_byte() / self.constants.l3_speedup())
    }

    #[inline]
    fn dram(&self, traffic: &Traffic) -> f64 {
        let mix = 4.0 * traffic.written * (1.0 - traffic.written).max(0.0);
        let overhead = self.constants.dram_overhead() + mix * self.constants.dram_turnaround();
        traffic.dram * self.dram_cycles_per_byte() * (1.0 + overhead)
    }

    #[inline]
    fn dram_cycles_per_byte(&self) -> f64 {
        self.gpu.clock_mhz() * 1e-3 / self.gpu.dram_gb_per_s()
    }

    /// The time to issue every instruction, if all SMs had equal shares. `None` if a rate is missing.
    #[inline]
    fn arithmetic(&self, work: &Work) -> Option<f64> {
        let Self { constants, gpu, shape, demand } = self;
        let flop_cycles = match work.element_type() {
            _ if demand.flops == 0.0 => 0.0,
            ElementType::Double if gpu.fp64_gflop_per_s() == 0.0 => return None,
            ElementType::Double => gpu.clock_mhz() * 1e-3 / gpu.fp64_gflop_per_s(),
            _ => {
                let exposed = if work.register_tiled() { TILED_STALL } else { 1.0 };
                gpu.clock_mhz() * 1e-3 / gpu.fp32_gflop_per_s()
                    * (1.0 + exposed * constants.operand_stall())
            }
        };
        let slots = demand.instructions * constants.instruction_slots()
            + (demand.loads + demand.stores) * constants.access_slots();
        Some(
            shape.lanes
                * (demand.flops / shape.threads.as_f64() * flop_cycles
                    + slots / shape.slots_per_cycle),
        )
    }

    /// The time in which the board's power limit supplies the launch's energy.
    #[inline]
    fn power(&self, arithmetic: f64) -> f64 {
        let Self { constants, gpu, demand, .. } = self;
        if gpu.board_watts() == 0.0 {
            return 0.0;
        }
        let nanojoules = arithmetic * gpu.sms() as f64 * constants.sm_energy_nj()
            + (demand.bytes + demand.reread_bytes) * constants.byte_energy_pj() * 1e-3;
        nanojoules * (gpu.clock_mhz() * 1e-3 / gpu.board_watts())
    }
}

#[cold]
fn no_fp64(target: &Target) -> Error {
    let message = format!("give target `{}` its `fp64_gflop_per_s`", target.name());
    Error::new(ErrorKind::NoEstimate, message)
}

/// The share that misses a cache, from the odds of a miss.
#[inline]
fn missing(odds: f64) -> f64 {
    1.0 - 1.0 / (1.0 + odds)
}
