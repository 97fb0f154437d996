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

#[test]
#[ignore = "needs gcc"]
fn code_that_is_not_in_a_function_is_not_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let build = |source: &str, flags: &str, files: &[&str]| {
        std::fs::write(folder.path().join("a.c"), source).unwrap();
        run(folder.path(), &format!("gcc -O2 -fstack-usage {flags} -c a.c"));
        read_call_graph(files.iter().map(|file| folder.path().join(file)))
    };
    let out_of_line = r#"void entry(void) {
        __asm__ volatile("jmp 1f\n.subsection 1\n1: call big\njmp 2f\n.previous\n2:");
    }"#;
    let bound = build(out_of_line, "", &["a.o", "a.su"]).unwrap().bound("entry").unwrap();
    assert_eq!(bound.bytes(), None, "{bound}");
    let error = build("void hook(void) {}", "-flto", &["a.o"]).unwrap_err();
    assert!(error.message().contains("-fno-lto"), "{error}");
}
