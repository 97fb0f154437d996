//! Constants of any element type, held exactly.

use std::fmt;
use std::str::FromStr;

use num_traits::{NumCast, ToPrimitive};
use serde::{Deserialize, Deserializer, Serialize, de};

use crate::base::count::Count;
use crate::base::error::{Error, ErrorKind, Result, excerpt};

/// A finite number. Whole numbers are always held as integers, so equal numbers compare equal.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub(crate) enum Number {
    Unsigned(u64),
    Negative(i64),
    Float(f64),
}

impl Number {
    /// Takes any numeric type; `None` for NaN, an infinity or a faulty [`Count`].
    #[inline]
    pub(crate) fn new(value: &impl ToPrimitive) -> Option<Self> {
        let float = value.to_f64()?;
        match (value.to_u64(), value.to_i64()) {
            (Some(whole), _) if whole as f64 == float => Some(Self::Unsigned(whole)),
            (_, Some(whole)) if whole as f64 == float => Some(Self::Negative(whole)),
            _ => float.is_finite().then_some(Self::Float(float)),
        }
    }

    #[inline]
    pub(crate) fn require(value: &impl ToPrimitive) -> Result<Self> {
        Self::new(value).ok_or_else(not_finite)
    }

    /// The same number as a `T`, if `T` can hold it exactly.
    #[inline]
    pub(crate) fn convert<T: NumCast>(self) -> Option<T> {
        match self {
            Self::Unsigned(whole) => T::from(whole).filter(|new| new.to_u64() == Some(whole)),
            Self::Negative(whole) => T::from(whole).filter(|new| new.to_i64() == Some(whole)),
            Self::Float(float) => T::from(float).filter(|new| new.to_f64() == Some(float)),
        }
    }

    #[inline]
    pub(crate) fn count(self) -> Count {
        match self {
            Self::Unsigned(whole) => Count::new(whole),
            Self::Negative(_) => Count::NEGATIVE,
            Self::Float(_) => Count::NOT_WHOLE,
        }
    }

    #[inline]
    pub(crate) fn as_f64(self) -> f64 {
        match self {
            Self::Unsigned(whole) => whole as f64,
            Self::Negative(whole) => whole as f64,
            Self::Float(float) => float,
        }
    }
}

#[cold]
fn not_finite() -> Error {
    Error::new(ErrorKind::OutOfRange, "expected a finite number, not NaN, infinity or a fault")
}

impl ToPrimitive for Number {
    fn to_i64(&self) -> Option<i64> {
        self.convert()
    }

    fn to_u64(&self) -> Option<u64> {
        self.convert()
    }

    fn to_f64(&self) -> Option<f64> {
        Some(self.as_f64())
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsigned(whole) => whole.fmt(f),
            Self::Negative(whole) => whole.fmt(f),
            Self::Float(float) => write!(f, "{float:?}"),
        }
    }
}

impl FromStr for Number {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let number = match (text.parse::<i128>(), text.parse::<f64>()) {
            (Ok(whole), _) => Self::new(&whole),
            (_, Ok(float)) => Self::new(&float),
            _ if text.eq_ignore_ascii_case("true") => Some(Self::Unsigned(1)),
            _ if text.eq_ignore_ascii_case("false") => Some(Self::Unsigned(0)),
            _ => None,
        };
        number.ok_or_else(|| {
            Error::new(ErrorKind::Syntax, format!("`{}` is not a number", excerpt(text)))
        })
    }
}

/// Writes the methods of a serde visitor that accept a number or a boolean and hand it to `$make`.
macro_rules! visit_numbers {
    ($make:expr) => {
        $crate::base::number::visit_numbers!($make, visit_u64 u64, visit_i64 i64, visit_f64 f64);

        fn visit_bool<E: serde::de::Error>(self, value: bool) -> Result<Self::Value, E> {
            self.visit_u64(value.into())
        }
    };
    ($make:expr, $($method:ident $type:ty),*) => {$(
        fn $method<E: serde::de::Error>(self, value: $type) -> Result<Self::Value, E> {
            $crate::base::number::Number::require(&value).map($make).map_err(E::custom)
        }
    )*};
}
pub(crate) use visit_numbers;

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl de::Visitor<'_> for Visitor {
            type Value = Number;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a number")
            }

            visit_numbers!(std::convert::identity);
        }

        deserializer.deserialize_any(Visitor)
    }
}

/// A `u64` that may also be written `10.0` or `1e9`, as data frames and people do.
pub(crate) struct Whole(pub(crate) u64);

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl de::Visitor<'_> for Visitor {
            type Value = u64;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a whole number that is not negative")
            }

            fn visit_u64<E: de::Error>(self, whole: u64) -> Result<u64, E> {
                Ok(whole)
            }

            fn visit_i64<E: de::Error>(self, whole: i64) -> Result<u64, E> {
                whole.try_into().map_err(|_| E::invalid_value(de::Unexpected::Signed(whole), &self))
            }

            fn visit_f64<E: de::Error>(self, float: f64) -> Result<u64, E> {
                let whole = Number::Float(float).convert();
                whole.ok_or_else(|| E::invalid_value(de::Unexpected::Float(float), &self))
            }
        }

        deserializer.deserialize_any(Visitor).map(Self)
    }
}

/// Reads an optional key as a [`Whole`].
pub(crate) fn whole<'de, D: Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    Ok(Option::deserialize(input)?.map(|Whole(number)| number))
}

/// Reads an optional key as a list of them.
pub(crate) fn wholes<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<u64>>, D::Error> {
    let numbers = Option::<Vec<Whole>>::deserialize(input)?;
    Ok(numbers.map(|numbers| numbers.into_iter().map(|Whole(number)| number).collect()))
}

/// A type that files give in whole numbers, each read as a [`Whole`].
pub(crate) trait Exact: Sized {
    type Written: de::DeserializeOwned;

    fn exact<E: de::Error>(written: Self::Written) -> Result<Self, E>;
}

impl Exact for u64 {
    type Written = Whole;

    fn exact<E: de::Error>(Whole(number): Whole) -> Result<Self, E> {
        Ok(number)
    }
}

impl Exact for u32 {
    type Written = Whole;

    fn exact<E: de::Error>(Whole(number): Whole) -> Result<Self, E> {
        let too_large = |_| E::invalid_value(de::Unexpected::Unsigned(number), &"less than 2^32");
        number.try_into().map_err(too_large)
    }
}

impl Exact for bool {
    type Written = Self;

    fn exact<E: de::Error>(written: Self) -> Result<Self, E> {
        Ok(written)
    }
}

impl Exact for [u32; 3] {
    type Written = [Whole; 3];

    fn exact<E: de::Error>([x, y, z]: [Whole; 3]) -> Result<Self, E> {
        Ok([u32::exact(x)?, u32::exact(y)?, u32::exact(z)?])
    }
}

impl<T: Exact> Exact for Option<T> {
    type Written = Option<T::Written>;

    fn exact<E: de::Error>(written: Self::Written) -> Result<Self, E> {
        written.map(T::exact).transpose()
    }
}

/// Reads a key of any [`Exact`] type.
pub(crate) fn exact<'de, D: Deserializer<'de>, T: Exact>(input: D) -> Result<T, D::Error> {
    T::exact(T::Written::deserialize(input)?)
}
