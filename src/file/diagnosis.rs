//! Reads a faulty text once more to learn what is wrong with it, and where.
//!
//! A parser's error is only text. Here the types that are being read get an error type of ours
//! instead, so a fault arrives as data: an unknown key comes with the keys that are known.

use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, DeserializeSeed, Expected, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

use crate::base::error::{Error, ErrorKind, Segment, excerpt};
use crate::base::spelling::take_refusal;

/// How far a text could be read.
#[derive(Default)]
pub(super) struct Diagnosis {
    pub(super) path: Vec<Segment>,
    /// `None` if the parser itself refused the text.
    pub(super) fault: Option<Error>,
}

pub(super) fn diagnose<'de, T: Deserialize<'de>>(parser: impl Deserializer<'de>) -> Diagnosis {
    let found = RefCell::default();
    let _ = Watched::new(PhantomData::<T>, &found).deserialize(parser);
    found.into_inner()
}

/// `None` while a failure that is known already travels outwards.
#[derive(Debug)]
struct Fault(Option<Error>);

impl Fault {
    fn mismatch(what: &str, found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let expected = expected.to_string();
        let expected = match &*expected {
            "u64" | "u32" | "usize" => "a whole number that is not negative",
            "f64" => "a number",
            words => words,
        };
        let found = if found == Unexpected::Unit { "null".into() } else { found.to_string() };
        let found = excerpt(&format!("invalid {what}: {found}"));
        de::Error::custom(format_args!("{found}, expected {expected}"))
    }
}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        let message = message.to_string();
        let refusal = take_refusal().filter(|error| error.to_string() == message);
        Self(Some(refusal.unwrap_or_else(|| Error::new(ErrorKind::Syntax, message))))
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::mismatch("type", found, expected)
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::mismatch("value", found, expected)
    }

    fn unknown_field(key: &str, known: &'static [&'static str]) -> Self {
        Self(Some(Error::unknown("key", key, known.iter().copied())))
    }

    fn missing_field(key: &'static str) -> Self {
        Self::custom(format_args!("missing key `{key}`"))
    }

    fn duplicate_field(key: &'static str) -> Self {
        Self::custom(format_args!("repeated key `{key}`"))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|error| error.fmt(f))
    }
}

impl std::error::Error for Fault {}

/// Stands between a part of the parser and a part of the type that is being read.
struct Watched<'a, T> {
    inner: T,
    found: &'a RefCell<Diagnosis>,
    /// Whether a string that comes by is a table's key.
    is_key: bool,
}

impl<'a, T> Watched<'a, T> {
    fn new(inner: T, found: &'a RefCell<Diagnosis>) -> Self {
        Self { inner, found, is_key: false }
    }

    fn and<U>(&self, inner: U) -> Watched<'a, U> {
        Watched { inner, found: self.found, is_key: self.is_key }
    }

    /// Keeps the first fault, and gives the parser an error of its own type to return.
    fn run<V, E: de::Error>(self, read: impl FnOnce(T) -> Result<V, Fault>) -> Result<V, E> {
        read(self.inner).map_err(|Fault(fault)| {
            let mut found = self.found.borrow_mut();
            found.fault = found.fault.take().or(fault);
            E::custom("")
        })
    }

    fn sees(self, text: &str) -> Self {
        if self.is_key {
            self.found.borrow_mut().path.push(Segment::Key(text.to_owned()));
        }
        self
    }
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Watched<'_, S> {
    type Value = S::Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<S::Value, D::Error> {
        let parser = self.and(parser);
        self.run(|seed| seed.deserialize(parser))
    }
}

macro_rules! pass_on {
    ($($method:ident($($argument:ident: $type:ty),*);)*) => {$(
        fn $method<V: Visitor<'de>>(self, $($argument: $type,)* visitor: V) -> Result<V::Value, Fault> {
            let visitor = self.and(visitor);
            self.inner.$method($($argument,)* visitor).map_err(|_| Fault(None))
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Watched<'_, D> {
    type Error = Fault;

    pass_on! {
        deserialize_any();
        deserialize_option();
        deserialize_ignored_any();
        deserialize_newtype_struct(name: &'static str);
    }

    // Given a hint, the parser would refuse another type itself, in its own words.
    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map struct enum identifier
    }
}

macro_rules! visit {
    ($($method:ident($($value:ident: $type:ty)?) $(sees $text:expr)?;)*) => {$(
        fn $method<E: de::Error>(self, $($value: $type)?) -> Result<V::Value, E> {
            self$(.sees($text))?.run(|visitor| visitor.$method($($value)?))
        }
    )*};
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Watched<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    visit! {
        visit_unit();
        visit_none();
        visit_bool(value: bool);
        visit_i64(value: i64);
        visit_u64(value: u64);
        visit_i128(value: i128);
        visit_u128(value: u128);
        visit_f64(value: f64);
        visit_str(text: &str) sees text;
        visit_borrowed_str(text: &'de str) sees text;
    }

    fn visit_some<D: Deserializer<'de>>(self, parser: D) -> Result<V::Value, D::Error> {
        let parser = self.and(parser);
        self.run(|visitor| visitor.visit_some(parser))
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, parser: D) -> Result<V::Value, D::Error> {
        let parser = self.and(parser);
        self.run(|visitor| visitor.visit_newtype_struct(parser))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<V::Value, A::Error> {
        let items = Items { list, found: self.found, next: 0 };
        self.run(|visitor| visitor.visit_seq(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<V::Value, A::Error> {
        let entries = Table { table, found: self.found, key: Vec::new() };
        self.run(|visitor| visitor.visit_map(entries))
    }
}

/// Reads a value further down the path, which a failure leaves where it is.
fn under<V, E>(
    found: &RefCell<Diagnosis>,
    segments: impl IntoIterator<Item = Segment>,
    read: impl FnOnce() -> Result<V, E>,
) -> Result<(V, Vec<Segment>), Fault> {
    let depth = found.borrow().path.len();
    found.borrow_mut().path.extend(segments);
    let value = read().map_err(|_| Fault(None))?;
    Ok((value, found.borrow_mut().path.split_off(depth)))
}

struct Items<'a, A> {
    list: A,
    found: &'a RefCell<Diagnosis>,
    next: usize,
}

impl<'de, A: SeqAccess<'de>> SeqAccess<'de> for Items<'_, A> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let (seed, index) = (Watched::new(seed, self.found), Segment::Index(self.next));
        self.next += 1;
        Ok(under(self.found, [index], || self.list.next_element_seed(seed))?.0)
    }
}

struct Table<'a, A> {
    table: A,
    found: &'a RefCell<Diagnosis>,
    key: Vec<Segment>,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Table<'_, A> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Fault> {
        let seed = Watched { inner: seed, found: self.found, is_key: true };
        let (key, segments) = under(self.found, [], || self.table.next_key_seed(seed))?;
        self.key = segments;
        Ok(key)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        let seed = Watched::new(seed, self.found);
        Ok(under(self.found, self.key.drain(..), || self.table.next_value_seed(seed))?.0)
    }
}
