//! What the macros expand to. It is no part of the API.

pub use insta;

use crate::cost::Registry;
use crate::error::{Error, Result};
use crate::study::SweepTable;
use crate::study::sweep::Sweep;
use crate::target::Target;

/// The text of a sweep's snapshot.
#[track_caller]
pub fn sweep_text(sweep: &Sweep) -> String {
    or_panic(sweep.run().and_then(text))
}

/// The name and text of each family's snapshot.
#[track_caller]
pub fn family_texts<T: TryInto<Target, Error: Into<Error>>>(
    registry: &Registry,
    targets: impl IntoIterator<Item = T>,
) -> Vec<(String, String)> {
    let targets = targets.into_iter().map(|target| target.try_into().map_err(Into::into));
    let targets: Vec<Target> = or_panic(targets.collect());
    let mut taken = std::collections::BTreeSet::new();
    let texts = registry.families().map(|family| {
        let mut name = file_name(family.name());
        // Some file systems ignore letter case.
        while !taken.insert(name.to_lowercase()) {
            name.push('+');
        }
        Ok((name, text(SweepTable::of_family(registry, family, &targets)?)?))
    });
    let texts: Vec<_> = or_panic(texts.collect());
    assert!(!texts.is_empty(), "cannot take a snapshot of an empty registry");
    texts
}

/// A table of errors alone pins nothing down.
fn text(table: SweepTable) -> Result<String> {
    match table.rows().iter().map(|row| row.estimate().err()).collect::<Option<Vec<_>>>().as_deref()
    {
        Some([first, ..]) => Err((*first).clone()),
        _ => Ok(table.to_string()),
    }
}

fn file_name(family: &str) -> String {
    let words = family.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

#[track_caller]
fn or_panic<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("cannot take a snapshot: {error}"),
    }
}
