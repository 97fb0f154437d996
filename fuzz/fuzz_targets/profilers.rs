//! The exports of profilers and of Google Benchmark, and the rules that match their names.

#![no_main]

use libfuzzer_sys::fuzz_target;
use vertexcost::Target;
use vertexcost::file::parse_measurements;
use vertexcost_fuzz::REGISTRY;

fuzz_target!(|bytes: &[u8]| {
    let Ok(recording) = parse_measurements(bytes, "fuzz") else { return };
    let _ = recording.to_string();
    let target = Target::preset("mi300x").unwrap();
    let _ = recording.profile(&REGISTRY, &target, &Default::default());
    let own_name = format!("{} -> gpu::Kernel", recording.measurements()[0].name());
    for rule in ["* -> gpu::Kernel bytes=64", "*/{2^bytes}* -> gpu::Kernel blocks=1", &own_name] {
        let _ = rule.parse().and_then(|rule| recording.samples(&[rule], &REGISTRY, &target));
    }
});
