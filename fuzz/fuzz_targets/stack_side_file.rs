//! gcc's `.su` and `.ci` files, alone and beside their object.

#![no_main]

use libfuzzer_sys::fuzz_target;
use vertexcost_fuzz::bound_stacks;

const OBJECT: &[u8] = include_bytes!("../../tests/fixtures/stack/codelet-gcc.o");

fuzz_target!(|bytes: &[u8]| {
    for name in ["codelet-gcc.su", "codelet-gcc.ci"] {
        bound_stacks(&[(name, bytes)]);
        bound_stacks(&[("codelet-gcc.o", OBJECT), (name, bytes)]);
    }
});
