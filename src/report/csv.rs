//! Any result as CSV: one of the lists in its JSON, with a column for each key.

use std::collections::HashMap;
use std::io;

use serde_json::{Map, Value};

use super::text::{distinct, joined, printable};
use crate::base::error::{Error, Result};

/// The heading row and the other rows of the lists named `list`, or else of the first list. A
/// result that has no list at its top is one row.
pub(crate) fn rows(result: &Value, list: Option<&str>) -> Result<Vec<Vec<Value>>> {
    let mut found = Vec::new();
    collect(result, None, &mut found);
    let mut top = result.as_object().into_iter().flatten();
    let first = top.find(|(_, value)| is_list_of_objects(value)).map(|(name, _)| name.as_str());
    let records: Vec<_> = match list.or(first) {
        Some(name) if found.iter().any(|item| item.list == name) => {
            let items = found.iter().filter(|item| item.list == name);
            items.map(|item| record(item.within, item.keys)).collect()
        }
        Some(name) => {
            return Err(Error::unknown("list", name, distinct(found.iter().map(|item| item.list))));
        }
        None => result.as_object().map(|keys| record(None, keys)).into_iter().collect(),
    };
    let columns = distinct(records.iter().flatten().map(|(name, _)| name.as_str()));
    let positions: HashMap<_, _> = columns.iter().copied().zip(0..).collect();
    let mut rows = vec![columns.iter().copied().map(Value::from).collect()];
    for record in &records {
        let mut row = vec![Value::Null; columns.len()];
        record.iter().for_each(|(name, value)| row[positions[name.as_str()]] = (*value).clone());
        rows.push(row);
    }
    Ok(rows)
}

/// One object of a list.
struct Item<'a> {
    list: &'a str,
    /// The name of the object that holds the list.
    within: Option<&'a Value>,
    keys: &'a Map<String, Value>,
}

fn collect<'a>(value: &'a Value, within: Option<&'a Value>, found: &mut Vec<Item<'a>>) {
    for (list, value) in value.as_object().into_iter().flatten() {
        collect(value, within, found);
        for item in value.as_array().into_iter().flatten() {
            found.extend(item.as_object().map(|keys| Item { list, within, keys }));
            collect(item, item.get("name"), found);
        }
    }
}

fn is_list_of_objects(value: &Value) -> bool {
    value.as_array().and_then(|items| items.first()).is_some_and(Value::is_object)
}

/// The cells of one object. Nested objects give dotted names, and nested lists of objects are
/// tables of their own.
fn record<'a>(within: Option<&'a Value>, keys: &'a Map<String, Value>) -> Vec<(String, &'a Value)> {
    let mut cells: Vec<_> = within.map(|name| ("within".to_owned(), name)).into_iter().collect();
    for (name, value) in keys.iter().filter(|(_, value)| !is_list_of_objects(value)) {
        match value.as_object() {
            Some(nested) => {
                cells.extend(
                    record(None, nested)
                        .into_iter()
                        .map(|(key, value)| (format!("{name}.{key}"), value)),
                );
            }
            None => cells.push((name.clone(), value)),
        }
    }
    cells
}

pub(crate) fn write_row(out: impl io::Write, cells: &[Value]) -> io::Result<()> {
    let mut line = csv::WriterBuilder::new().buffer_capacity(256).from_writer(Vec::new());
    line.write_record(cells.iter().map(cell))?;
    { out }.write_all(&line.into_inner().map_err(|failure| failure.into_error())?)
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        // A spreadsheet would run text that starts like a formula.
        Value::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{}", printable(text))
        }
        Value::String(text) => printable(text).into_owned(),
        Value::Array(items) if items.first().is_some_and(Value::is_number) => {
            format!("[{}]", joined(items, " "))
        }
        Value::Array(items) => joined(items.iter().map(cell), "; "),
        other => other.to_string(),
    }
}
