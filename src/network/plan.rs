//! What a lowering makes of a layer.

use std::fmt;
use std::mem::take;
use std::sync::Arc;

use crate::base::count::Count;
use crate::base::entries::Entries;
use crate::base::error::{Error, ErrorKind, Result};
use crate::cost::CostModel;
use crate::graph::{
    CodeletProfile, Graph, Phases, StepProfile, Timeline, cycles_at, exchange_cycles, tile_cycles,
    whole_cycles,
};
use crate::model::{Kind, Vertex};
use crate::target::Target;

/// One launch or compute set of a [`Plan`], with the exchange that feeds it.
/// [`Context::step`](super::Context::step) and [`Context::vertex`](super::Context::vertex) make one.
#[derive(Clone, Debug)]
pub struct Step {
    target: Target,
    profile: StepProfile,
    /// What the slowest tile runs: a kind, one vertex's cycles, and how many there are.
    load: Vec<(Kind, u64, u64)>,
    vertices: Vec<(CostModel, Vertex)>,
}

impl Step {
    pub(super) fn new(name: &str, target: &Target) -> Self {
        let profile = StepProfile { name: name.to_owned(), runs: 1, ..StepProfile::default() };
        Self { target: target.clone(), profile, load: Vec::new(), vertices: Vec::new() }
    }

    /// Adds `each` copies of a vertex to each of the first `tiles` tiles.
    ///
    /// # Errors
    /// If the vertex cannot be estimated, the target has too few tiles, or a total overflows.
    pub fn vertices(
        mut self,
        model: &CostModel,
        vertex: Vertex,
        each: u64,
        tiles: u64,
    ) -> Result<Self> {
        let (estimate, kind) = (model.estimate(&vertex, &self.target)?, model.codelet().kind());
        let all = |figure: u64| (Count::new(figure) * each * tiles).get();
        let terms = estimate.terms().map(|(name, cycles)| Ok((name.to_owned(), all(cycles)?)));
        let before = self.profile.compute_cycles;
        self.add_load((kind, estimate.cycles(), each), tiles)?;
        let codelet = CodeletProfile {
            name: model.codelet().name().to_owned(),
            unit: estimate.unit(),
            vertices: all(1)?,
            cycles: all(estimate.cycles())?,
            flops: all(estimate.flops())?,
            slowest_tile_vertices: each,
            slowest_tile_cycles: (self.profile.compute_cycles - before) as f64,
            caveats: estimate.caveats().map(str::to_owned).collect(),
            terms: Entries(terms.collect::<Result<_>>()?),
        };
        self.profile.vertices = (Count::new(self.profile.vertices) + codelet.vertices).get()?;
        self.profile.flops = (Count::new(self.profile.flops) + codelet.flops).get()?;
        self.profile.codelets.push(codelet);
        self.vertices.push((model.clone(), vertex));
        Ok(self)
    }

    /// Adds clock cycles that no estimator covers, such as a copy's, to the tiles in use.
    ///
    /// # Errors
    /// If the total overflows.
    pub fn compute(mut self, cycles: impl Into<Count>) -> Result<Self> {
        self.add_load((Kind::Supervisor, cycles.into().get()?, 1), 1)?;
        Ok(self)
    }

    fn add_load(&mut self, load: (Kind, u64, u64), tiles: u64) -> Result<()> {
        let most = tiles_of(&self.target);
        if !(1..=most).contains(&tiles) {
            return Err(Error::invalid(format!("a step runs on 1 to {most} tiles, not {tiles}")));
        }
        self.load.push(load);
        let step = &mut self.profile;
        step.compute_cycles = tile_cycles(&self.target, self.load.iter().copied())?;
        step.tiles_used = step.tiles_used.max(tiles);
        (step.slowest_tile, step.balance) = (Some(0), step.tiles_used as f64 / most as f64);
        Ok(())
    }

    /// Adds an exchange in which each of `tiles` tiles receives `bytes`, at the target's rate and
    /// after a sync.
    ///
    /// # Errors
    /// If the target is no tile machine, or a total overflows.
    pub fn receive(self, bytes: impl Into<Count>, tiles: u64) -> Result<Self> {
        let bytes = bytes.into();
        let cycles = exchange_cycles(&self.target, bytes)?;
        let sync = if cycles > 0 {
            whole_cycles(self.target.parameter("sync_cycles")?)
        } else {
            Count::ZERO
        };
        self.exchange(bytes * tiles, cycles, sync)
    }

