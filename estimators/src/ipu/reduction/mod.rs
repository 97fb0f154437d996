//! The reductions: `ContinuousReduce` and `Reduce` of `popops`, and `ReduceAdd` of `poplin`.

mod continuous;
mod operation;
mod partial_sums;
mod regions;

use vertexcost::{CostModel, Family, Result, TemplateArguments};

use operation::Reduction;

const SINGLE_INPUT: &str = "SCALAR_OUTPUT_SINGLE_INPUT";
const SCALAR_OUTPUTS: &str = "SCALAR_OUTPUT_REGIONS";

pub(super) fn families() -> [Family; 3] {
    let parameters = ["ReduceOp", "PartialsType", "OutType", "isUpdate"];
    let specialised = Reduction::instances().flat_map(|arguments| {
        // PopLibs' own estimator fails an assertion on the other single inputs.
        let [op, partials, ..] = arguments;
        let has_single_input = matches!(partials, "float" | "half") && op != operation::LOG_ADD;
        let specialisations = [
            "popops::ReductionSpecialisation::DEFAULT",
            "popops::ReductionSpecialisation::SCALAR_OUTPUT_REGIONS",
            "popops::ReductionSpecialisation::SCALAR_OUTPUT_SINGLE_INPUT",
        ];
        let covered = specialisations.into_iter().take(if has_single_input { 3 } else { 2 });
        covered.map(move |specialisation| arguments.into_iter().chain([specialisation]))
    });
    [
        Family::new("popops::ContinuousReduce", parameters, continuous::many_outputs)
            .with_instances(Reduction::instances()),
        Family::new("popops::Reduce", parameters.into_iter().chain(["specialisation"]), reduce)
            .with_instances(specialised),
        partial_sums::family(),
    ]
}

fn reduce(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    match arguments.get("specialisation")? {
        SINGLE_INPUT => continuous::one_output(arguments),
        specialisation => regions::model(arguments, specialisation == SCALAR_OUTPUTS),
    }
}
