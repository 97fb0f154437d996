//! `amd_kernel_code_t` as text and as bytes. Printing must lose nothing.

#![no_main]

use libfuzzer_sys::fuzz_target;
use vertexcost::gpu::KernelCode;

fuzz_target!(|bytes: &[u8]| {
    let blank = || KernelCode::new("gfx900".parse().unwrap()).unwrap();
    let from_text = blank().with_text(&String::from_utf8_lossy(bytes));
    if let Ok(code) = from_text.or_else(|_| KernelCode::from_bytes(bytes)) {
        let _ = code.resources();
        match blank().with_text(&code.to_string()) {
            Ok(again) => assert_eq!(again.as_bytes(), code.as_bytes()),
            // As in llvm-mc, a few values are refused for a chip that lacks them.
            Err(error) => assert!(error.message().contains("needs"), "{error}"),
        }
    }
});
