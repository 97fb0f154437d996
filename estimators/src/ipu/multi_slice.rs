//! `MultiSlice` and `ScaledMultiUpdateOp`: gathers and scatters at a list of offsets. PopLibs
//! charges every worker for every offset.

use vertexcost::{
    Codelet, Cost, CostModel, Count, Draft, ElementType, Estimator, Family, FieldId, Kind, Loop,
    Parameter, Point, Result, Space, Target, TemplateArguments, Vertex,
};

use super::agreement::require_size;
use super::reference::{self, TYPES_TO_32_BITS};

const LONGEST_SLICE: u64 = u16::MAX as u64;
/// The smallest store that leaves its neighbours alone.
const WORD_BYTES: u64 = 4;

pub(super) fn families() -> [Family; 2] {
    let updates = [
        ["half", "half", "true"],
        ["half", "float", "true"],
        ["half", "half", "false"],
        ["half", "float", "false"],
        ["float", "float", "false"],
        ["int", "int", "false"],
        ["unsigned int", "unsigned int", "false"],
    ];
    let updates =
        updates.map(|[data, scale, subword]| [data, scale, subword, "popops::Operation::ADD"]);
    let parameters = ["Type", "SType", "subwordWritesSupported", "op"];
    [
        Family::new("popops::MultiSlice", ["Type"], gather)
            .with_instances(TYPES_TO_32_BITS.map(|name| [name])),
        Family::new("popops::ScaledMultiUpdateOp", parameters, scatter).with_instances(updates),
    ]
}

/// The fields that both families have.
#[derive(Clone, Copy)]
struct Slices([FieldId; 5]);

impl Slices {
    fn of(codelet: &Codelet) -> Result<Self> {
        codelet.field_ids(["offsets", "regionSize", "subT", "baseT", "numBaseElements"]).map(Self)
    }

    /// The number of offsets, and the elements in each slice.
    #[inline]
    fn shape(self, vertex: &Vertex) -> Result<(Count, Count)> {
        let Self([offsets, region, ..]) = self;
        Ok((vertex.field(offsets)?.size(), vertex.field(region)?.value()?))
    }

    fn check(self, vertex: &Vertex) -> Result<()> {
        let (Self([.., sub, base, in_base]), (offsets, region)) = (self, self.shape(vertex)?);
        require_size(vertex.field(sub)?, offsets * region, "`regionSize` for each of `offsets`")?;
        let in_base: Count = vertex.field(in_base)?.value()?;
        require_size(vertex.field(base)?, in_base * region, "`numBaseElements` x `regionSize`")
    }

    fn parameters(slice: Parameter) -> [Parameter; 3] {
        [
            Parameter::new("offsets", 0..=65_535).with_examples([1, 7, 100, 1]),
            slice,
            Parameter::new("base_slices", 1..=65_535).with_default(16).with_examples([16]),
        ]
    }

    fn describe<'a>(point: &Point<'_>, region: Count, draft: Draft<'a>) -> Draft<'a> {
        let (offsets, in_base) = (point.get("offsets"), point.get("base_slices"));
        draft
            .size("offsets", offsets)
            .size("baseT", in_base * region)
            .size("subT", offsets * region)
            .value("numBaseElements", in_base)
            .value("regionSize", region)
            .runtime("baseOffset")
            .runtime("indicesAreSorted")
            .runtime("maxElementsPerWorker")
    }
}

struct Gather {
    slices: Slices,
    split: FieldId,
    copy: Loop,
}

impl Estimator for Gather {
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        let (offsets, region) = self.slices.shape(vertex)?;
        let is_split = vertex.field(self.split)?.flag()?;
        let workers = target.tile_machine()?.workers();
        Ok(reference::start(target)?
            .term("worker setup", workers * if is_split { 30 + 29 } else { 30 })
            .term("offset lookup", workers * 19 * offsets)
            .term("copy", workers * offsets * self.copy.cycles(region))
            .caveat_if(
                is_split,
                "known fault in the reference model: a split slice is charged as a search, and \
                 its copy is not shared among the workers",
            )
            .caveat_if(
                offsets > 1,
                "known fault in the reference model: the offsets are not shared among the workers",
            ))
    }
}

fn gather(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let element: ElementType = arguments.parse("Type")?;
    let fields = [
        "Input<Vector<unsigned>> offsets",
        &format!("partial Input<Vector<{element}, ONE_PTR>> baseT"),
        &format!("Output<Vector<{element}, ONE_PTR, 4>> subT"),
        "unsigned baseOffset",
        "unsigned numBaseElements",
        "unsigned short regionSize",
        "bool indicesAreSorted",
        "bool splitSingleRegion",
        "unsigned maxElementsPerWorker",
    ];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Multi, fields)?;
    let (slices, [split]) = (Slices::of(&codelet)?, codelet.field_ids(["splitSingleRegion"])?);
    let can_split = move |(offsets, region): (Count, Count)| {
        offsets == 1 && region * element.bytes() % WORD_BYTES == 0
    };
    let codelet = codelet.with_check(move |vertex| {
        slices.check(vertex)?;
        let split = vertex.field(split)?;
        split.require(
            !split.flag()? || can_split(slices.shape(vertex)?),
            "it needs exactly one of `offsets`, and a `regionSize` of whole 32-bit words",
        )
    });

    let n = Parameter::new("n", 0..=LONGEST_SLICE).with_examples([1, 49, 64, 1024]);
    let allow_split =
        Parameter::new("allow_split", 0..=1).with_default(0).with_examples([0, 0, 0, 1]);
    let parameters = Slices::parameters(n).into_iter().chain([allow_split]);
    let space = Space::new(parameters, move |point, draft| {
        let n = point.get("n");
        let is_split = point.get("allow_split") == 1 && can_split((point.get("offsets"), n));
        Slices::describe(point, n, draft).flag("splitSingleRegion", is_split)
    });
    let copy = if element.bytes() == 1 { Loop::new(4, 3) } else { Loop::new(2, 2) };
    reference::model(codelet, Gather { slices, split, copy }, space)
}

