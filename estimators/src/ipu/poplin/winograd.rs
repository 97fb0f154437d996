//! The one Winograd vertex that has a model. The others are in the table of unmodelled families.

use vertexcost::Family;
use vertexcost::prelude::*;

use crate::ipu::listing::family;
use crate::ipu::reference;

const PATCH: u64 = 4 * 4;

pub(super) fn families() -> Vec<Family> {
    let description = "Transforms 4x4 input patches for a Winograd convolution";
    vec![family::<Patches>("poplin::WgdDataTransform", "float|half, 4, 4, 3, 3", description)]
}

#[derive(Fields)]
#[codelet(template(FPType, patchSizeX, patchSizeY, kernelX, kernelY))]
#[parameter(patches = 1..=4096, examples = [1, 3])]
#[parameter(channels = 1..=4096, examples = [8, 7])]
struct Patches<'v> {
    #[field("Vector<Input<Vector<{FPType}>>> dIn", min = 1, from = (PATCH * patches, channels))]
    input: Jagged<'v>,
    #[field("Vector<Output<Vector<{FPType}>>> dTf", same_size = input)]
    out: Jagged<'v>,
}

impl Costed for Patches<'_> {
    fn cost(&self, target: &Target) -> Result<Cost> {
        let elements =
            self.input.size() / PATCH * self.input.row_sizes().next().unwrap_or_default();
        Ok(reference::start(target)?
            .term("setup", 13)
            .term("transform", 56 * elements.div_ceil(reference::lanes(self.input.element_type())))
            .flops(32 * elements)
            .caveat(
                "PopLibs calls its Winograd vertices unsupported, and their estimators incorrect",
            ))
    }
}
