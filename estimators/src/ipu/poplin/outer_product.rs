//! `OuterProduct`: every input times every weight.

use vertexcost::Family;
use vertexcost::prelude::*;

use crate::ipu::listing::{FLOATS, family};
use crate::ipu::reference;

pub(super) fn families() -> Vec<Family> {
    let description = "Every input times every weight: a convolution of one input channel";
    vec![family::<OuterProduct>("poplin::OuterProduct", FLOATS, description)]
}

#[derive(Fields)]
#[codelet("poplin::OuterProduct", template(T))]
#[parameter(n = 1..=65_535, examples = [1, 49, 1000])]
#[parameter(channels = 1..=4096, examples = [5, 16, 64])]
#[parameter(groups = 1..=256, default = 1, examples = [1, 4, 2])]
struct OuterProduct<'v> {
    #[field("Input<Vector<{T}>> in", from = n)]
    input: Vector<'v>,
    #[field("Input<Vector<{T}, ONE_PTR, 8>>", size = out.size() * channels)]
    weights: Vector<'v>,
    #[field(
        "Vector<Output<Vector<{T}, ONE_PTR, 8>>>",
        row_size = input.size() * channels,
        from = (groups, n * channels)
    )]
    out: Jagged<'v>,
    #[field("unsigned chansPerGroup", min = 1, from = channels)]
    channels: Count,
}

impl Costed for OuterProduct<'_> {
    fn cost(&self, target: &Target) -> Result<Cost> {
        let element = self.input.element_type();
        // The second is for two weights outside the pipelined loop.
        let (row, scalar_pair) = if element == ElementType::Float { (11, 4) } else { (10, 5) };
        let (vectors, left_over) = self.channels.div_rem(reference::lanes(element));
        let is_pipelined = left_over == 0 && (3..=510).contains(&vectors.get()?);
        let (setup, multiply) =
            if is_pipelined { (3, vectors) } else { (10, self.channels * scalar_pair / 2) };
        let inputs = self.out.size() * self.input.size();
        Ok(reference::start(target)?
            .term("setup", 25)
            .term("row setup", row * self.out.size())
            .term("input setup", inputs * setup)
            .term("multiply", inputs * multiply)
            .flops(self.out.element_count()))
    }
}
