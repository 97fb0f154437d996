//! Graph and target files, through to every report.

#![no_main]

use libfuzzer_sys::fuzz_target;
use vertexcost::file::{parse_graph, parse_target};
use vertexcost_fuzz::REGISTRY;

fuzz_target!(|text: &str| {
    // These keys name other files.
    if ["binary", "files", "source"].iter().any(|key| text.contains(key)) {
        return;
    }
    let _ = parse_target(text, "fuzz.toml");
    let graph = parse_graph(text, "fuzz.toml", &REGISTRY, None);
    if let Ok(profile) = graph.and_then(|graph| graph.profile()) {
        let _ = (profile.to_string(), profile.to_html(), profile.to_trace());
    }
});