/// The code that adds a slice to the base.
#[derive(Clone, Copy)]
enum Update {
    Words,
    HalfPairs {
        has_float_scale: bool,
    },
    /// Each half is merged into its word.
    SingleHalves,
}

impl Update {
    /// A worker's cycles: once, to look up each offset, and to add each slice.
    #[inline]
    fn cycles(self, region: Count) -> (u64, u64, Count) {
        // The unrolled loops for short slices have no figure for the lookup alone.
        match self {
            Self::Words if region == 2 || region == 4 => (37, 0, 4 * region),
            Self::Words => (38, 8, 3 * region),
            Self::HalfPairs { has_float_scale } if region == 4 => {
                (36, 0, Count::new(if has_float_scale { 12 } else { 9 }))
            }
            Self::HalfPairs { has_float_scale } => {
                (37, 13, (region / 2 - 1) * if has_float_scale { 4 } else { 3 })
            }
            Self::SingleHalves => (37, 13, 20 * region),
        }
    }

    /// Whether the code handles slices of this length, and what it needs.
    fn handles(self, region: Count) -> (bool, &'static str) {
        match self {
            Self::Words => (true, ""),
            Self::HalfPairs { .. } => (
                region > 0 && region % 2 == 0,
                "it must be even and at least 2 without `subwordWritesSupported`",
            ),
            Self::SingleHalves => (region % 2 == 1, "it must be odd with `subwordWritesSupported`"),
        }
    }
}

struct Scatter {
    slices: Slices,
    update: Update,
    is_float: bool,
}

impl Estimator for Scatter {
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        let (offsets, region) = self.slices.shape(vertex)?;
        let (setup, lookup, add) = self.update.cycles(region);
        let workers = if offsets == 0 { 1 } else { target.tile_machine()?.workers() };
        Ok(reference::start(target)?
            .term("worker setup", workers * setup)
            .term("offset lookup", workers * lookup * offsets)
            .term("scale and add", workers * offsets * add)
            .flops(2 * region)
            .caveat_if(
                region > 0 && (offsets != 1 || !self.is_float),
                "known fault in the reference model: the FLOPs are those of one floating-point \
                 slice, whatever the offsets and the type",
            ))
    }
}

fn scatter(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let [element, scale]: [ElementType; 2] = [arguments.parse("Type")?, arguments.parse("SType")?];
    let update = match (element, arguments.parse("subwordWritesSupported")?) {
        (ElementType::Half, true) => Update::SingleHalves,
        (ElementType::Half, false) => Update::HalfPairs { has_float_scale: scale != element },
        _ => Update::Words,
    };
    let fields = [
        "Input<Vector<unsigned>> offsets",
        &format!("Input<Vector<{element}, ONE_PTR, 8>> subT"),
        &format!("partial InOut<Vector<{element}, ONE_PTR, 8>> baseT"),
        "unsigned short regionSize",
        "bool indicesAreSorted",
        "unsigned baseOffset",
        "unsigned numBaseElements",
        "unsigned maxElementsPerWorker",
        &format!("Input<{scale}> scale"),
    ];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Multi, fields)?;
    let (slices, [region]) = (Slices::of(&codelet)?, codelet.field_ids(["regionSize"])?);
    let codelet = codelet.with_check(move |vertex| {
        let region = vertex.field(region)?;
        let (is_handled, rule) = update.handles(region.value()?);
        region.require(is_handled, rule)?;
        slices.check(vertex)
    });

    // A vertex for halves takes only even or only odd lengths, so its slices are counted in pairs.
    let (name, range, step, extra) = match update {
        Update::Words => ("n", 0..=LONGEST_SLICE, 1, 0),
        Update::HalfPairs { .. } => ("pairs", 1..=LONGEST_SLICE / 2, 2, 0),
        Update::SingleHalves => ("pairs", 0..=LONGEST_SLICE / 2, 2, 1),
    };
    let slice = Parameter::new(name, range).with_examples([1, 2, 4, 64]);
    let space = Space::new(Slices::parameters(slice), move |point, draft| {
        Slices::describe(point, point.get(name) * step + extra, draft).runtime("scale")
    });
    reference::model(codelet, Scatter { slices, update, is_float: element.is_float() }, space)
}
