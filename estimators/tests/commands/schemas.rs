//! The schemas agree with the readers. `.ci/compare/schemas.sh` has a validator judge them too.

use serde_json::{Value, json};

use crate::support::vertexcost;

#[test]
fn hand_written_tables_have_the_keys_that_the_reader_takes() {
    let schema = vertexcost(&["schema", "graph"], "").json();
    let in_vertex = |key: &str| {
        let sets = json!([{"name": "only", "vertices": [{key: {"?": 0}}]}]);
        json!({"format": 1, "target": "t4", "compute_sets": sets})
    };
    let resources = json!({"codelets": {"V": {"resources": {"?": 0}}}});
    for (name, graph) in
        [("Launch", in_vertex("launch")), ("Work", in_vertex("work")), ("Resources", resources)]
    {
        let refusal = vertexcost(&["estimate", "-"], graph.to_string()).stderr;
        let mut taken: Vec<_> =
            refusal.trim().split_once("one of ").unwrap().1.split(", ").collect();
        let mut described: Vec<_> =
            schema["definitions"][name]["properties"].as_object().unwrap().keys().collect();
        taken.sort();
        described.sort();
        assert_eq!(described, taken);
    }
}

#[test]
fn a_json_file_may_name_its_schema() {
    let file =
        |key: &str| json!({"$schema": "x.schema.json", "format": 1, key: "ipu-mk2"}).to_string();
    assert_eq!(vertexcost(&["estimate", "-", "--json"], file("target")).json()["cycles"], 0);
    assert_eq!(
        vertexcost(&["targets", "-", "--json"], file("base")).json()["tiles"],
        Value::from(1472)
    );
}
