//! Files as people write them get the right answer, or an error that names the cause.

use crate::support::{Run, vertexcost};

fn score(csv: &str) -> Run {
    let options = ["--codelet=BinaryOp1D<ADD,float>", "--target=ipu-mk2", "--json"];
    vertexcost(&[&["score", "-"], &options[..]].concat(), csv)
}

#[track_caller]
fn assert_refused(run: &Run, says: &str) {
    assert!(run.status == 2 && run.stderr.contains(says), "{}{}", run.stdout, run.stderr);
}

#[test]
fn a_time_stamp_is_no_duration() {
    for heading in ["timestamp (s)", "Time Stamp [ms]", "TimeStamp (us)", "time since boot (s)"] {
        assert_refused(&score(&format!("n,{heading}\n10,1700000000\n")), heading);
    }
}

#[test]
fn stray_quotes_swallow_no_rows() {
    let rows = |second: &str, fourth: &str| {
        score(&format!("n,cycles,note\n1,90,a\n2,90,{second}\n3,90,b\n4,90,{fourth}\n5,90,c\n"))
    };
    assert_refused(&rows("\"open", "5\" disk"), "<stdin>:3: a quote");
    assert_refused(&rows("\"open", "5\""), "<stdin>:3: a quote");
    assert_refused(&score("note,n,cycles\n\"open,1,90\n5\" disk,2,90\n"), "<stdin>:2: a quote");
    assert_eq!(rows("\"two\nlines, \"\"quoted\"\", and, more\"", "5\" disk").json()["samples"], 5);
}

fn estimate(graph: &str) -> Run {
    vertexcost(&["estimate", "-", "--json"], graph)
}

#[test]
fn a_declared_codelet_needs_no_namespace() {
    let graph = |names: &[&str], used: &str| {
        let declared = names.iter().map(|name| format!("codelets.'{name}'.kind = 'multi'\n"));
        let vertex = format!("{{ codelet = '{used}', tile = 0, fixed_cycles = 7 }}");
        let sets = format!("compute_sets = [{{ name = 's', vertices = [{vertex}] }}]");
        estimate(&format!("format = 1\ntarget = 'ipu-mk2'\n{}{sets}", String::from_iter(declared)))
    };
    for used in ["Dot<float>", "my::Dot< float >"] {
        let profile = graph(&["my::Dot<float>", "my::Dot<half>"], used).json();
        assert_eq!(profile["compute_sets"][0]["codelets"][0]["name"], "my::Dot<float>");
    }
    assert_refused(&graph(&["a::Dot<float>", "b::Dot<float>"], "Dot<float>"), "give its namespace");
}

#[test]
fn a_whole_number_may_have_an_exponent() {
    let graph = |bytes: &str| {
        estimate(&format!(
            "format = 1\ntarget = 'a40'
            codelets.K = {{ kind = 'kernel', resources = {{ shared_bytes = {bytes} }} }}
            [[compute_sets]]
            name = 's'
            [[compute_sets.vertices]]
            codelet = 'K'
            fixed_cycles = 7
            launch = {{ grid = {bytes}, block = [{bytes}], dynamic_shared = {bytes} }}"
        ))
    };
    assert_eq!(graph("1e3").json(), graph("1000").json());
    assert_refused(&graph("1.5"), "whole number");
}

#[test]
fn a_comment_in_json_is_named() {
    for graph in ["// mine\n{\"format\": 1}", "/* mine */ {}", "{\n  // mine\n  \"format\": 1}"] {
        assert_refused(&estimate(graph), "JSON: it has no comments");
    }
}

#[test]
fn a_plot_holds_no_character_that_xml_forbids() {
    let target = "format = 1\nbase = 'ipu-mk2'\nname = \"a\\uFFFE\\uFFFFz\"";
    let plot = vertexcost(&["sweep", "Fill<float>", "--target", "-", "--plot", "-"], target).stdout;
    assert!(plot.contains(r"a\u{fffe}\u{ffff}z") && !plot.contains(['\u{fffe}', '\u{ffff}']));
}
