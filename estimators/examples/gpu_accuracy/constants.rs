//! Writes the constants that the presets ship with.

use std::collections::BTreeMap;

use vertexcost::Target;

use crate::Result;
use crate::pooled::{Constants, PRIORS, Pooled, family};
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
    let names = PRIORS.iter().map(|prior| prior.0).filter(|&name| name != "call_us");
    let header = names.collect::<Vec<_>>().join(",");
    Ok(format!("scope,name,{header}\n{}{}", rows("family", &families), rows("preset", &measured)))
}

fn rows(scope: &str, rows: &BTreeMap<String, Constants>) -> String {
    let lines = rows.iter().map(|(name, constants)| {
        let rounded =
            |value: &f64| format!("{:?}", format!("{value:.2e}").parse().unwrap_or(*value));
        let values: Vec<_> = constants.parameters().iter().map(rounded).collect();
        format!("{scope},{name},{}\n", values.join(","))
    });
    lines.collect()
}
