//! Graphs, targets and samples of every released format open whole. The other formats are tested
//! beside their commands.

use crate::support::{root, vertexcost};

#[test]
fn a_tile_graph_of_format_1() {
    let profile = vertexcost(&["estimate", "tests/stored/graph-1.toml", "--json"], "").json();
    let [work, test] = [0, 1].map(|set| &profile["compute_sets"][set]);
    assert_eq!(
        [&work["runs"], &work["compute_cycles"], &work["exchange_cycles"]],
        [2, 6 * 50, 100 + 100]
    );
    assert_eq!([&test["runs"], &test["vertices"], &test["compute_cycles"]], [4 + 1, 4, 2 * 7]);
    assert_eq!(profile["control_cycles"], 3 * (4 + 1 + 1));
    assert_eq!(profile["transfers"].as_array().unwrap().len(), 3);
    assert_eq!(profile["target"], "four");
}

#[test]
fn a_gpu_graph_of_format_1() {
    let profile = vertexcost(&["estimate", "tests/stored/graph-gpu-1.json", "--json"], "").json();
    assert_eq!(profile["flops"], 32_000_000);
    let at_peak_bandwidth = 192e6 / 2039e3;
    assert!((1.0..1.3).contains(&(profile["time_us"].as_f64().unwrap() / at_peak_bandwidth)));
}

#[test]
fn a_target_of_format_1() {
    let path = "tests/stored/target-1.toml";
    let target = vertexcost(&["targets", path, "--json"], "").json();
    let file = std::fs::read_to_string(root().join(path)).unwrap();
    for (key, value) in file.lines().filter_map(|line| line.split_once(" = ")) {
        let read = target.get(key).unwrap_or(&target["parameters"][key]);
        assert_eq!(*read, serde_json::from_str::<serde_json::Value>(value).unwrap(), "{key}");
    }
}

#[test]
fn samples_of_format_1() {
    for (path, count) in [("tests/stored/samples-1.jsonl", 3), ("tests/stored/samples-1.csv", 1)] {
        let score = vertexcost(&["score", path, "--json"], "").json();
        assert_eq!(score["samples"], count);
        assert!(score["max_error_percent"].as_f64().unwrap() < 1e-9, "{score}");
    }
}

#[test]
fn a_cluster_of_format_1() {
    let graph = std::fs::read_to_string(root().join("tests/stored/graph-cluster-1.toml")).unwrap();
    assert_eq!(vertexcost(&["estimate", "-"], &graph).status, 0);
    let odd = vertexcost(&["estimate", "-"], graph.replace("grid = 8", "grid = 9"));
    assert!(odd.stderr.contains("clusters of [2, 1, 1]"), "{}", odd.stderr);
}
