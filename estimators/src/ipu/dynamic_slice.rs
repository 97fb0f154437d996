//! `DynamicSlice1D` and `DynamicSlice2D`: consecutive slices, from an offset known at run time.

use std::iter::repeat_n;

use vertexcost::{
    Codelet, Cost, CostModel, Count, ElementType, Estimator, Family, Field, FieldId, Kind, Loop,
    Parameter, Result, Space, Target, TemplateArguments, Vertex,
};

use super::agreement::require_size;
use super::reference::{self, MOST_ELEMENTS, TYPES_OF_64_BITS, TYPES_TO_32_BITS};

pub(super) fn families() -> [Family; 2] {
    let types = || TYPES_TO_32_BITS.into_iter().chain(TYPES_OF_64_BITS).map(|name| [name]);
    [
        Family::new("popops::DynamicSlice1D", ["InType"], one_region).with_instances(types()),
        Family::new("popops::DynamicSlice2D", ["InType"], regions).with_instances(types()),
    ]
}

/// The slices in the base. Bit 31 of the field is a flag, to remap offsets that are out of range.
fn base_slices(num_base_elements: Field<'_>) -> Result<Count> {
    Ok(num_base_elements.value::<Count>()? % (1_u64 << 31))
}

/// The slices that are copied, and those that they are taken from.
fn slice_parameters(most: u64) -> [Parameter; 2] {
    [
        Parameter::new("slices", 1..=most).with_default(1).with_examples([1, 1, 3]),
        Parameter::new("base_slices", 1..=most).with_default(2).with_examples([2, 2, 8]),
    ]
}

#[derive(Clone, Copy)]
struct OneRegion {
    slices: FieldId,
    region: FieldId,
    worker: u64,
    slice: u64,
    /// A 64-bit element is copied as two 32-bit ones.
    parts: u64,
    copy: Loop,
}

impl Estimator for OneRegion {
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        let value = |field| vertex.field(field)?.value::<Count>();
        let (share, workers) = reference::share(value(self.region)? * self.parts, target)?;
        let (slices, (copy, _)) = (value(self.slices)?, self.copy.cycles_and_tail(share));
        Ok(reference::start(target)?
            .term("launch", 25)
            .term("worker setup", workers * self.worker)
            .term("slice setup", workers * self.slice * slices)
            .term("copy", workers * copy * slices))
    }
}

fn one_region(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let element: ElementType = arguments.parse("InType")?;
    let fields = [
        "Input<unsigned> offset",
        &format!("partial Input<Vector<{element}, ONE_PTR>> baseT"),
        &format!("Output<Vector<{element}, ONE_PTR>> subT"),
        "unsigned numBaseElements",
        "unsigned numSubElements",
        "unsigned regionSize",
    ];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Multi, fields)?;
    let [base, sub, in_base, slices, region] =
        codelet.field_ids(["baseT", "subT", "numBaseElements", "numSubElements", "regionSize"])?;
    let codelet = codelet.with_check(move |vertex| {
        let region: Count = vertex.field(region)?.value()?;
        let in_base = base_slices(vertex.field(in_base)?)?;
        require_size(vertex.field(base)?, in_base * region, "`numBaseElements` x `regionSize`")?;
        let slices: Count = vertex.field(slices)?.value()?;
        require_size(vertex.field(sub)?, slices * region, "`numSubElements` x `regionSize`")
    });

    let (worker, slice, parts, word) = match element.bytes() {
        1 => (76, 72, 1, 4),
        2 => (39, 24, 1, 4),
        bytes => (39, 24, bytes / 4, 2),
    };
    let estimator = OneRegion { slices, region, worker, slice, parts, copy: Loop::new(word, 2) };
    let parameters = [reference::length(MOST_ELEMENTS)].into_iter().chain(slice_parameters(65_535));
    let space = Space::new(parameters, |point, draft| {
        let [n, slices, in_base] = ["n", "slices", "base_slices"].map(|name| point.get(name));
        draft
            .runtime("offset")
            .size("baseT", in_base * n)
            .size("subT", slices * n)
            .value("numBaseElements", in_base)
            .value("numSubElements", slices)
            .value("regionSize", n)
    });
    reference::model(codelet, estimator, space)
}

