//! `Cast1D` and `Cast2D`.

use vertexcost::ElementType::{
    Char, Float, Half, Int, LongLong, Short, SignedChar, UnsignedChar, UnsignedLongLong,
};
use vertexcost::prelude::*;
use vertexcost::{Family, Loop};

use crate::ipu::reference::{
    self, MOST_ELEMENTS, TYPES_OF_64_BITS, TYPES_TO_32_BITS, length, shape,
};
use crate::ipu::tailed_loop::TailedLoop;

pub(super) fn families() -> Vec<Family> {
    let narrow = || TYPES_TO_32_BITS.into_iter().chain(["short", "unsigned short"]);
    // Only integers widen to 64 bits, and nothing narrows from there.
    let instances = || {
        narrow().flat_map(move |from| {
            let wide =
                TYPES_OF_64_BITS.into_iter().filter(move |_| !matches!(from, "float" | "half"));
            narrow().chain(wide).map(move |to| [from, to])
        })
    };
    [Cast1D::family(), Cast2D::family()].map(|family| family.with_instances(instances())).into()
}

#[derive(Fields)]
#[codelet("popops::Cast1D", template(SrcType, DstType), kind = Multi)]
#[parameter(n = length(MOST_ELEMENTS))]
struct Cast1D<'v> {
    #[template(Conversion::new(SrcType.parse()?, DstType.parse()?))]
    code: &'v Conversion,
    #[field("Input<Vector<{SrcType}, ONE_PTR{code.read}>>", from = n)]
    src: Vector<'v>,
    #[field("Output<Vector<{DstType}, ONE_PTR{code.write}>>", same_size = src)]
    dst: Vector<'v>,
    #[field("unsigned numElems", length_of = src)]
    length: Scalar<'v>,
}

impl Costed for Cast1D<'_> {
    fn cost(&self, target: &Target) -> Result<Cost> {
        let (share, workers) = reference::share(self.src.size(), target)?;
        let (convert, tail) = self.code.inner.run(share);
        Ok(reference::start(target)?
            .term("launch", 12)
            .term("worker setup", workers * (18 + self.code.setup))
            .term("convert", workers * convert)
            .term("tail", workers * tail)
            .flops(self.code.inner.flops * self.src.size()))
    }
}

#[derive(Fields)]
#[codelet("popops::Cast2D", template(SrcType, DstType))]
#[parameter(rows[] = shape(MOST_ELEMENTS))]
struct Cast2D<'v> {
    #[template(Conversion::new(SrcType.parse()?, DstType.parse()?))]
    code: &'v Conversion,
    #[field("Vector<Input<Vector<{SrcType}, ONE_PTR{code.read}>>, ONE_PTR>", from = rows)]
    src: Jagged<'v>,
    #[field("Vector<Output<Vector<{DstType}, SPAN{code.write}>>>", same_size = src)]
    dst: Jagged<'v>,
}

impl Costed for Cast2D<'_> {
    fn cost(&self, target: &Target) -> Result<Cost> {
        self.code.inner.by_rows("convert", [5, 11 + self.code.setup], self.src, target)
    }
}

/// The code that converts a run of elements.
struct Conversion {
    setup: u64,
    inner: TailedLoop,
    /// The alignment arguments of `src` and `dst`, where the code needs any.
    read: &'static str,
    write: &'static str,
}

impl Conversion {
    fn new(from: ElementType, to: ElementType) -> Self {
        let (setup, inner, tails) = match (from, to) {
            (Float | Half, Float) => (20, Loop::new(2, 1), [0, 2, 0, 0]),
            (Float, Half) => (21, Loop::new(4, 2), [0, 2, 2, 4]),
            (Half, Half) => (21, Loop::new(4, 1), [0, 2, 2, 4]),
            (UnsignedChar, Half) => (4, Loop::new(4, 9).with_first(5 + 9), [2, 12, 14, 22]),
            (Half, Char | SignedChar | UnsignedChar) => {
                (8, Loop::new(4, 16).with_first(3 + 16), [2, 14, 21, 29])
            }
            (Int | Short | Char, LongLong | UnsignedLongLong) => (3, Loop::new(1, 5), [0; 4]),
            (_, LongLong | UnsignedLongLong) => (3, Loop::new(1, 4), [0; 4]),
            _ => (19, Loop::new(1, 2), [0; 4]),
        };
        let flops = (from.is_float() || to.is_float()).into();
        let (read, write) = match (from, to) {
            (Half, Float) | (Char | SignedChar | UnsignedChar, Half | Float) => (", 8", ", 8"),
            (Float, Half) | (Half | Float, Char | SignedChar | UnsignedChar) => (", 8", ", 4"),
            _ => ("", ""),
        };
        Self { setup, inner: TailedLoop { inner, tails, flops }, read, write }
    }
}
