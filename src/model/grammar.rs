//! Reads Poplar's spelling of a field type. The grammar has a fixed depth, so nothing recurses.

use std::str::FromStr;

use super::field_type::{Direction, FieldType, Level, Shape};
use crate::base::error::{Error, ErrorKind, Result, excerpt, nearest};
use crate::base::spelling::{serde_as_text, unqualified};
use crate::target::{ElementType, ListLayout, VectorLayout};

const CONTAINERS: [&str; 5] = ["Vector", "VectorList", "Input", "Output", "InOut"];

impl FromStr for FieldType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Parser { text, rest: text }.field_type()
    }
}

serde_as_text!(FieldType);

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn field_type(mut self) -> Result<FieldType> {
        self.keyword("const");
        let partial = self.keyword("partial");
        self.keyword("const");
        let mut direction = self.edge();
        let (element, shape);
        if direction.is_some() {
            (element, shape) = self.inside_edge()?;
            self.expect('>')?;
        } else if self.open("Vector") {
            direction = self.edge();
            let inner;
            (element, inner) = match direction {
                Some(_) => self.scalar_or_vector()?,
                None => (self.element()?, None),
            };
            if direction.is_some() {
                self.expect('>')?;
            }
            let outer = self.vector_arguments()?;
            shape = match (direction, inner) {
                (None, _) => Shape::Vector(outer),
                (Some(_), None) => Shape::Edges(outer),
                (Some(_), Some(inner)) => Shape::Nested { outer, inner },
            };
        } else {
            (element, shape) = (self.element()?, Shape::Scalar);
        }
        if !self.rest.trim().is_empty() {
            return Err(self.error("expected the end of the type"));
        }
        if partial && direction.is_none() {
            return Err(self.error("only an Input, Output or InOut can be `partial`"));
        }
        Ok(FieldType { direction, element, shape, partial })
    }

    fn inside_edge(&mut self) -> Result<(ElementType, Shape)> {
        if self.open("VectorList") {
            return Ok((self.element()?, Shape::List(self.list_arguments()?)));
        }
        let (element, level) = self.scalar_or_vector()?;
        Ok((element, level.map_or(Shape::Scalar, Shape::Vector)))
    }

    fn scalar_or_vector(&mut self) -> Result<(ElementType, Option<Level<VectorLayout>>)> {
        let is_vector = self.open("Vector");
        let element = self.element()?;
        Ok((element, is_vector.then(|| self.vector_arguments()).transpose()?))
    }

    fn element(&mut self) -> Result<ElementType> {
        let word = self.word();
        if self.rest.starts_with('<') {
            let word = unqualified(word);
            return Err(if CONTAINERS.contains(&word) {
                self.error(&format!(
                    "`{word}` cannot stand here; 2D fields are written \
                     `Vector<Input<Vector<T>>>` or `Input<VectorList<T, COMPACT_DELTAN>>`"
                ))
            } else {
                self.error(&format!("unknown template `{}`", excerpt(word)))
                    .suggesting(nearest(word, CONTAINERS))
            });
        }
        if word.is_empty() {
            return Err(self.error("expected an element type"));
        }
        word.strip_prefix("const ").unwrap_or(word).parse()
    }

    fn vector_arguments(&mut self) -> Result<Level<VectorLayout>> {
        let layout = self.argument().map_or(Ok(VectorLayout::Span), str::parse)?;
        self.placement(layout)
    }

    fn list_arguments(&mut self) -> Result<Level<ListLayout>> {
        let layout = match self.argument() {
            Some(word) if word == "ONE_PTR" || word.starts_with("SCALED_PTR") => {
                return Err(self.error(&format!(
                    "list layout `{}` is reserved for Poplar's run time; use COMPACT_DELTAN",
                    excerpt(word)
                )));
            }
            Some(word) => word.parse()?,
            None => ListLayout::CompactDeltaN,
        };
        self.placement(layout)
    }

    /// Reads the alignment, the interleaving and the closing bracket.
    fn placement<Layout>(&mut self, layout: Layout) -> Result<Level<Layout>> {
        let alignment = self.argument().map(|word| self.alignment(word)).transpose()?;
        let interleaved = match self.argument() {
            Some("true") => true,
            Some("false") | None => false,
            Some(_) => return Err(self.error("interleaving must be `true` or `false`")),
        };
        self.expect('>')?;
        Ok(Level { layout, alignment, interleaved })
    }

    fn alignment(&self, word: &str) -> Result<u32> {
        match word.trim_end_matches(['u', 'U', 'l', 'L']).parse::<u32>() {
            Ok(bytes) if bytes.is_power_of_two() => Ok(bytes),
            _ if word.starts_with(|first: char| first.is_alphabetic() || first == '_') => Err(self.error(&format!(
                "the value of `{}` is not known here; write the alignment as a number, or read the \
                 class from its source",
                excerpt(word)
            ))),
            _ => Err(self.error("the alignment must be a power of two, in bytes")),
        }
    }

    fn edge(&mut self) -> Option<Direction> {
        Direction::ALL.iter().copied().find(|direction| self.open(direction.spelling()))
    }

    /// Takes `container<` if that comes next.
    fn open(&mut self, container: &str) -> bool {
        let before = self.rest;
        let found = unqualified(self.word()) == container && self.take('<');
        if !found {
            self.rest = before;
        }
        found
    }

    fn argument(&mut self) -> Option<&'a str> {
        self.take(',').then(|| unqualified(self.word()))
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let after = self.rest.trim_start().strip_prefix(keyword);
        let after = after.filter(|after| after.starts_with(char::is_whitespace));
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    /// Takes everything up to the next punctuation.
    fn word(&mut self) -> &'a str {
        let end = self.rest.find(['<', '>', ',']).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest;
        word.trim()
    }

    fn take(&mut self, mark: char) -> bool {
        let after = self.rest.trim_start().strip_prefix(mark);
        self.rest = after.unwrap_or(self.rest);
        after.is_some()
    }

    fn expect(&mut self, mark: char) -> Result<()> {
        if self.take(mark) { Ok(()) } else { Err(self.error(&format!("expected `{mark}`"))) }
    }

    fn error(&self, cause: &str) -> Error {
        let column = self.text[..self.text.len() - self.rest.len()].chars().count() + 1;
        let message = format!("in `{}`, at character {column}: {cause}", excerpt(self.text));
        Error::new(ErrorKind::Syntax, message)
    }
}
