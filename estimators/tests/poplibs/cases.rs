//! `vertexcost batch` gives the cycles and FLOPs that PopLibs computed.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::support::{root, vertexcost};

/// Compares every case in the folder's JSON Lines files, and returns their codelets.
fn assert_exact(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files: BTreeSet<_> =
        entries.filter(|path| path.extension().is_some_and(|end| end == "jsonl")).collect();
    let text: String = files.iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    let cases: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(!cases.is_empty(), "there are no cases in {}", folder.display());

    // The command never sees the answers.
    let questions = cases.iter().map(|case| {
        let mut question = case.as_object().unwrap().clone();
        question.retain(|key, _| key != "cycles" && key != "flops");
        format!("{}\n", Value::from(question))
    });
    let run = vertexcost(&["batch", "-", "--json"], questions.collect::<String>());
    let answers = run.json_lines();
    assert_eq!(answers.len(), cases.len(), "{}", run.stderr);

    let differs = |(case, answer): &(&Value, &Value)| {
        ["cycles", "flops"].iter().any(|key| !case[key].is_u64() || case[key] != answer[key])
    };
    let wrong = cases.iter().zip(&answers).filter(differs);
    let wrong: Vec<_> = wrong.map(|(case, answer)| format!("{case}\n  gave {answer}")).collect();
    assert!(wrong.is_empty(), "{} of {} differ:\n{}", wrong.len(), cases.len(), wrong.join("\n"));
    assert_eq!(run.status, 0);
    cases.iter().map(|case| case["codelet"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_cases_of_every_family_are_exact() {
    let codelets = assert_exact(&root().join("estimators/tests/poplibs/cases"));
    assert_eq!(codelets.len(), 3397);
    let tested: BTreeSet<_> = codelets.iter().map(|name| name.split_once('<').unwrap().0).collect();
    assert_eq!(tested, crate::families().map(|family| family.name()).collect());
}