    /// Adds any other exchange: the bytes that all tiles together receive, its cycles, and its sync's.
    ///
    /// # Errors
    /// If a total overflows.
    pub fn exchange(
        mut self,
        bytes: impl Into<Count>,
        cycles: impl Into<Count>,
        sync_cycles: impl Into<Count>,
    ) -> Result<Self> {
        let step = &mut self.profile;
        step.exchange_bytes = (bytes.into() + step.exchange_bytes).get()?;
        step.exchange_cycles = (cycles.into() + step.exchange_cycles).get()?;
        step.sync_cycles = (sync_cycles.into() + step.sync_cycles).get()?;
        Ok(self)
    }

    /// Adds a transfer to or from off-chip memory, at the target's `off_chip_bytes_per_cycle`. A
    /// network whose plans have one keeps its tensors there. [`Plan::overlap`] hides it behind work.
    /// Only the memory's rate counts: where the tiles' ports may bind, overlap a [`Step::receive`].
    ///
    /// # Errors
    /// If the target states no such memory or rate, or the total overflows.
    pub fn off_chip(mut self, bytes: impl Into<Count>) -> Result<Self> {
        if self.target.parameter("off_chip_bytes").unwrap_or(0.0) == 0.0 {
            let message = "the target has no off-chip memory; give it `off_chip_bytes`";
            return Err(Error::new(ErrorKind::NoEstimate, message));
        }
        let bits = 8 * u128::from(bytes.into().get()?);
        let cycles = Count::new(cycles_at(&self.target, "off_chip_bytes_per_cycle", bits)?);
        self.profile.off_chip_cycles = (cycles + self.profile.off_chip_cycles).get()?;
        Ok(self)
    }

    /// Runs it this many times in a row.
    #[must_use]
    pub fn times(mut self, runs: u64) -> Self {
        self.profile.runs = runs;
        self
    }

    /// Gives it another name.
    #[must_use]
    pub fn with_name(mut self, name: &str) -> Self {
        self.profile.name = name.to_owned();
        self
    }

    /// The clock cycles of all its runs, by which a search ranks it.
    pub fn cycles(&self) -> Count {
        Count::new(self.profile.cycles()) * self.profile.runs
    }
}

pub(super) fn tiles_of(target: &Target) -> u64 {
    target.tile_machine().map_or(1, |machine| machine.tiles())
}

type GraphBuilder = dyn Fn() -> Result<Graph> + Send + Sync;

/// The steps that run one layer, and the memory and layouts that they need.
///
/// ```
/// use vertexcost::network::{Context, Options, Plan};
/// use vertexcost::{Registry, Target};
///
/// let (registry, target, options) = (Registry::new(), Target::preset("ipu-mk2")?, Options::new());
/// let context = Context::new(&registry, &target, &options);
/// let slices = context.step("multiply").exchange(1 << 20, 200, 50)?.compute(1000)?.times(4);
/// let plan = Plan::new().step(slices).step(context.step("sum").compute(300)?);
/// assert_eq!(plan.with_description("4 slices in turn").cycles(), 4 * 1250 + 300);
/// # Ok::<(), vertexcost::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Plan {
    pub(super) steps: Vec<StepProfile>,
    pub(super) phases: Phases,
    pub(super) timeline: Timeline,
    vertices: Vec<(CostModel, Vertex)>,
    description: String,
    pub(super) caveats: Vec<String>,
    pub(super) temporary_bytes: u64,
    pub(super) tile_temporary_bytes: u64,
    pub(super) wanted: Vec<(usize, String)>,
    pub(super) left: Option<String>,
    builder: Option<Arc<GraphBuilder>>,
}

impl Plan {
    /// A plan without steps.
    pub fn new() -> Self {
        Self::default()
    }

    /// The plan that runs a graph. Its memory is still to be stated, with
    /// [`Plan::with_temporaries`], since only the lowering knows which variables are the layer's
    /// own tensors.
    ///
    /// # Errors
    /// As [`Graph::profile`].
    pub fn of_graph(graph: Graph) -> Result<Self> {
        let profile = graph.profile()?;
        let (mut plan, mut positions) = (Self::new(), Vec::new());
        for step in profile.steps() {
            positions.push(plan.steps.len());
            plan.steps.extend((step.runs() > 0).then(|| step.clone()));
        }
        plan.phases = Phases::of_profile(&profile);
        plan.timeline.append(&profile.timeline, &|step| positions[step]);
        Ok(plan.with_graph(move || Ok(graph.clone())))
    }

    /// Appends a step, which starts when the last has ended.
    #[must_use]
    pub fn step(mut self, step: Step) -> Self {
        let Step { mut profile, vertices, .. } = step;
        let cycles = profile.compute_cycles;
        profile.tile_cycles = (0..profile.tiles_used as u32).map(|tile| (tile, cycles)).collect();
        self.phases.add(&Phases::of_step(&profile), profile.runs);
        self.timeline.push_runs(self.steps.len(), profile.runs, profile.cycles());
        self.steps.push(profile);
        self.vertices.extend(vertices);
        self
    }

