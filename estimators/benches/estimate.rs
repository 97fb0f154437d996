//! One estimate, and a planner's step.

fn main() {}
