//! Whether a codelet that was declared in Rust still agrees with its C++.

use crate::model::{Codelet, FieldDeclaration};

/// The first difference, in words.
pub(super) fn difference(rust: &Codelet, source: &Codelet) -> Option<String> {
    if rust.kind() != source.kind() {
        return Some(format!(
            "it is a `{}` in the source, but a `{}` here",
            source.kind(),
            rust.kind()
        ));
    }
    let has = |codelet: &Codelet, field: &FieldDeclaration| codelet.index(field.name()).is_ok();
    if let Some(added) = source.fields().iter().find(|field| !has(rust, field)) {
        return Some(format!("the source has `{added}`, which is not declared here"));
    }
    if let Some(gone) = rust.fields().iter().find(|field| !has(source, field)) {
        return Some(format!("`{gone}` is declared here, but is not in the source"));
    }
    let differs = |(ours, theirs): &(&FieldDeclaration, &FieldDeclaration)| {
        ours.name() != theirs.name() || ours.field_type().plain() != theirs.field_type().plain()
    };
    let (ours, theirs) = rust.fields().iter().zip(source.fields()).find(differs)?;
    Some(format!("the source has `{theirs}` where `{ours}` is declared here"))
}