    /// Appends steps that run at once, as work and its transfers do with double buffering. They
    /// take as long as the longest, or as their sum on anything that they share.
    ///
    /// ```
    /// use vertexcost::network::{Context, Options, Plan};
    /// use vertexcost::{Registry, Target};
    ///
    /// let chip = Target::preset("wormhole-n150")?.with("off_chip_bytes_per_cycle", 100)?;
    /// let (registry, options) = (Registry::new(), Options::new());
    /// let context = Context::new(&registry, &chip, &options);
    /// let work = context.step("work").compute(7_000)?;
    /// let load = context.step("load").off_chip(600_000)?;
    /// let store = context.step("store").off_chip(300_000)?;
    ///
    /// assert_eq!(Plan::new().overlap([work.clone(), load.clone()]).cycles(), 7_000);
    /// assert_eq!(Plan::new().overlap([work, load, store]).cycles(), 9_000);
    /// # Ok::<(), vertexcost::Error>(())
    /// ```
    #[must_use]
    pub fn overlap(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        let (mut phases, mut timeline) = (take(&mut self.phases), take(&mut self.timeline));
        let (mut lanes, mut lengths) = (Vec::new(), Vec::new());
        for step in steps {
            self = self.step(step);
            lanes.push(take(&mut self.timeline));
            lengths.push(take(&mut self.phases));
        }
        let together = Phases::of_overlap(&lengths);
        phases.add(&together, 1);
        if !lanes.is_empty() {
            timeline.push_overlap(lanes, together.total().get().unwrap_or_default());
        }
        Self { phases, timeline, ..self }
    }

    /// Appends the steps of another plan. Memory is the greater of the two, and the description,
    /// layouts and graph stay those of this one.
    #[must_use]
    pub fn then(mut self, next: Self) -> Self {
        self.phases.add(&next.phases, 1);
        self.timeline.append(&next.timeline, &|step| self.steps.len() + step);
        self.steps.extend(next.steps);
        self.vertices.extend(next.vertices);
        self.caveats.extend(next.caveats);
        self.temporary_bytes = self.temporary_bytes.max(next.temporary_bytes);
        self.tile_temporary_bytes = self.tile_temporary_bytes.max(next.tile_temporary_bytes);
        self
    }

    /// Says in one line what was chosen, such as a method and a split.
    #[must_use]
    pub fn with_description(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Adds a reason to doubt its figures.
    #[must_use]
    pub fn caveat(mut self, caveat: &str) -> Self {
        self.caveats.push(caveat.to_owned());
        self
    }

    /// States the memory that it needs while it runs, beyond the layer's own tensors: in all, and
    /// on the fullest tile.
    #[must_use]
    pub fn with_temporaries(self, bytes: u64, tile_bytes: u64) -> Self {
        Self { temporary_bytes: bytes, tile_temporary_bytes: tile_bytes, ..self }
    }

    /// Needs an input in a layout, which is any text that the lowering likes. One that an earlier
    /// plan left in another is first moved by [`Lowering::relayout`](super::Lowering::relayout).
    /// Weights and the network's inputs start where they are wanted.
    #[must_use]
    pub fn wants(mut self, input: usize, layout: impl Into<String>) -> Self {
        self.wanted.push((input, layout.into()));
        self
    }

    /// Leaves the outputs in a layout. Without this they lie as the first input that has a layout
    /// does, and any other input of their size is moved there too.
    #[must_use]
    pub fn leaves(self, layout: impl Into<String>) -> Self {
        Self { left: Some(layout.into()), ..self }
    }

    /// Says how to build the plan as a whole graph, which is done only on request.
    #[must_use]
    pub fn with_graph(self, build: impl Fn() -> Result<Graph> + Send + Sync + 'static) -> Self {
        Self { builder: Some(Arc::new(build)), ..self }
    }

    /// Builds its graph, if the lowering said how.
    pub fn graph(&self) -> Option<Result<Graph>> {
        self.builder.as_ref().map(|build| build())
    }

    /// Its clock cycles.
    pub fn cycles(&self) -> Count {
        self.phases.total()
    }

    /// Its steps.
    pub fn steps(&self) -> &[StepProfile] {
        &self.steps
    }

    /// The vertices that were added to its steps, for a calibration to be fitted to.
    pub fn vertices(&self) -> impl ExactSizeIterator<Item = (&CostModel, &Vertex)> {
        self.vertices.iter().map(|(model, vertex)| (model, vertex))
    }

    /// What [`Plan::with_description`] was given.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The memory that it needs beyond the layer's own tensors, on all tiles together.
    pub fn temporary_bytes(&self) -> u64 {
        self.temporary_bytes
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut plan = f.debug_struct("Plan");
        plan.field("description", &self.description).field("steps", &self.steps);
        plan.finish_non_exhaustive()
    }
}
