//! Runs the Rust examples of the manual as doctests.

macro_rules! pages {
    ($($module:ident: $page:literal,)*) => {$(
        #[doc = include_str!(concat!("../../docs/", $page))]
        mod $module {}
    )*};
}

pages! {
    amd_kernels: "amd-kernels.md",
    audit: "audit.md",
    binaries: "binaries.md",
    calibration: "calibration.md",
    cpu: "cpu.md",
    estimators: "estimators.md",
    gates: "gates.md",
    gpu_time: "gpu-time.md",
    kernel_gates: "kernel-gates.md",
    networks: "networks.md",
    ipu_networks: "ipu-networks.md",
    occupancy: "occupancy.md",
    poplibs: "poplibs.md",
    sources: "sources.md",
    stack: "stack.md",
    tile_model: "tile-model.md",
    typed_fields: "typed-fields.md",
}
