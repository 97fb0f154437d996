//! `Fill` and `Fill2d`.

use vertexcost::{
    Codelet, CostModel, Count, ElementType, Family, Kind, Result, Space, Target, TemplateArguments,
    Vertex,
};

use super::reference::{self, MOST_ELEMENTS, TYPES_OF_64_BITS, TYPES_TO_32_BITS};

pub(super) fn families() -> [Family; 2] {
    let types = || TYPES_TO_32_BITS.into_iter().chain(TYPES_OF_64_BITS).map(|name| [name]);
    [
        Family::new("popops::Fill", ["InType"], one_run).with_instances(types()),
        Family::new("popops::Fill2d", ["FPType"], by_rows).with_instances(types()),
    ]
}

/// The cycles of a `Fill` besides its loop, and those of the loop's stores.
#[inline(always)]
fn fill(element_bytes: u64, elements: Count) -> (Count, Count) {
    let (setup, stores) = match element_bytes {
        1 if elements < 64 => (28, elements / 4),
        1 => (39, elements / 8),
        2 if elements == 1 => (15, Count::ZERO),
        2 if elements == 2 => (21, Count::ZERO),
        2 => (26, elements / 4),
        4 => (23, elements.div_ceil(2)),
        _ => (5, elements),
    };
    (Count::new(setup), stores)
}

fn one_run(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let element: ElementType = arguments.parse("InType")?;
    let fields = [format!("{element} in"), format!("Output<Vector<{element}>> out")];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Worker, fields)?;
    let ([out], bytes) = (codelet.field_ids(["out"])?, element.bytes());
    let estimator = move |vertex: &Vertex, target: &Target| {
        let (setup, stores) = fill(bytes, vertex.field(out)?.size());
        Ok(reference::start(target)?.term("setup", setup).term("store", stores))
    };
    let space = Space::new([reference::length(MOST_ELEMENTS)], |point, draft| {
        draft.runtime("in").size("out", point.get("n"))
    });
    reference::model(codelet, estimator, space)
}

fn by_rows(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let element: ElementType = arguments.parse("FPType")?;
    let fields = [format!("{element} in"), format!("Vector<Output<Vector<{element}>>> out")];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Worker, fields)?;
    let ([out], bytes) = (codelet.field_ids(["out"])?, element.bytes());
    // Part of a `Fill`'s setup is done once for all rows.
    let (setup, saved): (u64, u64) = if matches!(bytes, 2 | 8) { (5, 2) } else { (6, 3) };
    let estimator = move |vertex: &Vertex, target: &Target| {
        let out = vertex.field(out)?;
        Ok(reference::start(target)?
            .term("setup", setup)
            .term("row setup", out.sum_rows(|elements| fill(bytes, elements).0 - saved)?)
            .term("store", out.sum_rows(|elements| fill(bytes, elements).1)?))
    };
    let space = Space::new([reference::rows(MOST_ELEMENTS)], |point, draft| {
        draft.runtime("in").row_sizes("out", point.rows("rows"))
    });
    reference::model(codelet, estimator, space)
}
