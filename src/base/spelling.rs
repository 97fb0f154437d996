//! Types that files and people write as one string.

use std::cell::Cell;

use super::error::Error;

thread_local! {
    /// Serde takes only an error's text, so the rest of it waits here for the reader of files.
    static REFUSAL: Cell<Option<Error>> = const { Cell::new(None) };
}

/// Refuses a word while deserializing, without losing the error's kind and suggestion.
pub(crate) fn refusal<E: serde::de::Error>(error: Error) -> E {
    let text = error.to_string();
    REFUSAL.set(Some(error));
    E::custom(text)
}

#[cfg(feature = "files")]
pub(crate) fn take_refusal() -> Option<Error> {
    REFUSAL.take()
}

/// Serializes a type as its `Display` text and loads it through `FromStr`, which checks it.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                String::deserialize(input)?.parse().map_err($crate::base::spelling::refusal)
            }
        }
    };
}
pub(crate) use serde_as_text;

/// Declares an enum whose variants each have one spelling, read in any letter case.
macro_rules! spelled_enum {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident as $what:literal {
            $($(#[$variant_attribute:meta])* $variant:ident = $text:literal,)*
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        $visibility enum $name {
            $($(#[$variant_attribute])* $variant,)*
        }

        impl $name {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            pub(crate) const fn spelling(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.spelling())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::base::error::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let mut all = Self::ALL.iter().copied();
                all.find(|variant| variant.spelling().eq_ignore_ascii_case(text))
                    .ok_or_else(|| $crate::base::error::Error::unknown($what, text, [$($text),*]))
            }
        }

        $crate::base::spelling::serde_as_text!($name);
    };
}
pub(crate) use spelled_enum;

/// Whether `text` is a C identifier.
pub(crate) fn is_identifier(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
}

/// `name` without its C++ namespaces.
pub(crate) fn unqualified(name: &str) -> &str {
    name.rsplit_once("::").map_or(name, |(_, last)| last)
}
