//! ONNX files, through to every report.

#![no_main]

use libfuzzer_sys::fuzz_target;
use vertexcost::Target;
use vertexcost::file::Onnx;
use vertexcost::network::Options;
use vertexcost_fuzz::REGISTRY;

fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = Onnx::parse(bytes, "fuzz.onnx") else { return };
    let Ok(network) = model.network(model.dimensions().iter().map(|name| (&**name, 3))) else {
        return;
    };
    let options = Options::new().with_eager(bytes.len() % 2 == 0);
    if let Ok(profile) = network.profile(&REGISTRY, &Target::preset("t4").unwrap(), &options) {
        let _ = (profile.to_string(), profile.to_html(), profile.to_trace());
    }
});
