//! The objects in a result's outermost lists, one at a time, without the whole result as a tree.

use std::io;

use serde::Serialize;
use serde_json::Value;

/// Calls `visit` with the list's name, whether it is at the top of the result, and the object.
pub(super) fn for_each(
    result: &impl Serialize,
    visit: impl FnMut(&str, bool, &Value) -> io::Result<()>,
) -> io::Result<()> {
    let (key, item) = Default::default();
    let mut splitter = Splitter { visit, key, item, depth: 0, list: None, text: Text::Outside };
    Ok(serde_json::to_writer(&mut splitter, result)?)
}

/// Takes compact JSON, and cuts the objects out of it.
struct Splitter<F> {
    visit: F,
    /// The last string outside any list, which within one is its name.
    key: Vec<u8>,
    item: Vec<u8>,
    /// The brackets and braces that are open.
    depth: usize,
    /// The depth within the outermost list that is open.
    list: Option<usize>,
    text: Text,
}

#[derive(Clone, Copy)]
enum Text {
    Outside,
    Inside,
    AfterBackslash,
}

impl<F: FnMut(&str, bool, &Value) -> io::Result<()>> Splitter<F> {
    fn take(&mut self, byte: u8) -> io::Result<()> {
        if !self.item.is_empty() {
            self.item.push(byte);
        }
        match (self.text, byte) {
            (Text::Inside, b'"') => self.text = Text::Outside,
            (Text::Inside, b'\\') => self.text = Text::AfterBackslash,
            (Text::Inside | Text::AfterBackslash, _) => {
                self.text = Text::Inside;
                self.key.extend(self.list.is_none().then_some(byte));
            }
            (Text::Outside, b'"') => {
                self.text = Text::Inside;
                if self.list.is_none() {
                    self.key.clear();
                }
            }
            (Text::Outside, b'{') => {
                self.item.extend((self.list == Some(self.depth)).then_some(byte));
                self.depth += 1;
            }
            (Text::Outside, b'[') => {
                self.depth += 1;
                self.list.get_or_insert(self.depth);
            }
            (Text::Outside, b']') => {
                self.list.take_if(|depth| *depth == self.depth);
                self.depth -= 1;
            }
            (Text::Outside, b'}') => {
                self.depth -= 1;
                if self.list == Some(self.depth) {
                    let item = serde_json::from_slice(&self.item)?;
                    self.item.clear();
                    (self.visit)(&String::from_utf8_lossy(&self.key), self.depth == 2, &item)?;
                }
            }
            (Text::Outside, _) => {}
        }
        Ok(())
    }
}

impl<F: FnMut(&str, bool, &Value) -> io::Result<()>> io::Write for Splitter<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        bytes.iter().try_for_each(|&byte| self.take(byte)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
