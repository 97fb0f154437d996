//! ELF objects, archives and programs, and their instructions.

#![no_main]

use libfuzzer_sys::fuzz_target;

fuzz_target!(|bytes: &[u8]| vertexcost_fuzz::bound_stacks(&[("fuzz.o", bytes)]));
