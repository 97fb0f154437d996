//! Turns the parsers' errors into ours, with a place and a suggestion.

use serde::Deserialize;

use crate::base::error::{Error, ErrorKind, Segment, excerpt};

/// Parses JSON. `first_line` is the number of the text's first line in `file`.
pub(super) fn json<'a, T: Deserialize<'a>>(
    text: &'a str,
    file: &str,
    first_line: u64,
) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|cause| {
        // Tracking the path is slow, so only a second pass over a bad text does it.
        let tracked =
            serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
        let path = tracked.err().map(|error| segments(error.path())).unwrap_or_default();
        let message = cause.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
        let line = text.lines().nth(cause.line().saturating_sub(1)).unwrap_or_default();
        let is_comment = line.as_bytes().get(cause.column().saturating_sub(1)) == Some(&b'/');
        let error = match cause.is_data() {
            false if is_comment => from_serde("invalid JSON: it has no comments; remove this one"),
            true => from_serde(message),
            false => from_serde(&format!("invalid JSON at column {}: {message}", cause.column())),
        };
        error
            .with_path(path)
            .in_file(file, Some(first_line + (cause.line() as u64).saturating_sub(1)))
    })
}

pub(super) fn toml<'a, T: Deserialize<'a>>(text: &'a str, file: &str) -> Result<T, Error> {
    let located = |cause: &toml::de::Error, path| {
        from_serde(cause.message().trim()).with_path(path).in_file(file, toml_line(text, cause))
    };
    let parsed = toml::Deserializer::parse(text).map_err(|cause| located(&cause, Vec::new()))?;
    serde_path_to_error::deserialize(parsed)
        .map_err(|cause| located(cause.inner(), segments(cause.path())))
}

pub(super) fn toml_line(text: &str, error: &toml::de::Error) -> Option<u64> {
    let before = text.as_bytes().get(..error.span()?.start)?;
    Some(before.iter().filter(|&&byte| byte == b'\n').count() as u64 + 1)
}

fn segments(path: &serde_path_to_error::Path) -> Vec<Segment> {
    let segment = |segment: &serde_path_to_error::Segment| match segment {
        serde_path_to_error::Segment::Seq { index } => Some(Segment::Index(*index)),
        serde_path_to_error::Segment::Map { key } => Some(Segment::Key(key.clone())),
        _ => None,
    };
    path.iter().filter_map(segment).collect()
}

/// Serde passes errors as text only, so an unknown key and the valid ones are read back from it.
fn from_serde(message: &str) -> Error {
    if let Some(rest) = message.strip_prefix("unknown field `")
        && let Some((key, expected)) = rest.rsplit_once("`, expected ")
    {
        return Error::unknown("key", key, expected.split('`').skip(1).step_by(2));
    }
    if let Some((cause, name)) = message.rsplit_once("; did you mean `") {
        return Error::new(ErrorKind::UnknownName, cause).suggesting(name.strip_suffix("`?"));
    }
    let message = match message.rsplit_once(", expected ") {
        Some((found, "u64" | "u32" | "usize")) => {
            format!("{}, expected a whole number that is not negative", excerpt(found))
        }
        Some((found, "f64")) => format!("{}, expected a number", excerpt(found)),
        Some((found, expected)) => format!("{}, expected {expected}", excerpt(found)),
        None => message
            .replace("missing field", "missing key")
            .replace("duplicate field", "repeated key"),
    };
    Error::new(ErrorKind::Syntax, message)
}
