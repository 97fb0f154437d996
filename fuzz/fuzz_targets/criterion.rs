//! The two files of a Criterion benchmark: the first line is one, and the rest is the other.

#![no_main]

use libfuzzer_sys::fuzz_target;

fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let texts = bytes.splitn(2, |&byte| byte == b'\n');
    for (name, text) in ["benchmark.json", "estimates.json"].into_iter().zip(texts) {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let _ = vertexcost::file::read_measurements(folder.path()).map(|runs| runs.to_string());
});
