//! Traces nest as the program does, and are written in little memory.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{root, vertexcost};

/// At its clock, `blink` takes under a nanosecond.
fn graph(program: Value) -> String {
    let set = |name: &str, cycles: u64| json!({"name": name, "vertices": [{"codelet": "V", "tile": 0, "fixed_cycles": cycles}]});
    let variable = |tile: u64| json!({"type": "float", "size": 333, "tiles": tile});
    json!({
        "format": 1, "target": {"base": "ipu-mk2", "clock_mhz": 99_999},
        "codelets": {"V": {"kind": "multi"}}, "variables": {"x": variable(0), "y": variable(1)},
        "compute_sets": [set("blink", 1), set("first", 1007), set("test", 703), set("stage", 911)],
        "program": program,
    })
    .to_string()
}

fn slices(program: Value, file: &Path) -> Vec<Value> {
    vertexcost(&["estimate", "-", "--json", "--trace", file.to_str().unwrap()], graph(program))
        .json();
    let trace: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
    trace["traceEvents"].as_array().unwrap().iter().filter(|it| it["ph"] == "X").cloned().collect()
}

#[test]
fn what_takes_no_nanosecond_has_no_slice() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let slices = slices(json!(["first", "blink", "first"]), file.path());
    let names: Vec<_> = slices.iter().map(|slice| &slice["name"]).collect();
    assert_eq!(names, ["first", "compute", "first", "compute"]);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "needs a limit on address space")]
fn a_long_trace_is_written_in_little_memory() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("long.json"), graph(json!(vec!["first"; 50_000]))).unwrap();
    let command = "ulimit -v 150000; exec \"$0\" estimate long.json --trace trace.json";
    let mut shell = Command::new("sh");
    shell.args(["-c", command, env!("CARGO_BIN_EXE_vertexcost")]).current_dir(&folder);
    let output = shell.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(folder.path().join("trace.json").metadata().unwrap().len() > 10_000_000);
}

#[test]
#[ignore = "needs Perfetto and Node; .ci/compare/perfetto.sh runs it"]
fn perfetto_puts_every_slice_under_its_parent() {
    let copy = json!({"copy": "x", "to": "y"});
    let program = json!([
        "first", "blink", {"repeat": 40, "body": ["first", "blink"]}, "blink",
        {"while": 3, "condition": "test", "body": copy},
        {"pipeline": 4, "stages": ["stage", {"repeat": 2, "body": copy}]},
        {"overlap": [copy, "test"]},
    ]);
    let file = tempfile::NamedTempFile::new().unwrap();
    let written = slices(program, file.path()).len();
    let query = "select coalesce(parent.name, '') || ' > ' || slice.name from slice \
                 left join slice parent on parent.id = slice.parent_id \
                 union all select name from stats where severity != 'info' and value > 0";
    let engine = std::env::var("PERFETTO_ENGINE").unwrap();
    let mut node = Command::new("node");
    node.arg(root().join(".ci/perfetto.js")).arg(engine).arg(file.path()).arg(query);
    let output = node.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let rows =
        String::from_utf8(output.stdout).unwrap().replace("copy x[0:333] to y[0:333]", "copy");
    // A later lane of an overlap is at the top of a track of its own.
    let expected = [
        " > first",
        "first > compute",
        " > repeat 40",
        "repeat 40 > first",
        " > while 3",
        "while 3 > test",
        "test > compute",
        "while 3 > copy",
        "copy > sync",
        "copy > exchange",
        " > pipeline 4",
        "pipeline 4 > stage",
        "stage > compute",
        " > repeat 2",
        "repeat 2 > copy",
        " > overlap",
        "overlap > copy",
        " > test",
    ];
    assert_eq!(BTreeSet::from_iter(rows.lines()), BTreeSet::from(expected));
    assert_eq!(rows.lines().count(), written);
}
