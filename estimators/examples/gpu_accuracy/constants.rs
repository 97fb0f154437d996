//! Writes the constants that the presets ship with.

use std::collections::BTreeMap;

use vertexcost::Target;

use crate::Result;
use crate::pooled::{Constants, Pooled, family};
use crate::sets::Case;

pub(crate) fn source(cases: &[Case]) -> Result<String> {
    let fit = Pooled::fit(cases.iter())?;
    let (mut families, mut measured) = (BTreeMap::new(), BTreeMap::new());
    for preset in Target::preset_names().map(Target::preset) {
        let preset = preset?;
        if preset.gpu().is_err() {
            continue;
        }
        let stranger = preset.clone().with_name("");
        families.insert(family(&preset).to_owned(), fit.constants(&stranger)?);
        if cases.iter().any(|case| case.gpu() == preset.name()) {
            let constants = fit.constants(&preset)?;
            eprintln!("{}: a call of PyTorch takes {:.1} us", preset.name(), constants.call_us());
            measured.insert(preset.name().to_owned(), constants);
        }
    }
    Ok(format!(
        "//! Values of the parameters in `gpu_parameters.rs`, as `gpu_accuracy constants` prints them.\n\
         //! `docs/accuracy.md` gives the method and credits the measurements.\n\n\
         pub(super) type Constants = [f64; {}];\n\n{}\n{}",
        families.values().next().map_or(0, |constants| constants.parameters().len()),
        table("FAMILIES", &families),
        table("MEASURED", &measured)
    ))
}

fn table(name: &str, rows: &BTreeMap<String, Constants>) -> String {
    let lines = rows.iter().map(|(key, constants)| {
        let rounded =
            |value: &f64| format!("{:?}", format!("{value:.2e}").parse().unwrap_or(*value));
        let values: Vec<_> = constants.parameters().iter().map(rounded).collect();
        format!("    ({key:?}, [{}]),\n", values.join(", "))
    });
    format!(
        "#[rustfmt::skip]\n#[allow(clippy::approx_constant)]\n\
         pub(super) static {name}: [(&str, Constants); {}] = [\n{}];\n",
        rows.len(),
        lines.collect::<String>()
    )
}
