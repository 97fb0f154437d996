//! Copies between regions, and transfers to and from the host.

use super::exchange::{Exchange, by_tile};
use super::program::Transfer;
use super::rollup::whole_cycles;
use super::variable::Variables;
use super::{Graph, Region, StepProfile};
use crate::base::error::{Error, ErrorKind, Result};
use crate::target::Target;

impl Transfer {
    pub(super) fn check(self, variables: &Variables) -> Result<()> {
        let (from, to) = match self {
            Self::ToHost(region) => return variables.check(region).map(drop),
            Self::FromHost(region) => return variables.check(region)?.require_writable(),
            Self::Copy { from, to } => (from, to),
        };
        let (source, destination) = (variables.check(from)?, variables.check(to)?);
        destination.require_writable()?;
        let cause = if from.size() != to.size() {
            format!("they have {} and {} elements", from.size(), to.size())
        } else if source.element != destination.element {
            format!("they hold `{}` and `{}`", source.element, destination.element)
        } else if from.overlap(to).is_some() {
            "they overlap".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!("cannot {}: {cause}", self.name(variables))))
    }

    fn name(self, variables: &Variables) -> String {
        match self {
            Self::Copy { from, to } => {
                format!("copy {} to {}", variables.spell(from), variables.spell(to))
            }
            Self::FromHost(region) => format!("{} from host", variables.spell(region)),
            Self::ToHost(region) => format!("{} to host", variables.spell(region)),
        }
    }

    /// The cost of one run.
    pub(super) fn profile(self, graph: &Graph) -> Result<StepProfile> {
        let Graph { target, variables, .. } = graph;
        let mut step = StepProfile::named(self.name(variables));
        match self {
            Self::Copy { from, to } => copy(&mut step, from, to, graph)?,
            Self::FromHost(region) | Self::ToHost(region) => {
                let bits = variables.of(region).bits(region.size());
                step.host_cycles = cycles_at(target, "host_bytes_per_cycle", bits)?;
                if bits > 0 {
                    step.sync_cycles =
                        whole_cycles(target.parameter("sync_cycles").unwrap_or(0.0)).get()?;
                }
            }
        }
        Ok(step)
    }
}

fn copy(step: &mut StepProfile, from: Region, to: Region, graph: &Graph) -> Result<()> {
    let (source, destination) = (graph.variables.of(from), graph.variables.of(to));
    let (mut local, mut remote) = (Vec::new(), Vec::new());
    for piece in destination.owners.pieces(to.range()) {
        let start = from.start + (piece.start - to.start);
        let size = piece.end - piece.start;
        let at_home = source.owners.count_on(piece.tile, start..start + size);
        local.extend((at_home > 0).then(|| (piece.tile, source.bits(at_home))));
        remote.extend((size > at_home).then(|| (piece.tile, source.bits(size - at_home))));
    }
    step.add_exchange(&Exchange::unshared(remote), &graph.target)?;
    let times = by_tile(local).into_iter().map(|(tile, bits)| {
        Ok((tile, cycles_at(&graph.target, "local_copy_bytes_per_cycle", bits)?))
    });
    step.set_tile_cycles(times.collect::<Result<_>>()?, graph.tiles());
    Ok(())
}

/// The cycles to move `bits` at the rate in a parameter.
fn cycles_at(target: &Target, parameter: &str, bits: u128) -> Result<u64> {
    match target.parameter(parameter) {
        Ok(rate) if rate > 0.0 => whole_cycles(bits as f64 / 8.0 / rate).get(),
        _ => Err(Error::new(
            ErrorKind::NoEstimate,
            format!(
                "the transfer cannot be timed; give target `{}` the parameter `{parameter}`",
                target.name()
            ),
        )),
    }
}
