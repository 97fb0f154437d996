//! Results are plain data whose fields stay private, so that later releases can add to them.

use crate::base::error::{Error, Result};

/// The version of the file formats and saved results that this release writes.
pub(crate) const FORMAT: u64 = 1;

pub(crate) fn check_format(format: u64) -> Result<()> {
    if format == FORMAT {
        return Ok(());
    }
    let message = format!("this release reads format {FORMAT}, not {format}; a later one may");
    Err(Error::invalid(message).under("format"))
}

/// Declares a struct with a documented getter for each field. `name: String => &str` lends the
/// field; without an arrow it is copied.
macro_rules! record {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident {$(
            $(#[doc = $doc:literal])+
            $(#[serde $serde:tt])?
            $field:ident: $type:ty $(=> $lent:ty)?,
        )*}
        $(private { $($(#[$private_attribute:meta])* $private:ident: $private_type:ty,)* })?
    ) => {
        $(#[$attribute])*
        pub struct $name {
            $($(#[serde $serde])? pub(crate) $field: $type,)*
            $($($(#[$private_attribute])* pub(crate) $private: $private_type,)*)?
        }

        impl $name {
            $($crate::base::record::record!(@getter $(#[doc = $doc])+ $field: $type $(=> $lent)?);)*
        }
    };
    (@getter $(#[$doc:meta])+ $field:ident: $type:ty) => {
        $(#[$doc])+
        pub fn $field(&self) -> $type {
            self.$field
        }
    };
    (@getter $(#[$doc:meta])+ $field:ident: $type:ty => $lent:ty) => {
        $(#[$doc])+
        pub fn $field(&self) -> $lent {
            &self.$field
        }
    };
}
pub(crate) use record;
