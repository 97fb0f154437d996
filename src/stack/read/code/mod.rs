//! Follows a function's machine code, to find its calls and how far its stack pointer moves.
//!
//! Each architecture is lifted to one small kind of [`instruction`]. [`flow`] then works out what
//! the registers hold at each of them, in the terms of [`state`].

mod aarch64;
mod body;
mod flow;
mod instruction;
mod state;
mod x86;

use std::ops::Range;

use self::body::Body;
use self::instruction::Flow;
use self::state::{State, Value};
use super::image::Image;

pub(super) struct Call {
    pub(super) target: u64,
    pub(super) is_tail: bool,
    /// The target is where the function's own code ends. Compilers send impossible cases there.
    pub(super) is_past_end: bool,
}

/// What a function's code shows. Depths count from the caller's stack pointer.
#[derive(Default)]
pub(super) struct Findings {
    /// How far down the stack pointer goes.
    pub(super) depth: u64,
    /// How far down memory may be touched, with the red zone.
    pub(super) reach: u64,
    pub(super) calls: Vec<Call>,
    pub(super) calls_indirectly: bool,
    /// The stack pointer moves by an amount that is only known at run time.
    pub(super) is_dynamic: bool,
    /// The stack pointer is set from a value that was not followed.
    pub(super) loses_stack_pointer: bool,
    pub(super) has_unknown_code: bool,
}

/// Examines the function made of `parts`, for whose frame the compiler gave `figure` bytes.
pub(super) fn examine(image: &Image<'_>, parts: &[Range<u64>], figure: u64) -> Findings {
    flow::follow(&Body::new(image, parts), figure)
}

/// Whether running the bytes at `addresses` would do nothing, or there is no code there.
pub(super) fn is_padding(image: &Image<'_>, addresses: Range<u64>) -> bool {
    const LONGEST_PADDING: u64 = 64;
    let Range { start, end } = addresses;
    let Some(section) = image.section_at(start).filter(|section| section.is_code()) else {
        return true;
    };
    let gap = start..end.min(section.end()).min(start.saturating_add(LONGEST_PADDING));
    let mut bytes = image.bytes_at(start).iter().take((gap.end - start) as usize);
    if bytes.all(|&byte| byte == 0) {
        return true;
    }
    let body = Body::new(image, &[gap]);
    let first = body.instructions.iter().find(|first| !matches!(first.flow, Flow::Padding));
    first.is_none_or(|first| matches!(first.flow, Flow::Stop | Flow::Undecodable))
}

/// Where the PLT entry at `address` leads, if there is one.
pub(super) fn plt_target(image: &Image<'_>, address: u64) -> Option<u64> {
    const LONGEST_ENTRY: u64 = 32;
    let section = image.section_at(address)?;
    if !section.name.starts_with(".plt") && section.name != ".iplt" {
        return None;
    }
    let entry = address..section.end().min(address + LONGEST_ENTRY);
    let body = Body::new(image, &[entry]);
    let mut state = State::at_entry(body.convention);
    for instruction in &body.instructions {
        if let Flow::Jump(destination) = instruction.flow {
            let Value::Number(target) = state.value(destination, &body) else { break };
            return Some(target);
        }
        state.execute(instruction, &body);
    }
    None
}