#[derive(Clone, Copy)]
struct Regions {
    base: FieldId,
    sub: FieldId,
    regions: FieldId,
    slices: FieldId,
    in_base: FieldId,
    slice: u64,
    copy: Loop,
}

impl Estimator for Regions {
    fn estimate(&self, vertex: &Vertex, target: &Target) -> Result<Cost> {
        let sub = vertex.field(self.sub)?;
        let copy = sub.sum_rows(|elements| self.copy.cycles(elements))?;
        Ok(reference::start(target)?
            .term("setup", 27)
            .term("region setup", 13 * vertex.field(self.regions)?.value::<Count>()?)
            .term("slice setup", self.slice * sub.size())
            .term("copy", copy)
            .caveat_if(
                sub.element_type().bits() == 64 && copy < sub.element_count(),
                "known fault in the reference model: it stores two 64-bit elements a cycle",
            ))
    }
}

impl Regions {
    fn check(&self, vertex: &Vertex) -> Result<()> {
        let (base, sub) = (vertex.field(self.base)?, vertex.field(self.sub)?);
        let regions: Count = vertex.field(self.regions)?.value()?;
        let slices: Count = vertex.field(self.slices)?.value()?;
        let in_base = base_slices(vertex.field(self.in_base)?)?;
        vertex.field(self.in_base)?.require(in_base > 0, "its low 31 bits must be at least 1")?;
        require_size(base, regions * in_base, "`numRegions` x `numBaseElements`")?;
        require_size(sub, regions * slices, "`numRegions` x `numSubElements`")?;

        let (in_base, slices) = (in_base.get()? as usize, slices.get()? as usize);
        let (mut base_rows, mut sub_rows) = (base.row_sizes()?, sub.row_sizes()?);
        let mut region = 0;
        while let Some(length) = base_rows.next() {
            let rule = format_args!("the rows of region {region} must all have {length} elements");
            base.require(base_rows.by_ref().take(in_base - 1).all(|row| row == length), rule)?;
            sub.require(sub_rows.by_ref().take(slices).all(|row| row == length), rule)?;
            region += 1;
        }
        Ok(())
    }
}

fn regions(arguments: &TemplateArguments<'_>) -> Result<CostModel> {
    let element: ElementType = arguments.parse("InType")?;
    let fields = [
        "Input<unsigned> offset",
        &format!("partial Input<VectorList<{element}, DELTANELEMENTS>> baseT"),
        "unsigned short numSubElements",
        &format!("Output<VectorList<{element}, DELTANELEMENTS>> subT"),
        "unsigned short numRegions",
        "unsigned numBaseElements",
    ];
    let codelet = Codelet::new(arguments.codelet_name(), Kind::Worker, fields)?;
    let [base, sub, regions, slices, in_base] =
        codelet.field_ids(["baseT", "subT", "numRegions", "numSubElements", "numBaseElements"])?;
    let (slice, copy) = match element.bytes() {
        1 => (50, Loop::new(4, 2)),
        2 => (31, Loop::new(4, 2)),
        _ => (29, Loop::new(2, 1)),
    };
    let estimator = Regions { base, sub, regions, slices, in_base, slice, copy };

    // 255 regions of 256 slices are within the rows that a list can hold.
    let lengths = Parameter::rows("regions", 1..=255, 0..=reference::longest_row(element.bytes()))
        .with_examples([vec![64], vec![1, 0, 7, 250], vec![2047]]);
    let space = Space::new([lengths].into_iter().chain(slice_parameters(256)), |point, draft| {
        let (slices, in_base) = (point.get("slices"), point.get("base_slices"));
        let rows = |each: Count| {
            let each = each.get().unwrap_or_default() as usize;
            point.rows("regions").flat_map(move |length| repeat_n(length, each))
        };
        draft
            .runtime("offset")
            .row_sizes("baseT", rows(in_base))
            .row_sizes("subT", rows(slices))
            .value("numSubElements", slices)
            .value("numRegions", point.rows("regions").count())
            .value("numBaseElements", in_base)
    });
    reference::model(codelet.with_check(move |vertex| estimator.check(vertex)), estimator, space)
}
