//! Programs for chips that are no IPU, as files write them.

use serde_json::json;
use vertexcost::graph::Graph;
use vertexcost::{Codelet, Cost, CostModel, Kind, Launch, Target, Vertex, Work};

use crate::support::vertexcost;

const STORED: &str = "tests/stored/graph-chip-1.toml";

#[test]
fn a_graph_of_format_1_with_shapes_overlap_and_a_mesh() {
    let profile = vertexcost(&["estimate", STORED, "--json"], "").json();
    let [load, turn, spread] = [0, 1, 2].map(|step| &profile["transfers"][step]);
    assert_eq!(load["name"], "copy far[0:63:2, 10:26] to near");
    assert_eq!(load["off_chip_cycles"], 32 * 16 * 4 / 2);
    // Tiles 1 and 2 swap their quarters.
    assert_eq!([&turn["exchange_bytes"], &turn["link_cycles"]], [2 * 512, 512]);
    assert_eq!(spread["exchange_bytes"], 3 * 16);
    // The pipeline, then the transposition beside the shorter broadcast and its local copy.
    assert_eq!(profile["cycles"], 10 * 1024 + 700 + (512 + 64));
    assert_eq!(profile["bound"], "off_chip");
    assert_eq!(profile["memory"]["off_chip_bytes"], 64 * 100 * 4);
}

#[test]
fn the_page_draws_links_and_memory_over_time() {
    let page = vertexcost(&["estimate", STORED, "--html", "-"], "").stdout;
    for part in ["pipeline 10", "tile 1 at (1, 0) to the lesser x: 512 bytes", "class=\"history\""]
    {
        assert!(page.contains(part), "no {part}");
    }
}

#[test]
fn bad_regions_and_machines_are_named() {
    for (target, region, says) in [
        (json!({}), "m[0:4]", "in `m[0:4]`, the shape [4, 6] takes 2 indices, not 1"),
        (json!({}), "m[0:4, 0:7]", "the range [0:7] lies outside an axis of 6"),
        (json!({}), "m[0:4:0, :]", "the step of a range cannot be 0"),
        (json!({}), "m[-1, :]", "is not a region"),
        (json!({}), "m[0, 1", "is not a region"),
        (json!({}), "m.flip(0)", "is not a region"),
        (json!({"mesh_columns": 5}), "m[0, :]", "must divide its 1472 tiles"),
        (json!({"mesh_columns": 4}), "m[0, :]", "give it `link_bytes_per_cycle`"),
    ] {
        let graph = json!({
            "format": 1, "target": {"base": "ipu-mk2", "parameters": target},
            "variables": {"m": {"type": "int", "shape": [4, 6], "tiles": 0}, "x": {"type": "int", "size": 6, "tiles": 1}},
            "program": {"copy": region, "to": "x"},
        });
        let run = vertexcost(&["estimate", "-"], graph.to_string());
        assert!(run.status == 2 && run.stderr.contains(says), "{region}: {}", run.stderr);
    }
    let stderr = vertexcost(&["estimate", STORED, "--target", "ipu-mk2"], "").stderr;
    assert!(stderr.contains("no off-chip memory; give it `off_chip_bytes`"), "{stderr}");
}

#[test]
fn stated_work_wins_in_rust_as_in_a_file() {
    let vertex = json!({"codelet": "gpu::MatMul<float>", "launch": {"grid": 999, "block": 256}, "work": {"bytes": 1e9}});
    let file =
        json!({"format": 1, "target": "t4", "compute_sets": [{"name": "s", "vertices": [vertex]}]});
    let stated =
        vertexcost(&["estimate", "-", "--json"], file.to_string()).json()["cycles"].clone();

    let built_in = vertexcost_estimators::registry().get("gpu::MatMul<float>").unwrap();
    let small = built_in.vertex([("m", 64), ("n", 64), ("k", 64)]).unwrap();
    let own = Codelet::new("Own", Kind::Kernel, ["int n"])
        .unwrap()
        .with_resources(*built_in.codelet().resources());
    let own = CostModel::new(own, |_: &Vertex, _: &Target| Ok(Cost::new().term("all", 7)));
    for (model, like) in [(&built_in, Some(&small)), (&built_in, None), (&own, None)] {
        let mut graph = Graph::new(&Target::preset("t4").unwrap());
        let set = graph.add_compute_set("s").unwrap();
        let (launch, work) = (Launch::linear(999, 256), Work::new(1_000_000_000));
        graph
            .add_vertex(set, model, 0, |v| {
                like.into_iter().fold(v, |v, it| v.like(it)).launch(launch).work(work)
            })
            .unwrap();
        assert_eq!(graph.profile().unwrap().cycles(), stated);
    }
}
