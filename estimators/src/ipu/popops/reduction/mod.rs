//! `ContinuousReduce` and `Reduce`, and their scaled forms, which cost the same.

mod continuous;
mod operation;
mod regions;

use vertexcost::{CostModel, Family, Fields, Result, TemplateArguments};

use continuous::{ContinuousReduce, SingleInput};
use operation::Reduction;
use regions::Regions;

pub(super) fn families() -> Vec<Family> {
    let reduce = Family::new(Regions::NAME, Regions::TEMPLATE_PARAMETERS.iter().copied(), reduce);
    let scaled = || Reduction::instances().filter(|[_, partials, ..]| *partials != "unsigned int");
    vec![
        ContinuousReduce::family()
            .with_description("Reduction (sum, product, maximum and so on) of adjacent values")
            .with_lazy_instances(Reduction::instances),
        ContinuousReduce::family_named("popops::ScaledContinuousReduce")
            .with_description("Reduction of adjacent values, times a scale, as for a mean")
            .with_lazy_instances(scaled),
        reduce
            .with_description("Reduction (sum, product, maximum and so on) of rows of partials")
            .with_refusal(
                "PopLibs' result for a strided reduction is undefined, and for a single input it \
                 fails on integers, `bool` and `ReduceLogAdd`",
            )
            .with_lazy_instances(|| specialised(Reduction::instances(), true)),
        Regions::family_named("popops::ScaledReduce")
            .with_description("Reduction of rows of partials, times a scale, as for a mean")
            .with_refusal("PopLibs' result for a strided reduction is undefined")
            .with_lazy_instances(move || specialised(scaled(), false)),
    ]
}

/// Each reduction with each specialisation that is covered.
fn specialised(
    reductions: impl Iterator<Item = [&'static str; 4]>,
    with_single_input: bool,
) -> Vec<[&'static str; 5]> {
    let mut all = Vec::new();
    for [op, partials, output, is_update] in reductions {
        let mut add = |specialisation| all.push([op, partials, output, is_update, specialisation]);
        add("popops::ReductionSpecialisation::DEFAULT");
        add("popops::ReductionSpecialisation::SCALAR_OUTPUT_REGIONS");
        if with_single_input && matches!(partials, "float" | "half") && op != operation::LOG_ADD {
            add("popops::ReductionSpecialisation::SCALAR_OUTPUT_SINGLE_INPUT");
        }
    }
    all
}

fn reduce(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    match arguments.get("specialisation")? {
        "SCALAR_OUTPUT_SINGLE_INPUT" => SingleInput::instantiate(arguments),
        _ => Regions::instantiate(arguments),
    }
}
