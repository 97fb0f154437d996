//! No output replaces what it should not, and no closed pipe hides a failed check.

use std::process::{Command, Stdio};

use crate::support::{Run, root};

/// A folder of inputs, and a shell in it where `vc` is the command.
struct Desk(tempfile::TempDir);

const FILES: [(&str, &str); 4] = [
    ("t.toml", "format = 1\nbase = 'ipu-mk2'"),
    ("g.toml", "format = 1\ntarget = 't.toml'"),
    ("c.toml", "format = 1\ntarget = 'ipu-mk2'\n[codelets.'popops::BinaryOp1D<ADD,float>']"),
    ("log", "earlier\n"),
];

impl Desk {
    fn new() -> Self {
        let desk = Self(tempfile::tempdir().unwrap());
        FILES.iter().for_each(|(name, text)| desk.write(name, text));
        let samples = std::fs::read_to_string(root().join("examples/add_measured.jsonl"));
        desk.write("m.jsonl", &samples.unwrap());
        desk
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn shell(&self, line: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("vc() {{ \"$0\" \"$@\"; }}; {line}")]);
        shell.arg(env!("CARGO_BIN_EXE_vertexcost")).env("ROOT", root()).current_dir(&self.0);
        shell
    }

    fn run(&self, line: &str) -> Run {
        let output = self.shell(line).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(String::from_utf8);
        let status = output.status.code().unwrap();
        Run { status, stdout: stdout.unwrap(), stderr: stderr.unwrap() }
    }

    fn status_when_nobody_reads(&self, line: &str) -> Option<i32> {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        self.shell(line).stdout(writer).stderr(Stdio::null()).status().unwrap().code()
    }
}

#[test]
fn no_input_and_no_other_output_is_replaced() {
    for (line, says) in [
        ("vc calibrate m.jsonl --target t.toml -o t.toml", "t.toml: this is the input"),
        ("vc score m.jsonl --calibration c.toml --plot c.toml", "this is the input"),
        ("vc calibrate - -o m.jsonl < m.jsonl", "this is the input"),
        ("vc estimate g.toml --html new --trace ./t.toml", "this is the input"),
        ("ln -s t.toml link; vc sweep 'Fill<float>' --target t.toml --plot link", "the input"),
        ("ln g.toml link; vc estimate g.toml --html link", "this is the input"),
        ("vc batch m.jsonl >> m.jsonl", "standard output goes to this input"),
        ("vc estimate g.toml --html new --trace ./new", "two outputs"),
        ("ln -s new link; vc calibrate m.jsonl -o new --plot link", "two outputs"),
        ("vc estimate g.toml --html - --trace /dev/stdout", "two outputs"),
        ("chmod a-w log; vc calibrate m.jsonl --plot new -o log", "log: the file is read-only"),
        ("vc batch - --target - < t.toml", "only once"),
        ("cat t.toml | vc batch /dev/stdin --target -", "only once"),
    ] {
        let desk = Desk::new();
        let samples = desk.read("m.jsonl");
        let run = desk.run(line);
        assert!(run.status == 2 && run.stderr.contains(says), "{line}: {}", run.stderr);
        assert!(run.stdout.is_empty() && !desk.0.path().join("new").exists(), "{line}");
        assert_eq!(desk.read("m.jsonl"), samples, "{line}");
        FILES.iter().for_each(|(name, text)| assert_eq!(desk.read(name), *text, "{line}"));
    }
}

#[test]
fn a_log_is_appended_to() {
    for to in ["/dev/stdout >> log", "/dev/stderr 2>> log", "/dev/fd/3 3>> log"] {
        let desk = Desk::new();
        let calibration = desk.run("vc calibrate m.jsonl -o -").stdout;
        assert_eq!(desk.run(&format!("vc calibrate m.jsonl -o {to}")).status, 0);
        assert_eq!(desk.read("log"), format!("earlier\n{calibration}"), "{to}");
    }
}

#[test]
fn a_file_on_standard_output_stands_alone() {
    let desk = Desk::new();
    assert!(desk.run("vc estimate g.toml --trace -").json().is_object());
    assert!(desk.run("vc score m.jsonl --plot -").stdout.trim_end().ends_with("</svg>"));
    let discarded = desk.run("vc estimate g.toml --html /dev/null --trace /dev/null --json");
    assert!(discarded.json()["compute_sets"].is_array());
}

#[test]
fn a_failed_check_outlasts_a_closed_pipe() {
    let desk = Desk::new();
    let points = |cycles: u64| {
        format!("{{\"clock_cycles\": {cycles}, \"unit\": \"clock_cycles\"}}\n").repeat(5000)
    };
    desk.write("old", &points(100));
    desk.write("new", &points(200));
    let vertices = "vertices = [{ codelet = 'V', tile = 0, fixed_cycles = 9 }]";
    let sets: String =
        (0..500).map(|n| format!("[[compute_sets]]\nname = 's{n}'\n{vertices}\n")).collect();
    desk.write("sets", &format!("{}\ncodelets.V.kind = 'worker'\n{sets}", FILES[1].1));
    desk.write("batch", &format!("{}{{}}\n", desk.read("m.jsonl").repeat(2000)));
    let stack = "vc stack \"$ROOT/tests/fixtures/stack/codelet.o\" --json --limit 1";
    let entries = " --entry scale".repeat(1000);
    for (line, status) in [
        ("vc diff old new --threshold 1 --csv", 1),
        ("vc diff old new --threshold 100 --csv", 0),
        ("vc estimate sets --max-cycles 1 --json", 1),
        ("vc estimate sets --max-cycles 1 --trace -", 1),
        ("vc estimate sets --trace -", 0),
        (&format!("{stack}{entries}"), 1),
        ("vc batch batch --json", 1),
        ("yes \"$(cat m.jsonl)\" | vc batch -", 0),
    ] {
        assert_eq!(desk.status_when_nobody_reads(line), Some(status), "{line}");
    }
}
