//! Help, completions, colour and pipes.

use std::process::{Command, Stdio};

use crate::support::vertexcost;

fn commands() -> Vec<String> {
    let help = vertexcost(&["--help"], "").stdout;
    let listed = help.lines().take_while(|line| *line != "Options:");
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split_whitespace().next());
    names.map(str::to_owned).collect()
}

#[test]
fn every_command_has_an_example_and_is_completed() {
    let script = vertexcost(&["completions", "bash"], "").stdout;
    assert!(commands().len() >= 16);
    for command in commands() {
        let help = vertexcost(&[&command, "--help"], "").stdout;
        let (_, example) = help.split_once("Example").unwrap_or_default();
        assert!(example.contains(&format!("vertexcost {command}")), "{help}");
        assert!(script.contains(&command));
    }
}

#[test]
fn bad_usage_exits_with_2() {
    assert_eq!(vertexcost(&["estimat"], "").status, 2);
    assert_eq!(vertexcost(&["estimate", "no-such-file.toml"], "").status, 2);
}

#[test]
fn no_color_wins() {
    let has_colour = |variables: &[(&str, &str)]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vertexcost"));
        let output = command.arg("--help").env_clear().envs(variables.iter().copied()).output();
        output.unwrap().stdout.contains(&0x1b)
    };
    assert!(has_colour(&[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = Command::new(env!("CARGO_BIN_EXE_vertexcost"));
    command.args(["sweep", "BinaryOp1D<ADD,float>", "n=0..2000"]);
    let output = command.stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}
