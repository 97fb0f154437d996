//! Any result as CSV: one of the lists in its JSON, with a column for each key.

use std::collections::HashMap;
use std::io;

use serde::Serialize;
use serde_json::{Map, Value};

use super::outer_items;
use super::text::{joined, printable};
use crate::base::error::{Error, Result};

/// The lists of one name in a result. It is gone through twice, for the columns and then for the
/// rows, so that no more than one row is ever held.
pub(crate) struct Sheet<'a, T> {
    result: &'a T,
    /// Without it, the result itself is the one row.
    list: Option<String>,
    columns: Map<String, Value>,
}

impl<'a, T: Serialize> Sheet<'a, T> {
    /// Takes the lists named `list`, or else the first list at the top of the result.
    pub(crate) fn new(result: &'a T, list: Option<&str>) -> Result<Self> {
        let (mut list, mut columns, mut lists) = (list.map(str::to_owned), Map::new(), Map::new());
        let mut add = |cells: Vec<(String, &Value)>| {
            columns.extend(cells.into_iter().map(|(name, _)| (name, Value::Null)));
        };
        let surveyed = for_each_item(result, |item| {
            if item.is_at_top && list.is_none() {
                list = Some(item.list.to_owned());
            }
            if list.as_deref() == Some(item.list) {
                add(record(item.within, item.keys));
            }
            lists.insert(item.list.to_owned(), Value::Null);
            Ok(())
        });
        surveyed.map_err(|cause| Error::invalid(cause.to_string()))?;
        match &list {
            Some(name) if !lists.contains_key(name) => {
                Err(Error::unknown("list", name, lists.keys().map(String::as_str)))
            }
            _ => Ok(Self { result, list, columns }),
        }
    }

    pub(crate) fn write(&self, mut out: impl io::Write) -> io::Result<()> {
        let Some(list) = &self.list else {
            let result = serde_json::to_value(self.result)?;
            let cells = result.as_object().into_iter().flat_map(|keys| record(None, keys));
            let (names, cells): (Vec<_>, Vec<_>) =
                cells.map(|(name, cell)| (Value::from(name), cell.clone())).unzip();
            return write_row(&mut out, &names).and_then(|()| write_row(out, &cells));
        };
        write_row(&mut out, &Vec::from_iter(self.columns.keys().map(|name| name.as_str().into())))?;
        for_each_item(self.result, |item| {
            if item.list != list {
                return Ok(());
            }
            let cells: HashMap<_, _> = record(item.within, item.keys).into_iter().collect();
            let cell = |name| cells.get(name).map_or(Value::Null, |&cell| cell.clone());
            write_row(&mut out, &Vec::from_iter(self.columns.keys().map(cell)))
        })
    }
}

fn for_each_item(
    result: &impl Serialize,
    mut visit: impl FnMut(Item<'_>) -> io::Result<()>,
) -> io::Result<()> {
    outer_items::for_each(result, |list, is_at_top, value| {
        let own = value.as_object().map(|keys| Item { list, is_at_top, within: None, keys });
        let mut found = Vec::from_iter(own);
        collect(value, value.get("name"), &mut found);
        found.into_iter().try_for_each(&mut visit)
    })
}

/// One object of a list.
struct Item<'a> {
    list: &'a str,
    /// Whether the result itself holds the list.
    is_at_top: bool,
    /// The name of the object that holds the list.
    within: Option<&'a Value>,
    keys: &'a Map<String, Value>,
}

fn collect<'a>(value: &'a Value, within: Option<&'a Value>, found: &mut Vec<Item<'a>>) {
    for (list, value) in value.as_object().into_iter().flatten() {
        collect(value, within, found);
        for item in value.as_array().into_iter().flatten() {
            found.extend(item.as_object().map(|keys| Item {
                list,
                is_at_top: false,
                within,
                keys,
            }));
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
