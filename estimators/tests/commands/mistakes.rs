//! A mistake in a file gets its line, its cause and the nearest valid name.

use crate::support::{root, vertexcost};

/// Changes `right` to `wrong` in an example, and expects an error on the changed line.
#[track_caller]
fn refused(right: &str, wrong: &str, says: &str) {
    let good = std::fs::read_to_string(root().join("examples/dot_products.toml")).unwrap();
    let line = good[..good.find(right).unwrap()].matches('\n').count() + 1;
    let run = vertexcost(&["estimate", "-"], good.replacen(right, wrong, 1));
    assert_eq!((run.status, run.stdout.as_str()), (2, ""), "{}", run.stderr);
    assert!(run.stderr.contains(&format!("<stdin>:{line}:")), "not line {line}: {}", run.stderr);
    assert!(run.stderr.contains(says), "{}", run.stderr);
}

#[test]
fn misspelt_names() {
    refused("\"ipu-mk2\"", "\"ipu-mk22\"", "did you mean `ipu-mk2`?");
    refused("tiles = 4", "tile = 4", "did you mean `tiles`?");
    refused("codelet = \"Dot\"", "codelet = \"Dott\"", "did you mean `Dot`?");
    refused(
        "Scalar1DInPlace<",
        "Scaler1DInPlace<",
        "did you mean `popops::BroadcastScalar1DInPlace<",
    );
    refused("<MULTIPLY,", "<MULTIPY,", "MULTIPLY");
    refused("{ data = {", "{ date = {", "did you mean `data`?");
    refused("fixed_cycles", "fixed_cycle", "did you mean `fixed_cycles`?");
    refused("connect = \"half\"", "connect = \"halve\"", "did you mean `half`?");
    refused("type = \"float\"", "type = \"flaot\"", "did you mean `float`?");
    refused("\"dot\", \"scale\"", "\"dot\", \"scal\"", "did you mean `scale`?");
}

#[test]
fn places_that_do_not_exist() {
    refused("x[500:]", "x[500:1001]", "1000");
    refused("tile = 2\nfixed", "tile = 4\nfixed", "tiles 0 to 3");
    refused("range = [500, 1000]", "range = [600, 1000]", "500");
    refused(", tiles = \"linear\"", "", "no tile");
}

#[test]
fn a_later_format_is_named_as_the_cause() {
    refused("format = 1", "format = 2\nnew_key = 3", "format 1, not 2");
}

#[test]
fn two_writers_are_both_named() {
    let good = std::fs::read_to_string(root().join("examples/dot_products.toml")).unwrap();
    let run = vertexcost(&["estimate", "-"], good.replace("sums[1]", "sums[0]"));
    assert_eq!(run.status, 2);
    for part in ["sums[0:1]", "tile 0", "tile 2"] {
        assert!(run.stderr.contains(part), "{}", run.stderr);
    }
}

#[test]
fn a_vertex_with_no_estimate_is_no_number() {
    let good = std::fs::read_to_string(root().join("examples/dot_products.toml")).unwrap();
    let run = vertexcost(&["estimate", "-"], good.replace("fixed_cycles = 255", ""));
    assert_eq!((run.status, run.stdout.as_str()), (1, ""));
    assert!(run.stderr.contains("fixed_cycles"), "{}", run.stderr);
}

#[test]
fn a_failed_run_leaves_an_old_page_alone() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("page.html");
    std::fs::write(&page, "old").unwrap();
    let run = vertexcost(&["estimate", "-", "--html", page.to_str().unwrap()], "format = 1");
    assert_eq!(run.status, 2);
    assert_eq!(std::fs::read_to_string(&page).unwrap(), "old");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_parameter_that_would_not_take_effect() {
    refused("tiles = 4", "tiles = 4, parameters.sync = 0", "did you mean `sync_cycles`?");
    refused("tiles = 4", "tiles = 4, sync_cycles = 1, parameters.sync_cycles = 2", "given twice");
}

#[test]
fn a_result_is_not_written_over_its_input() {
    let folder = tempfile::tempdir().unwrap();
    let (path, graph) = (folder.path().join("graph.toml"), "format = 1\ntarget = 'ipu-mk2'");
    std::fs::write(&path, graph).unwrap();
    let run =
        vertexcost(&["estimate", path.to_str().unwrap(), "--html", path.to_str().unwrap()], "");
    assert!(run.status == 2 && run.stderr.contains("this is the input"), "{}", run.stderr);
    assert_eq!(std::fs::read_to_string(path).unwrap(), graph);
}

#[test]
fn a_sweep_needs_a_name_for_each_target() {
    let arguments = ["sweep", "Fill<float>", "--target", "ipu-mk2", "--target", "-"];
    let run = vertexcost(&arguments, "format = 1\nbase = 'ipu-mk2'\nworkers = 4");
    assert!(run.status == 2 && run.stderr.contains("its own `name`"), "{}", run.stderr);
}

#[test]
fn a_vertex_of_a_json_graph_is_blamed_on_its_line() {
    let graph = r#"{"format": 1, "target": "ipu-mk2", "compute_sets": [{"name": "a", "vertices": [
        {"codelet": "Fill<float>", "tile": 0, "fields": {"out": {"size": 8}, "in": {}}},
        {"codelet": "Fill<float>", "tlie": 0}
    ]}]}"#;
    let said = vertexcost(&["estimate", "-"], graph).stderr;
    assert!(
        said.contains("<stdin>:3: compute_sets[0].vertices[1]") && said.contains("`tile`?"),
        "{said}"
    );
}

#[test]
fn a_long_json_graph_loses_no_vertex_and_no_place() {
    let run = |at_3000: &str| {
        let good = r#"{"codelet": "Idle", "tile": 0, "fixed_cycles": 1}"#;
        let mut vertices = vec![good; 20_000];
        vertices[3000] = at_3000;
        let start = r#"{"format": 1, "target": "ipu-mk2", "codelets": {"Idle": {"kind": "multi"}},
            "compute_sets": [{"name": "a", "vertices": ["#;
        vertexcost(&["estimate", "-", "--json"], format!("{start}\n{}]}}]}}", vertices.join(",\n")))
    };
    let whole = run(r#"{"codelet": "Idle", "tile": 1, "fixed_cycles": 1}"#).json();
    assert_eq!(whole["compute_sets"][0]["vertices"], 20_000);
    for bad in [r#"{"codelet": "Idle", "tile": 9999}"#, r#"{"codelet": 7}"#] {
        let said = run(bad).stderr;
        assert!(said.contains("<stdin>:3003: compute_sets[0].vertices[3000]"), "{said}");
    }
}
