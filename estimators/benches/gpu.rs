//! One GPU estimate.

fn main() {}
