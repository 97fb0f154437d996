//! `ContinuousReduce` and `Reduce`.

mod continuous;
mod operation;
mod regions;

use vertexcost::{CostModel, Family, Fields, Result, TemplateArguments};

use continuous::{ContinuousReduce, SingleInput};
use operation::Reduction;
use regions::Regions;

pub(super) fn families() -> Vec<Family> {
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
    let reduce = Family::new(Regions::NAME, Regions::TEMPLATE_PARAMETERS.iter().copied(), reduce);
    vec![
        ContinuousReduce::family().with_instances(Reduction::instances()),
        reduce.with_instances(specialised),
    ]
}

fn reduce(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    match arguments.get("specialisation")? {
        "SCALAR_OUTPUT_SINGLE_INPUT" => SingleInput::instantiate(arguments),
        _ => Regions::instantiate(arguments),
    }
}
