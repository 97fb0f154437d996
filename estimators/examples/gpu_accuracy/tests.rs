//! The example on rows made up here.

use vertexcost::Target;

use crate::pooled::Pooled;
use crate::sets::{Case, Set};

const GEMM: &str =
    "gpu,op,kernel_id,batch,m,n,k,grid_x,grid_y,grid_z,block_x,block_y,block_z,bytes";

fn case(set: Set, heading: &str, row: &str) -> Case {
    set.parse(format!("{heading}\n{row}\n").as_bytes(), "rows.csv").unwrap().remove(0)
}

fn small(gpu: &str, elements: u64) -> Case {
    let row = format!("{gpu},stream,{elements},256,{},{}", elements / 256 + 1, 16 * elements);
    case(Set::Small, "gpu,launch,elements,block_threads,grid_blocks,bytes", &row)
}

#[test]
fn an_unmeasured_gpu_learns_from_its_family() {
    let planted = |gpu: &str| {
        let start = Pooled::fit([].iter()).unwrap().constants(&Target::preset(gpu).unwrap());
        let target = start.unwrap().on(&Target::preset(gpu).unwrap()).unwrap();
        target.with("launch_us", 6).unwrap()
    };
    let mut cases: Vec<_> = (12..28).map(|power| small("a100_sxm_80", 1 << power)).collect();
    for case in &mut cases {
        case.measured_us = case.time_us(&planted("a100_sxm_80"), 0.0).unwrap();
    }
    let sibling = small("a100_pcie_40", 4096);
    let constants = Pooled::fit(cases.iter()).unwrap().constants(&sibling.preset).unwrap();
    let predicted = sibling.time_us(&constants.on(&sibling.preset).unwrap(), 0.0).unwrap();
    let truth = sibling.time_us(&planted("a100_pcie_40"), 0.0).unwrap();
    assert!((predicted / truth - 1.0).abs() < 0.1, "{predicted} against {truth}");
}

#[test]
fn the_grid_tells_an_unnamed_kernels_tile() {
    let unnamed = case(Set::Gemm, GEMM, "l4,linear,-1,1,1024,4096,512,32,16,1,128,1,1,1");
    let tile = |side| unnamed.kernel.vertex.field(side).unwrap().value::<u64>().unwrap();
    assert_eq!([tile("tile_m"), tile("tile_n")], [64, 128]);
}

#[test]
fn a_bad_row_is_reported_with_its_line() {
    let text = format!("{GEMM}\nl5,linear,-1,1,64,64,64,1,1,1,128,1,1,1\n");
    let error = Set::Gemm.parse(text.as_bytes(), "rows.csv").err().unwrap().to_string();
    assert!(error.starts_with("rows.csv:2: unknown target `l5`"), "{error}");
}
