//! A position in assembler text.

use crate::base::error::{Error, ErrorKind, Result, excerpt};

pub(super) const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// What is left of the text. Copying it marks a place.
#[derive(Clone, Copy)]
pub(super) struct Scanner<'a> {
    pub(super) rest: &'a str,
}

impl<'a> Scanner<'a> {
    /// Skips spaces and block comments, which may hold line ends. One left open runs to the end.
    pub(super) fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t']);
            let Some(comment) = self.rest.strip_prefix("/*") else { return };
            self.rest = comment.split_once("*/").map_or("", |(_, after)| after);
        }
    }

    /// Takes `token` if it comes next.
    pub(super) fn take(&mut self, token: &str) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(token).map(|after| self.rest = after).is_some()
    }

    pub(super) fn expect(&mut self, token: &str) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// Takes a name, a directive or a number; it is empty if none comes next.
    pub(super) fn word(&mut self) -> &'a str {
        self.skip_blanks();
        let is_part = |letter: char| letter.is_ascii_alphanumeric() || "_.$".contains(letter);
        let length = self.rest.find(|letter| !is_part(letter)).unwrap_or(self.rest.len());
        let word;
        (word, self.rest) = self.rest.split_at(length);
        word
    }

    /// Whether at most a comment is left on the line.
    pub(super) fn is_at_line_end(&mut self) -> bool {
        self.skip_blanks();
        self.rest.is_empty()
            || self.rest.starts_with(['\n', '\r', ';'])
            || self.rest.starts_with("//")
    }

    /// Moves to the next line, whatever is left of this one.
    pub(super) fn next_line(&mut self) {
        self.rest = self.rest.split_once(LINE_ENDS).map_or("", |(_, after)| after);
    }

    /// Moves past a statement that is not ours to read, and any block comment that starts in it.
    pub(super) fn skip_statement(&mut self) {
        let mut is_quoted = false;
        while if is_quoted { !self.rest.starts_with(LINE_ENDS) } else { !self.is_at_line_end() } {
            let mut letters = self.rest.chars();
            match letters.next() {
                None => break,
                Some('"') => is_quoted = !is_quoted,
                Some('\\') if is_quoted => drop(letters.next()),
                Some(_) => {}
            }
            self.rest = letters.as_str();
        }
        self.next_line();
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        let message = match self.rest.split(LINE_ENDS).next().map(str::trim) {
            Some("") | None => format!("expected {what} before the end of the line"),
            Some(found) => format!("expected {what}, not `{}`", excerpt(found)),
        };
        Error::new(ErrorKind::Syntax, message)
    }

    /// The line of `text` that this place is on, counted from 1.
    pub(super) fn line_in(&self, text: &str) -> u64 {
        let before = &text[..text.len() - self.rest.len()];
        (1 + before.matches(LINE_ENDS).count() - before.matches("\r\n").count()) as u64
    }
}
