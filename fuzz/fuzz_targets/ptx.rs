//! The PTX reader and its interpreter.

#![no_main]

use libfuzzer_sys::fuzz_target;
use vertexcost::Launch;
use vertexcost::gpu::ptx::{Call, Module};

fuzz_target!(|text: &str| {
    let Ok(module) = Module::parse(text, "fuzz") else { return };
    for kernel in module.kernel_names().filter_map(|name| module.kernel(name).ok()) {
        let Ok(model) = kernel.model() else { continue };
        let fields = model.codelet().fields().iter();
        let scalars =
            fields.filter(|field| field.field_type().element_type().to_string() != "opaque");
        let call = Call::new(Launch::new([300, 2, 1], [20, 2, 1]));
        let _ = kernel.derive(&scalars.fold(call, |call, field| call.argument(field.name(), 100)));
    }
});
