//! Stack bounds.
#![cfg(feature = "stack")]

mod painted;
mod tools;
