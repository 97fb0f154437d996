//! Code objects, cubins, bundles and fatbins.

#![no_main]

use libfuzzer_sys::fuzz_target;
use vertexcost::binary::Library;

fuzz_target!(|bytes: &[u8]| {
    if let Ok(library) = Library::parse(bytes, "fuzz") {
        let _ = library.notes();
        for kernel in library.kernels() {
            let _ = (kernel.demangled(), kernel.codelet(), kernel.occupancy(256));
        }
    }
});
