//! A three-layer perceptron on the 1,472 tiles of an IPU Mk2, made of PopLibs' vertices.
//!
//! `cargo run --release --example mlp -- [PAGE.html]` prints its profile, and writes the page.

use std::ops::Range;

use vertexcost::graph::{ComputeSet, Graph, Mapping, Program, Region, Variable};
use vertexcost::{ElementType, Registry, Result, Target};

/// The tiles form a grid: each row of it takes a block of the batch, and each column some of a
/// layer's outputs.
const BLOCKS: u64 = 92;
const COLUMNS: u64 = 16;
const BLOCK_ROWS: u64 = 48;
/// The convolution vertex takes channels in groups of this many.
const GROUP: u64 = 16;
/// One group of channels for one block of the batch. Activations are stored as [block][group].
const PANEL: u64 = BLOCK_ROWS * GROUP;
const WIDTHS: [u64; 4] = [768, 1024, 1024, 256];

/// Panels `groups` of one block, in activations that are `width` channels wide.
fn panels(width: u64, block: u64, groups: Range<u64>) -> Range<u64> {
    let first = block * width / GROUP;
    (first + groups.start) * PANEL..(first + groups.end) * PANEL
}

fn add_activations(graph: &mut Graph, name: &str, width: u64) -> Result<Variable> {
    graph.add_variable(name, ElementType::Half, BLOCKS * BLOCK_ROWS * width, Mapping::linear())
}

fn add_layer(
    graph: &mut Graph,
    registry: &Registry,
    layer: usize,
    input: Variable,
) -> Result<(Variable, [ComputeSet; 3])> {
    let (inputs, outputs) = (WIDTHS[layer - 1], WIDTHS[layer]);
    let (in_groups, out_groups) = (inputs / GROUP, outputs / GROUP / COLUMNS);
    let output = add_activations(graph, &format!("activations {layer}"), outputs)?;
    let mut add = |name, size| {
        graph.add_variable(&format!("{name} {layer}"), ElementType::Half, size, Mapping::linear())
    };
    let (weights, biases) = (add("weights", inputs * outputs)?, add("biases", outputs)?);
    let mut set = |name| graph.add_compute_set(&format!("{name} {layer}"));
    let sets = [set("multiply")?, set("bias")?, set("relu")?];

    let multiply = registry.get("ConvPartial1x1Out<half,half,true,true,16,4,false>")?;
    let add_bias = registry.get("BinaryOp2DInPlace<ADD,half>")?;
    let relu = registry.get("UnaryOp1DInPlace<RELU,half>")?;
    // The model's space works out the work list and the other encoded fields.
    let shape = multiply.vertex([
        ("positions", BLOCK_ROWS),
        ("in_groups", in_groups),
        ("out_groups", out_groups),
    ])?;

    for tile in 0..BLOCKS * COLUMNS {
        let (block, column) = (tile / COLUMNS, tile % COLUMNS);
        let own = column * out_groups..(column + 1) * out_groups;
        let own_output = panels(outputs, block, own.clone());
        let own_weights = own.start * GROUP * inputs..own.end * GROUP * inputs;
        graph.add_vertex(sets[0], &multiply, tile, |v| {
            v.like(&shape)
                .connect_all("in", rows(input, panels(inputs, block, 0..in_groups), PANEL))
                .connect_all("weights", rows(weights, own_weights, GROUP * GROUP))
                .connect_all("out", rows(output, own_output.clone(), PANEL))
        })?;
        // Each of six workers adds a group's biases to some of the rows of each panel.
        for (group, panel) in own.zip(own_output.clone().step_by(PANEL as usize)) {
            for part in (panel..panel + PANEL).step_by(PANEL as usize / 6) {
                let bias = biases.slice(group * GROUP..(group + 1) * GROUP);
                graph.add_vertex(sets[1], &add_bias, tile, |v| {
                    v.connect_all("in1Out", rows(output, part..part + PANEL / 6, GROUP))
                        .connect_all("in2", [bias; BLOCK_ROWS as usize / 6])
                })?;
            }
        }
        graph.add_vertex(sets[2], &relu, tile, |v| {
            v.connect("inOut", output.slice(own_output)).value("n", out_groups * PANEL)
        })?;
    }
    Ok((output, sets))
}

/// `range` of a variable, cut into rows of `size`.
fn rows(variable: Variable, range: Range<u64>, size: u64) -> impl Iterator<Item = Region> {
    range.step_by(size as usize).map(move |start| variable.slice(start..start + size))
}

fn build() -> Result<Graph> {
    let registry = vertexcost_estimators::registry();
    let mut graph = Graph::new(&Target::preset("ipu-mk2")?);
    let mut activations = add_activations(&mut graph, "input", WIDTHS[0])?;
    let mut steps = Vec::new();
    for layer in 1..WIDTHS.len() {
        let (output, sets) = add_layer(&mut graph, &registry, layer, activations)?;
        steps.extend(sets);
        activations = output;
    }
    graph.set_program(Program::repeat(100, Program::sequence(steps)))?;
    Ok(graph)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let profile = build()?.profile()?;
    println!("{profile}");
    if let Some(page) = std::env::args_os().nth(1) {
        std::fs::write(page, profile.to_html())?;
    }
    Ok(())
}

#[test]
fn it_does_the_networks_arithmetic_on_every_tile() -> Result<()> {
    let profile = build()?.profile()?;
    let per_row: u64 = WIDTHS.windows(2).map(|layer| 2 * layer[0] * layer[1] + 2 * layer[1]).sum();
    assert_eq!(profile.flops(), u128::from(100 * BLOCKS * BLOCK_ROWS * per_row));
    assert!(profile.steps().all(|step| step.tiles_used() == 1472));
    assert!(profile.memory().is_some_and(|memory| memory.fits()));
    Ok(())
}
