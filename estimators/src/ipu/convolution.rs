//! `ConvPartial1x1Out`, the matrix-multiply vertex.

use vertexcost::{
    Codelet, Cost, CostModel, Count, ElementType, Estimator, Family, Field, FieldId, Kind,
    Parameter, Result, Space, Target, TemplateArguments, Vertex, split,
};

use super::reference::{self, WORKERS};

/// Input type, partials type, convolution units and inputs loaded in a cycle.
const ENGINES: [[&str; 4]; 5] = [
    ["half", "half", "8", "4"],
    ["half", "float", "8", "4"],
    ["float", "float", "8", "2"],
    ["half", "half", "16", "4"],
    ["float", "float", "16", "2"],
];
const PIPELINE_DEPTH: u64 = 4;
/// A work list stores each worker's positions less this.
const POSITION_BIAS: u64 = 3;

pub(super) fn family() -> Family {
    let parameters = [
        "FPType",
        "AccumType",
        "useLimitedVer",
        "use128BitLoad",
        "numConvUnits",
        "convInputLoadElems",
        "disableSR",
    ];
    let instances = ENGINES.into_iter().flat_map(|[input, partials, units, loads]| {
        (0..8).map(move |bits| {
            let flag = |bit: u8| if bits & bit == 0 { "true" } else { "false" };
            [input, partials, flag(4), flag(2), units, loads, flag(1)]
        })
    });
    Family::new("poplin::ConvPartial1x1Out", parameters, model).with_instances(instances)
}

/// One worker's cycles in a pass: for 0 to 3 positions, and for each further one.
#[derive(Clone, Copy)]
struct Pass([u64; 4], u64);

/// Each pair is for the first input group, which also zeroes the output, and for a later one.
struct Timing {
    launch: u64,
    input_group: [u64; 2],
    output_group: [u64; 2],
    worker: [Pass; 2],
}

impl Timing {
    const PASS_SETUP: [u64; 2] = [7, 6];
    /// The workers of a pass start one after another.
    const STAGGER: u64 = 14;

    fn of(input: ElementType, partials: ElementType, units: u64) -> Self {
        let later_float = Pass([24, 47, 46, 46], 8);
        let (launch, input_group, output_group, worker) = match (input, partials, units) {
            (ElementType::Half, ElementType::Half, 8) => {
                (50, [23, 16], [19, 19], [Pass([24, 43, 46, 49], 6), Pass([24, 39, 40, 41], 4)])
            }
            (ElementType::Half, ..) => {
                (74, [42, 33], [18, 19], [Pass([14, 25, 34, 30], 4), Pass([15, 26, 35, 31], 4)])
            }
            (.., 8) => (50, [24, 15], [18, 19], [Pass([24, 53, 56, 60], 12), later_float]),
            _ => (50, [24, 15], [18, 19], [Pass([24, 57, 64, 72], 16), later_float]),
        };
        Self { launch, input_group, output_group, worker }
    }
}

impl Pass {
    /// The tile's cycles. Positions have 32 bits at most, so plain arithmetic cannot overflow.
    #[inline]
    fn cycles(self, positions: &[u64; WORKERS as usize]) -> u64 {
        let Self(short, further) = self;
        let each = positions.map(|n| short[n.min(3) as usize] + further * n.saturating_sub(3));
        let (fastest, slowest) =
            each.into_iter().fold((u64::MAX, 0), |(a, b), c| (a.min(c), b.max(c)));
        (WORKERS * slowest).max(WORKERS * fastest + Timing::STAGGER)
    }
}

/// The fields that decide the cost, and how to read them.
#[derive(Clone, Copy)]
struct Shape {
    fields: [FieldId; 5],
    /// The largest entry of the work list, whose counts wrap around it.
    entry_mask: u64,
    units: u64,
}

struct Groups {
    convolution: Count,
    input: Count,
    output: Count,
    output_channels: Count,
}

impl Shape {
    #[inline]
    fn groups(&self, vertex: &Vertex) -> Result<Groups> {
        let [_, convolution, output, input, channels] = self.fields;
        let value = |field| vertex.field(field)?.value::<Count>();
        Ok(Groups {
            convolution: value(convolution)? + 1,
            input: value(input)?,
            output: value(output)? + 1,
            output_channels: value(channels)?,
        })
    }

    #[inline]
    fn positions(&self, worklists: Field<'_>) -> Result<[u64; WORKERS as usize]> {
        let entries = worklists.constants()?;
        let mut positions = [0; WORKERS as usize];
        for (worker, positions) in positions.iter_mut().enumerate() {
            *positions = (entries.get::<u64>(3 * worker + 1)? + POSITION_BIAS) & self.entry_mask;
        }
        Ok(positions)
    }

    fn check(&self, vertex: &Vertex, [input, weights, out]: [FieldId; 3]) -> Result<()> {
        let worklists = vertex.field(self.fields[0])?;
        worklists.require(
            worklists.size() == 3 * WORKERS,
            "it must hold a triple for each of 6 workers",
        )?;
        let Groups { convolution, input: inputs, output, output_channels } = self.groups(vertex)?;
        vertex.field(self.fields[3])?.require(inputs > 0, "it must be at least 1")?;
        vertex.field(self.fields[4])?.require(
            output_channels > 0 && output_channels % self.units == 0,
            format_args!("it must be a positive multiple of the {} convolution units", self.units),
        )?;
        for (field, rows) in [(input, inputs), (weights, inputs * output), (out, output)] {
            let (field, rows) = (vertex.field(field)?, convolution * rows);
            field.require(
                field.size() == rows,
                format_args!("the numbers of groups call for {rows} rows, not {}", field.size()),
            )?;
        }
        Ok(())
    }
}

