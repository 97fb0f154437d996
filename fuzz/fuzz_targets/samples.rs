//! Samples in JSON Lines and CSV, and their estimates.

#![no_main]

use libfuzzer_sys::fuzz_target;
use vertexcost::Target;
use vertexcost::file::SampleReader;
use vertexcost_fuzz::REGISTRY;

fuzz_target!(|bytes: &[u8]| {
    let model = REGISTRY.get("ConvPartial1x1Out<half,half,true,true,16,4,false>").unwrap();
    let named = SampleReader::new(bytes, "fuzz", &REGISTRY);
    let given = SampleReader::new(bytes, "fuzz", &REGISTRY)
        .with_model(model)
        .with_target(Target::preset("ipu-mk2").unwrap());
    for sample in named.chain(given).flatten() {
        let _ = sample.estimate();
    }
});
