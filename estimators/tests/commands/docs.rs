//! The manual is true: its commands run and print what it shows, and its links lead somewhere.
//! Its Rust examples are doctests.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::root;

fn pages() -> Vec<(PathBuf, String)> {
    let docs = root().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain([root().join("README.md")]);
    let pages = pages.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), read_to_string(path).unwrap())).collect()
}

/// The words after the opening fence of each code block, and its text.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn output_of(command: &str) -> (Option<i32>, String) {
    let folder = Path::new(env!("CARGO_BIN_EXE_vertexcost")).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    let command = command.replace("cargo run --release -- ", "vertexcost ");
    let mut shell = Command::new("sh");
    let output = shell.args(["-c", &command]).env("PATH", path).current_dir(root()).output();
    let output = output.unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
#[cfg_attr(not(unix), ignore = "the commands are written for a POSIX shell")]
fn commands_print_what_is_shown() {
    std::fs::create_dir_all(root().join("target")).unwrap();
    let mut commands = 0;
    for (path, page) in pages() {
        for (_, block) in blocks(&page).filter(|&(language, _)| language == "console") {
            for run in format!("\n{}", block.replace("\\\n", " ")).split("\n$ ").skip(1) {
                let (command, shown) = run.split_once('\n').unwrap_or((run, ""));
                let (status, output) = output_of(command);
                let place = format!("{}: {command}\n{output}", path.display());
                assert!(status == Some(0) || !shown.is_empty(), "failed in {place}");
                for part in shown.lines().flat_map(|line| line.split("...")).map(squeezed) {
                    assert!(squeezed(&output).contains(&part), "no `{part}` in {place}");
                }
                commands += 1;
            }
        }
    }
    assert!(commands >= 10, "found only {commands} commands");
}

/// A block fenced as ```` ```toml examples/x.toml ```` quotes that file.
#[test]
fn quoted_files_are_quoted_exactly() {
    let mut quotes = 0;
    for (path, page) in pages() {
        for (words, block) in blocks(&page) {
            let Some((_, file)) = words.split_once(' ') else { continue };
            let text = read_to_string(root().join(file)).unwrap();
            assert!(squeezed(&text).contains(&squeezed(block)), "{}:\n{block}", path.display());
            quotes += 1;
        }
    }
    assert!(quotes >= 3, "found only {quotes} quotations");
}

#[test]
fn every_page_is_listed_and_its_rust_is_tested() {
    let readme = read_to_string(root().join("README.md")).unwrap();
    let doctests = read_to_string(root().join("estimators/src/manual.rs")).unwrap();
    for (path, page) in pages().into_iter().filter(|(path, _)| !path.ends_with("README.md")) {
        let name = path.file_name().unwrap().to_str().unwrap();
        assert!(readme.contains(&format!("(docs/{name})")), "the README does not list {name}");
        let has_rust = blocks(&page).any(|(language, _)| language == "rust");
        assert!(!has_rust || doctests.contains(&format!("\"{name}\"")), "{name} has no doctests");
    }
}

#[test]
fn links_lead_to_files() {
    for (path, page) in pages() {
        let prose = page.split("\n```").step_by(2).flat_map(|text| text.split('`').step_by(2));
        for link in prose.flat_map(|text| text.split("](").skip(1)) {
            let file = link.split([')', '#']).next().unwrap();
            let is_there = file.contains("://") || path.with_file_name(".").join(file).exists();
            assert!(is_there, "{} links to {file}", path.display());
        }
    }
}