struct Convolution {
    shape: Shape,
    timing: Timing,
    weight_load: u64,
    input_channels: u64,
}

impl Estimator for Convolution {
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        let Self { shape, timing, .. } = self;
        let positions = shape.positions(vertex.field(shape.fields[0])?)?;
        let groups = shape.groups(vertex)?;
        let later_inputs = groups.input - 1;
        let all_inputs =
            |[first, later]: [u64; 2]| groups.convolution * (first + later * later_inputs);
        let passes = groups.output * (groups.output_channels / shape.units);
        let channels =
            all_inputs([self.input_channels; 2]) * groups.output * groups.output_channels;
        Ok(reference::start(target)?
            .term("launch", timing.launch)
            .term(
                "groups",
                all_inputs(timing.input_group) + groups.output * all_inputs(timing.output_group),
            )
            .term("pass setup", passes * all_inputs(Timing::PASS_SETUP))
            .term("weight loads", passes * all_inputs([self.weight_load; 2]))
            .term(
                "multiply",
                passes * all_inputs(timing.worker.map(|pass| pass.cycles(&positions))),
            )
            .flops(2 * channels * positions.iter().sum::<u64>()))
    }
}

fn model(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let (input, partials) = (arguments.parse("FPType")?, arguments.parse("AccumType")?);
    let (is_limited, loads_128) =
        (arguments.parse("useLimitedVer")?, arguments.parse("use128BitLoad")?);
    let units = arguments.parse("numConvUnits")?;
    let input_channels = PIPELINE_DEPTH * arguments.parse::<u64>("convInputLoadElems")?;

    let (kind, signed, entry_mask) = match is_limited {
        true => (Kind::Supervisor, "short", u16::MAX.into()),
        false => (Kind::Multi, "int", u32::MAX.into()),
    };
    let weights_placement = if loads_128 { "16, true" } else { "8" };
    let fields = [
        format!("Vector<Input<Vector<{input}, ONE_PTR, 8>>, ONE_PTR, 4> in"),
        format!("Vector<Input<Vector<{input}, ONE_PTR, {weights_placement}>>, ONE_PTR, 4> weights"),
        format!("Vector<Output<Vector<{partials}, ONE_PTR, 16, true>>, ONE_PTR, 4> out"),
        format!("Input<Vector<unsigned {signed}, ONE_PTR, 4>> worklists"),
        format!("unsigned {signed} numConvGroupsM1"),
        format!("unsigned {signed} numOutGroupsM1"),
        format!("unsigned {signed} numInGroups"),
        format!("{signed} transformedInStride"),
        format!("unsigned {signed} outChansPerGroup"),
        format!("{signed} transformedOutStride"),
        format!("unsigned {signed} inChansPerGroup"),
    ];
    let codelet = Codelet::new(arguments.codelet_name(), kind, fields)?;
    let counts =
        ["worklists", "numConvGroupsM1", "numOutGroupsM1", "numInGroups", "outChansPerGroup"];
    let shape = Shape { fields: codelet.field_ids(counts)?, entry_mask, units };
    let edges = codelet.field_ids(["in", "weights", "out"])?;
    let estimator = Convolution {
        shape,
        timing: Timing::of(input, partials, units),
        weight_load: units * if loads_128 { 2 } else { 4 },
        input_channels,
    };
    let space = space(shape, input_channels, [input, partials]);
    reference::model(codelet.with_check(move |vertex| shape.check(vertex, edges)), estimator, space)
}

/// A product of `positions` rows, shared evenly among the workers.
fn space(shape: Shape, input_channels: u64, [input, partials]: [ElementType; 2]) -> Space {
    let groups = |name, most, examples: [u64; 4]| {
        Parameter::new(name, 1..=most).with_default(1).with_examples(examples)
    };
    let parameters = [
        Parameter::new("positions", 0..=16_384).with_examples([1, 16, 100, 512]),
        groups("conv_groups", 64, [1, 1, 2, 1]),
        groups("in_groups", 256, [1, 1, 3, 8]),
        groups("out_groups", 256, [1, 1, 2, 4]),
        groups("passes", 8, [1, 1, 2, 1]),
    ];
    Space::new(parameters, move |point, draft| {
        let [positions, convolution, inputs, outputs, passes] =
            ["positions", "conv_groups", "in_groups", "out_groups", "passes"]
                .map(|name| point.get(name));
        let output_channels = passes * shape.units;
        // Offsets and strides count 8-byte words. They wrap as the device's own arithmetic does.
        let input_words = input_channels * input.bytes() / 8;
        let output_words = output_channels * partials.bytes() / 8;
        let entry = |value: Count| value % (shape.entry_mask + 1);
        let worklists = split(positions, WORKERS).scan(Count::ZERO, |before, share| {
            let start = std::mem::replace(before, *before + share);
            let biased = share + shape.entry_mask + 1 - POSITION_BIAS;
            Some([start * output_words, biased, start * input_words].map(entry))
        });
        draft
            .equal_rows("in", convolution * inputs, positions * input_channels)
            .equal_rows("weights", convolution * inputs * outputs, input_channels * output_channels)
            .equal_rows("out", convolution * outputs, positions * output_channels)
            .values("worklists", worklists.flatten())
            .value("numConvGroupsM1", convolution - 1)
            .value("numOutGroupsM1", outputs - 1)
            .value("numInGroups", inputs)
            .value("outChansPerGroup", output_channels)
            .value("inChansPerGroup", input_channels)
            .runtime("transformedInStride")
            .runtime("transformedOutStride")
    })
}
