//! What a layer runs on the tiles: a series of exchanges, each followed by some compute.

use vertexcost::graph::{exchange_cycles, tile_cycles};
use vertexcost::network::{Context, Plan};
use vertexcost::{CostModel, Count, ElementType, Error, ErrorKind, Result, Vertex};

use super::graph;

/// Fitted: the cycles in which Poplar's own vertices gather what an exchange has brought.
pub(super) const GATHER_CYCLES: u64 = 490;

/// The cycles that PopLibs' planner allows to copy elements into a new order, in runs of `run_bytes`.
pub(super) fn copy_cycles(elements: u64, run_bytes: u64) -> u64 {
    elements * 5 / if run_bytes.is_multiple_of(8) { 4 } else { 3 }
}

/// A parameter's name and setting, and for one that counts independent work, the most that one
/// vertex takes.
pub(super) type Size = (&'static str, u64, u64);
pub(super) const WHOLE: u64 = u64::MAX;

#[derive(Clone)]
pub(super) struct Vertices {
    pub(super) model: CostModel,
    pub(super) vertex: Vertex,
    pub(super) each: u64,
    cycles: u64,
    /// Whether the estimator is known to get these cycles wrong.
    pub(super) is_faulty: bool,
}

impl Vertices {
    /// Work that is too much for one vertex is shared among several.
    pub(super) fn new(context: &Context, codelet: &str, sizes: &[Size]) -> Result<Self> {
        let pieces = |&(_, size, most): &Size| size.div_ceil(most).max(1);
        let model = context.registry().get(codelet)?;
        let vertex =
            model.vertex(sizes.iter().map(|size| (size.0, size.1.div_ceil(pieces(size)))))?;
        let each = sizes.iter().map(|size| Count::new(pieces(size))).product::<Count>().get()?;
        let estimate = model.estimate(&vertex, context.target())?;
        let cycles =
            tile_cycles(context.target(), [(model.codelet().kind(), estimate.cycles(), each)])?;
        let is_faulty =
            estimate.caveats().any(|it| it.starts_with("known fault") && !it.contains("FLOPs"));
        Ok(Self { model, vertex, each, cycles, is_faulty })
    }

    /// The same, this many times over.
    pub(super) fn times(self, times: u64, context: &Context) -> Result<Self> {
        let each = (Count::new(self.each) * times).get()?;
        let one = self.model.estimate(&self.vertex, context.target())?.cycles();
        let cycles = tile_cycles(context.target(), [(self.model.codelet().kind(), one, each)])?;
        Ok(Self { each, cycles, ..self })
    }
}

/// Where the data of a phase comes from, which only its graph needs.
#[derive(Clone, Copy, Default)]
pub(super) enum Feed {
    /// From no tiles in particular.
    #[default]
    Scattered,
    /// Tiles are numbered by these parts, the first fastest: output channels, sums, positions.
    Operands([u64; 3]),
    /// From the results of this many tiles, this far apart.
    Partials { depth: u64, distance: u64 },
}

#[derive(Clone, Default)]
pub(super) struct Phase {
    pub(super) name: &'static str,
    pub(super) tiles: u64,
    /// The bytes of the busiest tile. Those that a pair of tiles shares count half.
    pub(super) received: u64,
    /// Cycles of Poplar's own vertices, which have no estimators.
    pub(super) copying: u64,
    pub(super) vertices: Option<Vertices>,
    pub(super) feed: Feed,
}

impl Phase {
    pub(super) fn new(name: &'static str, tiles: u64) -> Self {
        Self { name, tiles, ..Self::default() }
    }

    pub(super) fn receiving(self, bytes: u64) -> Self {
        let gather = if bytes > 0 { GATHER_CYCLES } else { 0 };
        Self { received: bytes, copying: self.copying + gather, ..self }
    }

    pub(super) fn running(self, vertices: Vertices) -> Self {
        Self { vertices: Some(vertices), ..self }
    }

    /// Each tile receives `elements` and copies them into order.
    pub(super) fn rearranging(
        name: &'static str,
        tiles: u64,
        elements: u64,
        of: ElementType,
    ) -> Self {
        let copying = copy_cycles(elements, 8);
        Self { copying, ..Self::new(name, tiles) }.receiving(elements * of.bytes())
    }

    /// The cycles of its exchange, and of the sync before that.
    fn exchange(&self, context: &Context) -> Result<(u64, u64)> {
        let sync = if self.received > 0 { context.target().parameter("sync_cycles")? } else { 0.0 };
        Ok((exchange_cycles(context.target(), self.received)?, sync.ceil() as u64))
    }

    pub(super) fn cycles(&self, context: &Context) -> Result<u64> {
        let (exchange, sync) = self.exchange(context)?;
        let compute = self.vertices.as_ref().map_or(0, |vertices| vertices.cycles);
        (Count::new(exchange) + sync + self.copying + compute).get()
    }
}

/// Phases, and the trips of the loop that each is in.
#[derive(Clone, Default)]
pub(super) struct Phases(pub(super) Vec<(Phase, u64)>);

impl Phases {
    pub(super) fn push(&mut self, phase: Phase) {
        self.0.push((phase, 1));
    }

    pub(super) fn cycles(&self, context: &Context) -> Result<u64> {
        let each =
            self.0.iter().map(|(phase, trips)| Ok(Count::new(phase.cycles(context)?) * *trips));
        each.sum::<Result<Count>>()?.get()
    }

    pub(super) fn plan(self, context: &Context) -> Result<Plan> {
        let mut plan = Plan::new();
        for (phase, trips) in &self.0 {
            let (exchange, sync) = phase.exchange(context)?;
            let bytes = Count::new(phase.received) * phase.tiles;
            let mut step = context.step(phase.name).exchange(bytes, exchange, sync)?;
            if let Some(Vertices { model, vertex, each, .. }) = &phase.vertices {
                step = step.vertices(model, vertex.clone(), *each, phase.tiles)?;
            }
            plan = plan.step(step.compute(phase.copying)?.times(*trips));
        }
        let target = context.target().clone();
        Ok(plan.with_graph(move || graph::build(&self, &target)))
    }
}

/// `half` or `float`, which is all that PopLibs' arithmetic takes.
pub(super) fn float_type(element: ElementType) -> Result<ElementType> {
    match element {
        ElementType::Half | ElementType::Float => Ok(element),
        _ => Err(Error::new(
            ErrorKind::NoEstimate,
            format!("an IPU has no vertices for this in `{element}`; run it in half or float"),
        )),
    }
}

/// Each way to cut `size` into at most `most` parts that makes the largest part smaller.
pub(super) fn cuts(size: u64, most: u64) -> impl Iterator<Item = (u64, u64)> + Clone {
    let next = move |&(_, part): &(u64, u64)| {
        let parts = size.div_ceil(part.checked_sub(1).filter(|&smaller| smaller > 0)?);
        (parts <= most).then(|| (parts, size.div_ceil(parts)))
    };
    std::iter::successors(Some((1, size)), next)
}

/// The fewest parts, and their size, that cut `size` as finely as `most` parts can.
pub(super) fn finest(size: u64, most: u64) -> (u64, u64) {
    let part = size.div_ceil(most).max(1);
    (size.div_ceil(part).max(1), part)
}
