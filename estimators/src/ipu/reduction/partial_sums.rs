//! `ReduceAdd` of `poplin`, which sums the partials of a convolution.

use vertexcost::{
    Codelet, Cost, CostModel, Count, ElementType, Family, FieldId, Kind, Parameter, Result, Space,
    Target, TemplateArguments, Vertex,
};

use super::operation::accumulator_block;
use crate::ipu::agreement::{self, at_least_one, require_row_sizes, require_size};
use crate::ipu::reference;

const MOST: u64 = u16::MAX as u64;

pub(super) fn family() -> Family {
    let forms = [["false", "false"], ["true", "false"], ["true", "true"]];
    let types = [["float", "float"], ["half", "float"], ["float", "half"], ["half", "half"]];
    let instances = forms.into_iter().flat_map(|[single, constrained]| {
        types.map(|[output, partials]| [output, partials, single, constrained])
    });
    let parameters = ["OutType", "PartialsType", "singleInput", "partialsMemConstraints"];
    Family::new("poplin::ReduceAdd", parameters, model).with_instances(instances)
}

#[derive(Clone, Copy)]
struct PartialSums {
    partials: FieldId,
    out: FieldId,
    depth: FieldId,
    block: u64,
    /// A worker's cycles for a block besides its additions, with separate partials.
    block_setup: u64,
    /// The same for a last round that holds pieces of a block.
    piece_setup: u64,
}

impl PartialSums {
    /// The outputs, and `numPartials`.
    #[inline]
    fn shape(&self, vertex: &Vertex) -> Result<(Count, Count)> {
        Ok((vertex.field(self.out)?.size(), at_least_one(vertex.field(self.depth)?)?))
    }

    #[inline]
    fn single_input(&self, add: u64, vertex: &Vertex, target: &Target) -> Result<Cost> {
        let (outputs, depth) = self.shape(vertex)?;
        let (blocks, workers) = reference::share(outputs / self.block, target)?;
        Ok(reference::start(target)?
            .term("launch", 33)
            .term("worker setup", workers * 20)
            // One more than with separate partials, for the initial one.
            .term("block setup", workers * blocks * (self.block_setup + 1))
            .term("add", workers * blocks * add * depth)
            .flops(outputs * (depth - 1))
            .caveat_if(
                outputs > 0,
                "known fault in the reference model: the FLOPs leave out `initialPartial`",
            ))
    }

    #[inline]
    fn separate_inputs(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        let (outputs, depth) = self.shape(vertex)?;
        let (blocks, left_over) = outputs.div_rem(self.block);
        let jobs = blocks + left_over.count_ones();
        let (rounds, workers) = reference::share(jobs, target)?;
        let piece_rounds = Count::from(left_over > 0 && rounds * workers != jobs);
        let block_rounds = rounds - piece_rounds;
        let setup = block_rounds * self.block_setup + piece_rounds * self.piece_setup;
        Ok(reference::start(target)?
            .term("worker setup", workers * 32)
            .term("block setup", workers * setup)
            .term("add", workers * depth * (3 * block_rounds + 2 * piece_rounds))
            .flops(outputs * (depth - 1)))
    }

    fn check(&self, vertex: &Vertex) -> Result<()> {
        let ((outputs, depth), partials) = (self.shape(vertex)?, vertex.field(self.partials)?);
        if partials.rank() == 2 {
            require_size(partials, depth, "`numPartials`")?;
            return require_row_sizes(partials, outputs, "the size of `out`");
        }
        vertex.field(self.out)?.require(
            outputs % self.block == 0,
            format_args!("with `singleInput` it must be whole blocks of {} elements", self.block),
        )?;
        require_size(partials, outputs * depth, "`numPartials` for each element of `out`")
    }
}

fn model(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let output: ElementType = arguments.parse("OutType")?;
    let input: ElementType = arguments.parse("PartialsType")?;
    let is_single = arguments.parse("singleInput")?;
    let is_constrained = arguments.parse("partialsMemConstraints")?;

    let mut fields = vec![
        match (is_single, is_constrained) {
            (false, _) => {
                format!("Vector<Input<Vector<{input}, ONE_PTR, 8>>, ONE_PTR, 4> partials")
            }
            (true, false) => format!("Input<Vector<{input}, ONE_PTR, 8>> partials"),
            (true, true) => format!("Input<Vector<{input}, ONE_PTR, 16, true>> partials"),
        },
        format!("Output<Vector<{output}, ONE_PTR, 8>> out"),
        "unsigned short numPartials".to_owned(),
        "unsigned short numElems".to_owned(),
    ];
    fields.extend(is_single.then(|| format!("Input<Vector<{input}, ONE_PTR, 8>> initialPartial")));
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Multi, fields)?;

    let [partials, out, depth] = codelet.field_ids(["partials", "out", "numPartials"])?;
    let (block_setup, piece_setup) = if input == ElementType::Float { (6, 13) } else { (8, 11) };
    let block_setup = block_setup + u64::from(output == ElementType::Float);
    let block = accumulator_block(input);
    let sums = PartialSums { partials, out, depth, block, block_setup, piece_setup };
    let codelet = agreement::with_length(codelet, "numElems", "out")?
        .with_check(move |vertex| sums.check(vertex));

    if is_single {
        let add = if is_constrained { 1 } else { 2 };
        let estimator =
            move |vertex: &Vertex, target: &Target| sums.single_input(add, vertex, target);
        let codelet = codelet.with_same_size(["out", "initialPartial"])?;
        reference::model(codelet, estimator, single_input_space(block))
    } else {
        let estimator =
            move |vertex: &Vertex, target: &Target| sums.separate_inputs(vertex, target);
        reference::model(codelet, estimator, separate_inputs_space())
    }
}

/// `partials` counts the initial one too, so that it means the same in both spaces.
fn single_input_space(block: u64) -> Space {
    let parameters = [
        Parameter::new("blocks", 0..=MOST / block).with_examples([1, 7, 250]),
        Parameter::new("partials", 2..=MOST).with_examples([2, 3, 16]),
    ];
    Space::new(parameters, move |point, draft| {
        let (n, further) = (point.get("blocks") * block, point.get("partials") - 1);
        draft
            .size("partials", n * further)
            .size("out", n)
            .value("numPartials", further)
            .value("numElems", n)
            .size("initialPartial", n)
    })
}

fn separate_inputs_space() -> Space {
    let partials = Parameter::new("partials", 1..=MOST).with_examples([2, 3, 16]);
    Space::new([reference::length(MOST), partials], |point, draft| {
        let (n, depth) = (point.get("n"), point.get("partials"));
        draft
            .equal_rows("partials", depth, n)
            .size("out", n)
            .value("numPartials", depth)
            .value("numElems", n)
    })
}
