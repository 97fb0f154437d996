//! From the estimates of a tile's vertices to the tile's time.

use crate::base::count::Count;
use crate::base::error::Result;
use crate::model::Kind;
use crate::target::Target;

/// The clock cycles that one tile takes for its vertices in a compute set.
///
/// Each item is a kind, the cycles of one vertex in that kind's unit, and how many such vertices
/// there are. Worker vertices are dealt to the workers, and take the busiest worker's sum times
/// the number of workers. Any count takes the same time, and up to 16 workers need no allocation.
///
/// ```
/// use vertexcost::graph::tile_cycles;
/// use vertexcost::{Kind, Target};
///
/// let mk2 = Target::preset("ipu-mk2")?;
/// assert_eq!(tile_cycles(&mk2, [(Kind::Worker, 77, 48)])?, 6 * 8 * 77);
/// assert_eq!(tile_cycles(&mk2, [(Kind::Worker, 100, 1), (Kind::Multi, 203, 2)])?, 600 + 406);
/// # Ok::<(), vertexcost::Error>(())
/// ```
///
/// # Errors
/// If the sum overflows.
pub fn tile_cycles(
    target: &Target,
    vertices: impl IntoIterator<Item = (Kind, impl Into<Count>, impl Into<Count>)>,
) -> Result<u64> {
    Ok(TileTime::of(target, vertices)?.total)
}

pub(super) struct TileTime {
    pub(super) total: u64,
    /// The parts of the total that worker vertices and other vertices account for.
    pub(super) shares: [f64; 2],
}

impl TileTime {
    pub(super) fn of(
        target: &Target,
        vertices: impl IntoIterator<Item = (Kind, impl Into<Count>, impl Into<Count>)>,
    ) -> Result<Self> {
        let (workers, least_loaded, serial, overhead) = match target.tile_machine() {
            Ok(machine) => (
                machine.workers(),
                target.parameter("least_loaded_workers")? != 0.0,
                target.parameter("serial_tile_vertices")? != 0.0,
                whole_cycles(target.parameter("compute_set_overhead_cycles")?),
            ),
            Err(_) => (1, false, true, Count::ZERO),
        };
        let (mut few, mut many) = ([Count::ZERO; 16], Vec::new());
        let loads = few.get_mut(..workers as usize).unwrap_or_else(|| {
            many.resize(workers as usize, Count::ZERO);
            &mut many
        });
        let (mut next, mut whole_tile, mut is_used) = (0, Count::ZERO, false);
        for (kind, cycles, count) in vertices {
            let (cycles, count) = (cycles.into().get()?, count.into().get()?);
            let all = (Count::new(cycles) * count).get()?;
            is_used |= count > 0;
            match kind {
                Kind::Worker if least_loaded => deal_to_least_loaded(loads, cycles, count)?,
                Kind::Worker => deal_in_turn(loads, &mut next, cycles, count),
                _ => whole_tile += all,
            }
        }
        let by_workers = workers * loads.iter().fold(Count::ZERO, |most, &load| most.max(load));
        let busy = if serial { by_workers + whole_tile } else { by_workers.max(whole_tile) };
        let total = (busy + overhead * is_used).get()?;
        let scale = total as f64 / (by_workers.as_f64() + whole_tile.as_f64()).max(1.0);
        Ok(Self { total, shares: [by_workers, whole_tile].map(|part| part.as_f64() * scale) })
    }
}

/// Rounds up a figure that a target's parameters gave.
pub(crate) fn whole_cycles(cycles: f64) -> Count {
    Count::new(cycles.ceil() as u64)
}

fn deal_in_turn(loads: &mut [Count], next: &mut usize, cycles: u64, count: u64) {
    let workers = loads.len() as u64;
    if count >= workers {
        loads.iter_mut().for_each(|load| *load += cycles * (count / workers));
    }
    for _ in 0..count % workers {
        loads[*next] += cycles;
        *next = if *next + 1 == loads.len() { 0 } else { *next + 1 };
    }
}

fn deal_to_least_loaded(loads: &mut [Count], cycles: u64, mut count: u64) -> Result<()> {
    if cycles > 0 && count > loads.len() as u64 {
        // Find the highest level that all workers can be filled to, and fill them at once.
        let fitting = |load: Count, level: u64| Count::new(level).saturating_sub(load) / cycles;
        let (mut low, mut high) = (0, Count::MAX.get()?);
        while low < high {
            let level = high - (high - low) / 2;
            match loads.iter().map(|&load| fitting(load, level)).sum::<Count>() <= count {
                true => low = level,
                false => high = level - 1,
            }
        }
        for load in loads.iter_mut() {
            let taken = fitting(*load, low).get()?;
            *load += taken * cycles;
            count -= taken;
        }
    }
    // More than one each is left only if the loads are at the top of a count, and so overflow.
    for _ in 0..count.min(loads.len() as u64) {
        loads.iter_mut().min().into_iter().for_each(|load| *load += cycles);
    }
    Ok(())
}
