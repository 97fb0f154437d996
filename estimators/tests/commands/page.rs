//! Users' names stay text in every output, and the page works in a browser.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::vertexcost;

const NAME: &str = "=1+\"<script>document.title='ran'</script>\"\u{1b}[2J";

/// A graph whose target, variable and compute set all have the awkward name.
fn graph() -> String {
    let vertex = |tiles: [u64; 2], n: u64| {
        let fields = json!({"inOut": {"size": n}, "n": {"value": n}});
        json!({"codelet": "UnaryOp1DInPlace<RELU,half>", "tile_range": tiles, "fields": fields})
    };
    json!({
        "format": 1,
        "target": {"base": "ipu-mk2", "name": NAME},
        "variables": {NAME.replace('[', ""): {"type": "half", "size": 100_000, "tiles": "linear"}},
        "compute_sets": [{"name": NAME, "vertices": [vertex([0, 700], 900), vertex([700, 1400], 90)]}],
    })
    .to_string()
}

fn write_page(folder: &Path) -> String {
    let page = folder.join("page.html").to_str().unwrap().to_owned();
    let run = vertexcost(&["estimate", "-", "--html", &page], graph());
    assert_eq!(run.status, 0, "{}", run.stderr);
    page
}

#[test]
fn names_stay_text_in_the_terminal() {
    let printed = vertexcost(&["estimate", "-"], graph()).stdout;
    assert!(printed.contains("<script>") && !printed.contains('\u{1b}'));
    let refused = vertexcost(&["codelets", NAME], "").stderr;
    assert!(refused.contains("<script>") && !refused.contains('\u{1b}'));
}

#[test]
fn names_are_no_formulas_in_csv() {
    let printed = vertexcost(&["estimate", "-", "--csv"], graph()).stdout;
    let row = csv::Reader::from_reader(printed.as_bytes()).into_records().next().unwrap().unwrap();
    assert!(row[0].starts_with("'=1+\"<script>"), "{printed}");
}

#[test]
fn names_stay_text_in_pages_and_plots() {
    let folder = tempfile::tempdir().unwrap();
    let page = std::fs::read_to_string(write_page(folder.path())).unwrap();
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script>document"));
    assert!(!page.contains("src=") && !page.contains("href=\"http"), "it must work offline");

    let [target, plot] = ["target.json", "plot.svg"].map(|name| folder.path().join(name));
    std::fs::write(&target, json!({"format": 1, "base": "ipu-mk2", "name": NAME}).to_string())
        .unwrap();
    let [target, file] = [&target, &plot].map(|path| path.to_str().unwrap());
    let sweep = ["sweep", "BinaryOp1D<ADD,half>", "n=1,9", "--target", target, "--plot", file];
    assert_eq!(vertexcost(&sweep, "").status, 0);
    let plot = std::fs::read_to_string(plot).unwrap();
    assert!(
        plot.contains("&lt;script&gt;") && !plot.contains("<script") && !plot.contains('\u{1b}')
    );
}

#[test]
#[ignore = "needs Chromium; .ci/compare/browser.sh runs it"]
fn chromium_draws_the_page() {
    let folder = tempfile::tempdir().unwrap();
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--dump-dom"]);
    // Chromium does not start as root with its sandbox.
    if Command::new("id").arg("-u").output().unwrap().stdout == b"0\n" {
        chromium.arg("--no-sandbox");
    }
    chromium.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    let output = chromium.arg(format!("file://{}", write_page(folder.path()))).output().unwrap();
    let document = String::from_utf8(output.stdout).unwrap();
    assert!(document.contains("&lt;script&gt;"), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(!document.contains("<title>ran"));
    // The page's script sizes the two heat maps and writes their captions.
    assert_eq!(document.matches("<canvas width=").count(), 2);
    assert!(document.contains("From 0 cycles to ") && document.contains(" bytes; darker is more."));
}
