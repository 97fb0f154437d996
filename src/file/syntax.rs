//! Parses JSON and TOML, and gives their errors a place.

use serde::Deserialize;

use super::diagnosis::{Diagnosis, diagnose};
use crate::base::error::{Error, ErrorKind};

/// Parses JSON. `first_line` is the number of the text's first line in `file`.
pub(super) fn json<'a, T: Deserialize<'a>>(
    text: &'a str,
    file: &str,
    first_line: u64,
) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|cause| {
        // Watching the parser is slow, so only a second pass over a bad text does it.
        let Diagnosis { path, fault } =
            diagnose::<T>(&mut serde_json::Deserializer::from_str(text));
        let line = first_line + (cause.line() as u64).saturating_sub(1);
        let fault = fault.unwrap_or_else(|| invalid_json(text, &cause));
        fault.with_path(path).in_file(file, Some(line))
    })
}

fn invalid_json(text: &str, cause: &serde_json::Error) -> Error {
    let (line, column) = (cause.line(), cause.column());
    let at_fault = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
    if at_fault.as_bytes().get(column.saturating_sub(1)) == Some(&b'/') {
        return Error::new(ErrorKind::Syntax, "invalid JSON: it has no comments; remove this one");
    }
    // The parser counts lines from the start of `text`, not of the file.
    let reason = cause.to_string().replace(&format!(" at line {line} column {column}"), "");
    Error::new(ErrorKind::Syntax, format!("invalid JSON at column {column}: {reason}"))
}

pub(super) fn toml<'a, T: Deserialize<'a>>(text: &'a str, file: &str) -> Result<T, Error> {
    toml::from_str(text).map_err(|cause| {
        let Diagnosis { path, fault } =
            toml::Deserializer::parse(text).map(diagnose::<T>).unwrap_or_default();
        let fault = fault.unwrap_or_else(|| Error::new(ErrorKind::Syntax, cause.message().trim()));
        fault.with_path(path).in_file(file, toml_line(text, &cause))
    })
}

pub(super) fn toml_line(text: &str, error: &toml::de::Error) -> Option<u64> {
    let before = text.as_bytes().get(..error.span()?.start)?;
    Some(before.iter().filter(|&&byte| byte == b'\n').count() as u64 + 1)
}
