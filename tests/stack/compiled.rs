//! The macros in objects compiled on the spot. Run by `.ci/compare/stack.sh`.

use std::path::Path;

use vertexcost::file::read_call_graph;
use vertexcost::stack::{CallGraph, ReasonKind};

use crate::FIXTURES;
use crate::tools::{HEADER_FOLDER, run};

/// Compares the fixture `annotated`, built without and with its annotations.
fn check(what: &str, build: impl Fn(&Path, bool) -> &'static str) {
    let folder = tempfile::tempdir().unwrap();
    let [plain, annotated]: [CallGraph; 2] = [false, true].map(|annotated| {
        let files = build(folder.path(), annotated).split(' ');
        read_call_graph(files.map(|file| folder.path().join(file))).unwrap()
    });
    let kinds = |entry| -> Vec<_> {
        plain.bound(entry).unwrap().reasons().iter().map(|reason| reason.kind()).collect()
    };
    assert_eq!(kinds("recurses"), [ReasonKind::Recursion], "{what}");
    assert_eq!(kinds("points"), [ReasonKind::IndirectCall], "{what}");

    let bytes = |graph: &CallGraph, entry| graph.bound(entry).unwrap().bytes().expect(what);
    let own = |entry| plain.bound(entry).unwrap().path()[0].bytes().unwrap();
    assert!(bytes(&plain, "large") > 2000, "{what}");
    assert_eq!(bytes(&annotated, "recurses"), own("recurses") + 4096, "{what}");
    assert_eq!(bytes(&annotated, "points"), own("points") + bytes(&plain, "large"), "{what}");
    assert_eq!(bytes(&plain, "supervises"), own("supervises") + bytes(&plain, "work"), "{what}");
    let split = annotated.bound("supervises").unwrap();
    let expected = (Some(own("supervises")), Some(bytes(&plain, "work")));
    assert_eq!((split.bytes(), split.worker_bytes()), expected, "{what}");
}

#[test]
#[ignore = "needs gcc, g++ and clang-19"]
fn the_macros_work_in_c_and_cpp() {
    for (compiler, object, program) in [
        ("gcc -fstack-usage", "a.o a.su", "a.so a.su"),
        ("g++ -fstack-usage -x c++", "a.o a.su", "a.so a.su"),
        ("clang-19 -fstack-size-section", "a.o", "a.so"),
        ("clang-19 -fstack-size-section -x c++", "a.o", "a.so"),
    ] {
        for (level, files) in [(0, object), (2, object), (2, program)] {
            let compile = format!(
                "{compiler} -O{level} -fPIC -I {HEADER_FOLDER} -c {FIXTURES}/annotated.c -o a.o"
            );
            check(&format!("{compile}: {files}"), |folder, annotated| {
                run(folder, &format!("{compile} {}", if annotated { "-DANNOTATED" } else { "" }));
                run(folder, "gcc -shared -nostdlib -Wl,--gc-sections,-z,now a.o -o a.so");
                files
            });
        }
    }
}

#[test]
#[ignore = "needs an ELF host"]
fn the_macros_work_in_rust() {
    let rustc =
        "env RUSTC_BOOTSTRAP=1 rustc --edition 2024 --crate-type lib -Z emit-stack-sizes -O";
    for (output, file) in [("--emit obj -o a.o", "a.o"), ("-o liba.rlib", "liba.rlib")] {
        check(output, |folder, annotated| {
            let cfg = if annotated { "--cfg annotated" } else { "" };
            run(folder, &format!("{rustc} {cfg} {FIXTURES}/annotated.rs {output}"));
            file
        });
    }
}
