//! JSON too large to hold: walks the outer object and its lists, and parses an item at a time.
//!
//! The parser's own messages quote the text, so none is passed on.

use std::borrow::Cow;
use std::fmt;
use std::io::Read;

use serde::de::{self, DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::error::Category;

use super::{cut_short, malformed, unreadable};
use crate::base::error::{Error, ErrorKind, Result};

const CHUNK_BYTES: usize = 1 << 18;
const MOST_ITEM_BYTES: usize = 64 << 20;

pub(super) struct Json<'a, R> {
    input: R,
    name: &'a str,
    buffer: Vec<u8>,
    position: usize,
    line: u64,
}

/// A parsed value, and how many bytes it took.
pub(super) type Parsed<T> = serde_json::Result<(T, usize)>;

/// The value that `bytes` start with.
pub(super) fn first<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Parsed<T> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter();
    let value = values.next().unwrap_or_else(|| serde_json::from_slice(b""))?;
    Ok((value, values.byte_offset()))
}

impl<'a, R: Read> Json<'a, R> {
    pub(super) fn new(input: R, name: &'a str) -> Self {
        Self { input, name, buffer: Vec::new(), position: 0, line: 1 }
    }

    /// The line that has been reached, which in a list's callback is the item's first.
    pub(super) fn line(&self) -> u64 {
        self.line
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        error.in_file(self.name, Some(self.line))
    }

    /// Calls `read` at the value of each key of the object that is the whole text.
    pub(super) fn members(
        &mut self,
        mut read: impl FnMut(&mut Self, &str) -> Result<()>,
    ) -> Result<()> {
        self.between(b'{', b'}', |json| {
            let key: String = json.value()?;
            json.expect(b':')?;
            read(json, &key)
        })?;
        match self.peek()? {
            None => Ok(()),
            Some(_) => Err(self.blame(malformed("there is more after the JSON object"))),
        }
    }

    /// Calls `read` at each item of a list.
    pub(super) fn items(&mut self, read: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        self.between(b'[', b']', read)
    }

    pub(super) fn value<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.parse(|bytes| first(bytes))
    }

    pub(super) fn skip(&mut self) -> Result<()> {
        match self.peek()? {
            Some(b'[') => self.items(|json| json.value::<IgnoredAny>().map(drop)),
            _ => self.value::<IgnoredAny>().map(drop),
        }
    }

    /// Gives `parse` the text from the next value on, with more of it each time that it fails.
    pub(super) fn parse<T>(&mut self, mut parse: impl FnMut(&[u8]) -> Parsed<T>) -> Result<T> {
        // A number may go on in the next chunk, which no object, list or string can once closed.
        let is_closed = matches!(self.peek()?, Some(b'{' | b'[' | b'"'));
        loop {
            let rest = &mut self.buffer[self.position..];
            let (category, lines) = match parse(rest) {
                Ok((value, used)) if is_closed || used < rest.len() => {
                    self.advance(used);
                    return Ok(value);
                }
                Ok(_) => (Category::Eof, 0),
                Err(cause) if cause.is_syntax() && blank_non_numbers(rest) => continue,
                Err(cause) => (cause.classify(), cause.line().saturating_sub(1) as u64),
            };
            // Half of a number or a word is bad syntax, so only the last line may be unfinished.
            let is_on_last_line = || memchr::memchr_iter(b'\n', rest).count() as u64 <= lines;
            let error = match category {
                Category::Data => malformed("a value here is not of the kind that the tool writes"),
                Category::Syntax if !is_on_last_line() => malformed("this is not valid JSON"),
                _ if rest.len() > MOST_ITEM_BYTES => {
                    let message = format!("an item may have at most {} MiB", MOST_ITEM_BYTES >> 20);
                    Error::new(ErrorKind::TooLarge, message)
                }
                _ if self.fill()? => continue,
                Category::Syntax => malformed("this is not valid JSON, or is cut short"),
                _ => cut_short(),
            };
            return Err(error.in_file(self.name, Some(self.line + lines)));
        }
    }

    fn between(
        &mut self,
        open: u8,
        close: u8,
        mut read: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(open)?;
        while self.peek()? != Some(close) {
            read(self)?;
            if self.peek()? != Some(close) {
                self.expect(b',')?;
            }
        }
        self.expect(close)
    }

    fn expect(&mut self, mark: u8) -> Result<()> {
        match self.peek()? {
            Some(next) if next == mark => self.position += 1,
            Some(_) => return Err(self.blame(malformed(format!("expected `{}`", mark as char)))),
            None => return Err(self.blame(cut_short())),
        }
        Ok(())
    }

    /// Moves to the next byte that is not white space.
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            let rest = &self.buffer[self.position..];
            self.advance(rest.len() - rest.trim_ascii_start().len());
            if self.position < self.buffer.len() || !self.fill()? {
                return Ok(self.buffer.get(self.position).copied());
            }
        }
    }

    fn advance(&mut self, bytes: usize) {
        let passed = &self.buffer[self.position..][..bytes];
        self.line += memchr::memchr_iter(b'\n', passed).count() as u64;
        self.position += bytes;
    }

    /// At least doubles what is held, so that a long item is parsed only a few times.
    fn fill(&mut self) -> Result<bool> {
        self.buffer.drain(..self.position);
        self.position = 0;
        let wanted = self.buffer.len().max(CHUNK_BYTES);
        self.buffer.reserve(wanted);
        let read = self.input.by_ref().take(wanted as u64).read_to_end(&mut self.buffer);
        read.map(|bytes| bytes > 0).map_err(|cause| self.blame(unreadable(&cause)))
    }
}

/// C++ programs print figures that JSON has no words for. This makes each an empty list, which is
/// as long and no number either, and says whether it found one.
fn blank_non_numbers(text: &mut [u8]) -> bool {
    const WORDS: [&str; 7] = ["-Infinity", "Infinity", "NaN", "-nan", "nan", "-inf", "inf"];
    let (mut at, mut is_in_string, mut has_found) = (0, false, false);
    while let Some(&byte) = text.get(at) {
        if byte == b'"' || is_in_string {
            is_in_string ^= byte == b'"';
            at += usize::from(byte == b'\\');
        } else if let Some(word) = WORDS.iter().find(|it| text[at..].starts_with(it.as_bytes())) {
            text[at..at + word.len()].fill(b' ');
            text[at..at + 2].copy_from_slice(b"[]");
            has_found = true;
        }
        at += 1;
    }
    has_found
}

/// A string that need not be UTF-8, as the paths in the names of Python frames are not.
#[derive(Default)]
pub(super) struct Bytes<'a>(pub(super) Cow<'a, [u8]>);

impl<'de: 'a, 'a> Deserialize<'de> for Bytes<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl<'de> de::Visitor<'de> for Visitor {
            type Value = Bytes<'de>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
                Ok(Bytes(bytes.into()))
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
                Ok(Bytes(bytes.to_vec().into()))
            }
        }

        deserializer.deserialize_bytes(Visitor)
    }
}
