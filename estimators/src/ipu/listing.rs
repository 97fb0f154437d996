//! Names a family, says what it does and lists its instances, in one line.

use vertexcost::{CostModel, Family, Fields, Result, TemplateArguments};

/// The types of most floating-point families.
pub(super) const FLOATS: &str = "float|half";

/// The family that `T` declares. `name` may end in `<A,B>`, to give other template parameters
/// than those of `T`. [`instances`] reads the pattern.
pub(super) fn family<T: Fields>(name: &str, pattern: &'static str, description: &str) -> Family {
    listed(name, T::TEMPLATE_PARAMETERS, T::instantiate, pattern).with_description(description)
}

fn listed(
    name: &str,
    parameters: &[&str],
    make: fn(&TemplateArguments<'_>) -> Result<CostModel>,
    pattern: &'static str,
) -> Family {
    let parameters = own_parameters(name).unwrap_or_else(|| parameters.to_vec());
    Family::new(name, parameters, make).with_lazy_instances(|| instances(pattern))
}

/// The template parameters that a name such as `Cast<From,To>` ends in.
pub(super) fn own_parameters(name: &str) -> Option<Vec<&str>> {
    Some(name.strip_suffix('>')?.split_once('<')?.1.split(',').collect())
}

/// The sets of arguments in a pattern such as `half, float|half; float, float`. Semicolons part
/// products, and bars an argument's alternatives, which all have the namespace of the first.
pub(super) fn instances(pattern: &str) -> Vec<Vec<String>> {
    let mut all = Vec::new();
    for product in pattern.split(';') {
        let mut sets = vec![Vec::new()];
        for argument in product.split(',').map(str::trim).filter(|it| !it.is_empty()) {
            let (namespace, names) = argument.split_at(argument.rfind(':').map_or(0, |at| at + 1));
            for set in std::mem::take(&mut sets) {
                for name in names.split('|') {
                    sets.push([&set[..], &[format!("{namespace}{name}")]].concat());
                }
            }
        }
        all.append(&mut sets);
    }
    all
}
