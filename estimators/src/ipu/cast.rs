//! `Cast1D` and `Cast2D`.

use vertexcost::ElementType::{
    Char, Float, Half, Int, LongLong, Short, SignedChar, UnsignedChar, UnsignedLongLong,
};
use vertexcost::{
    Codelet, CostModel, ElementType, Family, Kind, Loop, Result, Space, Target, TemplateArguments,
    Vertex,
};

use super::agreement;
use super::reference::{self, MOST_ELEMENTS, TYPES_OF_64_BITS, TYPES_TO_32_BITS};
use super::tailed_loop::{RowByRow, TailedLoop};

pub(super) fn families() -> [Family; 2] {
    let narrow = || TYPES_TO_32_BITS.into_iter().chain(["short", "unsigned short"]);
    // Only integers widen to 64 bits, and nothing narrows from there.
    let instances = || {
        narrow().flat_map(move |from| {
            let wide =
                TYPES_OF_64_BITS.into_iter().filter(move |_| !matches!(from, "float" | "half"));
            narrow().chain(wide).map(move |to| [from, to])
        })
    };
    let parameters = ["SrcType", "DstType"];
    [
        Family::new("popops::Cast1D", parameters, shared).with_instances(instances()),
        Family::new("popops::Cast2D", parameters, by_rows).with_instances(instances()),
    ]
}

/// The code that converts a run of elements.
struct Conversion {
    from: ElementType,
    to: ElementType,
    setup: u64,
    inner: TailedLoop,
    flops: u64,
}

impl Conversion {
    fn parse(arguments: &TemplateArguments<'_>) -> Result<Self> {
        let (from, to) = (arguments.parse("SrcType")?, arguments.parse("DstType")?);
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
        Ok(Self { from, to, setup, inner: TailedLoop { inner, tails }, flops })
    }

    /// The types of a run of `src`, and of a run of `dst` with `layout`.
    fn edges(&self, layout: &str) -> [String; 2] {
        let Self { from, to, .. } = self;
        let (read, write) = match (from, to) {
            (Half, Float) | (Char | SignedChar | UnsignedChar, Half | Float) => (", 8", ", 8"),
            (Float, Half) | (Half | Float, Char | SignedChar | UnsignedChar) => (", 8", ", 4"),
            _ => ("", ""),
        };
        [
            format!("Input<Vector<{from}, ONE_PTR{read}>>"),
            format!("Output<Vector<{to}, {layout}{write}>>"),
        ]
    }
}

fn shared(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let conversion = Conversion::parse(arguments)?;
    let [source, destination] = conversion.edges("ONE_PTR");
    let fields = [&format!("{source} src"), &format!("{destination} dst"), "unsigned numElems"];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Multi, fields)?;
    let codelet =
        agreement::with_length(codelet.with_same_size(["src", "dst"])?, "numElems", "src")?;
    let [data] = codelet.field_ids(["src"])?;
    let estimator = move |vertex: &Vertex, target: &Target| {
        let elements = vertex.field(data)?.size();
        let (share, workers) = reference::share(elements, target)?;
        let (inner, tail) = conversion.inner.run(share);
        Ok(reference::start(target)?
            .term("launch", 12)
            .term("worker setup", workers * (18 + conversion.setup))
            .term("convert", workers * inner)
            .term("tail", workers * tail)
            .flops(conversion.flops * elements))
    };
    let space = Space::new([reference::length(MOST_ELEMENTS)], |point, draft| {
        let n = point.get("n");
        draft.size("src", n).size("dst", n).value("numElems", n)
    });
    reference::model(codelet, estimator, space)
}

fn by_rows(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let conversion @ Conversion { setup, inner, flops, .. } = Conversion::parse(arguments)?;
    let [source, destination] = conversion.edges("SPAN");
    let fields = [format!("Vector<{source}, ONE_PTR> src"), format!("Vector<{destination}> dst")];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Worker, fields)?
        .with_same_size(["src", "dst"])?;
    let [data] = codelet.field_ids(["src"])?;
    let estimator = RowByRow { data, setup: 5, row: 11 + setup, work: "convert", inner, flops };
    let space = Space::new([reference::rows(MOST_ELEMENTS)], |point, draft| {
        draft.row_sizes("src", point.rows("rows")).row_sizes("dst", point.rows("rows"))
    });
    reference::model(codelet, estimator, space)
}
