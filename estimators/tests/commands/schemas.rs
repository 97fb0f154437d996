//! The schemas agree with the readers. `.ci/compare/schemas.sh` has a validator judge them too.

use serde_json::{Value, from_value, json};
use vertexcost::{Launch, Resources, Work};

use crate::support::vertexcost;

#[test]
fn hand_written_tables_have_the_keys_that_the_reader_takes() {
    let schema = vertexcost(&["schema", "graph"], "").json();
    let unknown = || json!({"?": 0});
    for (name, refusal) in [
        ("Launch", from_value::<Launch>(unknown()).unwrap_err().to_string()),
        ("Work", from_value::<Work>(unknown()).unwrap_err().to_string()),
        ("Resources", from_value::<Resources>(unknown()).unwrap_err().to_string()),
    ] {
        let mut taken: Vec<_> =
            refusal.split_once("one of ").unwrap().1.split('`').skip(1).step_by(2).collect();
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
