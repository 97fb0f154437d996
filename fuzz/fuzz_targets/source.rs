//! C++ files, through to their codelets.

#![no_main]

use libfuzzer_sys::fuzz_target;
use vertexcost::source::Source;

fuzz_target!(|text: &str| {
    // This names other files.
    if text.contains("#include \"") {
        return;
    }
    if let Ok(source) = Source::parse(text, "fuzz.cpp") {
        for name in source.class_names().iter().take(8) {
            let _ = source.codelet(name);
        }
    }
});
