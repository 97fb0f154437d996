//! Calibrations, stack annotations and saved results.

#![no_main]

use libfuzzer_sys::fuzz_target;
use std::sync::LazyLock;

use vertexcost::file::{parse_annotations, parse_calibration, parse_result};
use vertexcost::gate::{Diff, SavedResult};
use vertexcost_fuzz::REGISTRY;

static STORED: LazyLock<[SavedResult; 3]> = LazyLock::new(|| {
    [
        include_str!("../../tests/stored/estimate-1.json"),
        include_str!("../../tests/stored/sweep-1.json"),
        include_str!("../../tests/stored/batch-1.jsonl"),
    ]
    .map(|text| parse_result(text, "stored").unwrap())
});

fuzz_target!(|text: &str| {
    let _ = parse_annotations(text, "fuzz");
    if let Ok(calibration) = parse_calibration(text, "fuzz") {
        let _ = REGISTRY.calibrated(&calibration);
    }
    if let Ok(saved) = parse_result(text, "fuzz") {
        for other in STORED.iter().chain([&saved]) {
            let _ = Diff::new(other.clone(), saved.clone()).map(|diff| diff.to_string());
        }
    }
});
