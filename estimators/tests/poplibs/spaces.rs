//! Every codelet's parameters give vertices that can be estimated, without allocating.

use vertexcost::{CostModel, Parameter, Setting, Target, Vertex};

use crate::{REGISTRY, families, mk2, models};

fn first_example(model: &CostModel) -> Vertex {
    let parameters = model.space().parameters().iter();
    model.vertex(parameters.map(|of| (of.name(), of.examples()[0].clone()))).unwrap()
}

/// The least or the greatest setting.
fn end(parameter: &Parameter, is_greatest: bool) -> Setting {
    let pick = |range: std::ops::RangeInclusive<u64>| {
        *if is_greatest { range.end() } else { range.start() }
    };
    match parameter.row_range() {
        Some(rows) => Setting::equal_rows(pick(rows), pick(parameter.range())),
        None => pick(parameter.range()).into(),
    }
}

#[test]
fn every_corner_of_every_space_can_be_estimated() {
    let (mk2, mut seen) = (mk2(), Vec::new());
    for model in models() {
        let (name, parameters) = (model.codelet().name(), model.space().parameters());
        let space = (name.split_once('<').unwrap().0.to_owned(), parameters.to_vec());
        if seen.contains(&space) {
            continue;
        }
        seen.push(space);
        for corner in 0..1 << parameters.len() {
            let settings = parameters.iter().enumerate();
            let settings: Vec<_> =
                settings.map(|(bit, of)| (of.name(), end(of, corner >> bit & 1 == 1))).collect();
            let vertex = model.vertex(settings.clone());
            if let Err(error) = vertex.and_then(|vertex| model.estimate(&vertex, &mk2)) {
                panic!("{settings:?}: {error}");
            }
        }
    }
}

#[test]
fn no_estimate_allocates() {
    let mk2 = mk2();
    for model in models() {
        let vertex = first_example(&model);
        let counted = allocation_counter::measure(|| {
            assert!(model.estimate(&vertex, &mk2).unwrap().cycles() > 0);
        });
        assert_eq!(counted.count_total, 0, "{}", model.codelet().name());
    }
}

#[test]
fn every_family_doubts_its_figures_on_another_machine() {
    let mk21 = Target::preset("ipu-mk21").unwrap();
    for family in families() {
        let model = REGISTRY.get(&family.codelet_names().next().unwrap()).unwrap();
        let estimate = model.estimate(&first_example(&model), &mk21).unwrap();
        assert!(estimate.caveats().any(|caveat| caveat.contains("Mk2")), "{}", family.name());
    }
}

#[test]
fn the_base_of_every_slice_and_update_is_partial() {
    let fields = models().flat_map(|model| model.codelet().fields().to_vec());
    let bases: Vec<_> = fields.filter(|field| field.name() == "baseT").collect();
    assert!(!bases.is_empty() && bases.iter().all(|base| base.field_type().is_partial()));
}
