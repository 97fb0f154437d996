//! The operation and the types of a `popops` reduction.

use vertexcost::{Count, ElementType, Result, TemplateArguments};

use crate::ipu::reference;

pub(super) const LOG_ADD: &str = "popops::ReduceLogAdd";

/// The kinds of code that combine values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Combiner {
    /// Sums and sums of squares, in the accumulators.
    Sum,
    /// Products, maxima and minima, a vector at a time.
    Vector,
    /// `ReduceLogAdd`, an element at a time.
    LogAdd,
    /// `ReduceAnd` and `ReduceOr`, an element at a time.
    Logical,
}

#[derive(Clone, Copy)]
pub(super) struct Reduction {
    pub(super) combiner: Combiner,
    pub(super) partials: ElementType,
    pub(super) output: ElementType,
    pub(super) is_update: bool,
    pub(super) is_scaled: bool,
    /// The FLOPs of combining two values.
    pub(super) step_flops: u64,
}

impl Reduction {
    /// Operation, partials type, output type and `isUpdate` of every reduction.
    pub(super) fn instances() -> impl Iterator<Item = [&'static str; 4]> {
        const ARITHMETIC: &[[&str; 2]] = &[
            ["float", "float"],
            ["half", "float"],
            ["float", "half"],
            ["half", "half"],
            ["int", "int"],
        ];
        const ORDERED: &[[&str; 2]] = &[["float"; 2], ["half"; 2], ["int"; 2], ["unsigned int"; 2]];
        const LOGICAL: &[[&str; 2]] = &[["bool"; 2]];
        let operations = [
            ("popops::ReduceAdd", ARITHMETIC),
            ("popops::ReduceSquareAdd", ARITHMETIC),
            (LOG_ADD, &ARITHMETIC[..4]),
            ("popops::ReduceMul", ARITHMETIC),
            ("popops::ReduceMax", ORDERED),
            ("popops::ReduceMin", ORDERED),
            ("popops::ReduceAnd", LOGICAL),
            ("popops::ReduceOr", LOGICAL),
        ];
        operations.into_iter().flat_map(|(op, types)| {
            types.iter().flat_map(move |&[partials, output]| {
                ["false", "true"].map(|is_update| [op, partials, output, is_update])
            })
        })
    }

    pub(super) fn parse(arguments: &TemplateArguments<'_>) -> Result<Self> {
        let (combiner, flops) = match arguments.get("ReduceOp")? {
            "ReduceAdd" => (Combiner::Sum, 1),
            "ReduceSquareAdd" => (Combiner::Sum, 2),
            "ReduceLogAdd" => (Combiner::LogAdd, 6),
            "ReduceAnd" | "ReduceOr" => (Combiner::Logical, 0),
            _ => (Combiner::Vector, 1),
        };
        let output = arguments.parse("OutType")?;
        Ok(Self {
            combiner,
            partials: arguments.parse("PartialsType")?,
            output,
            is_update: arguments.parse("isUpdate")?,
            is_scaled: arguments.family_name().starts_with("Scaled"),
            step_flops: reference::flops_of(output, flops),
        })
    }

    /// The direction of the edge `out`.
    pub(super) fn direction(self) -> &'static str {
        if self.is_update { "InOut" } else { "Output" }
    }

    /// The partials that one iteration combines.
    #[inline]
    pub(super) fn block(self) -> u64 {
        match self.combiner {
            Combiner::Sum if self.partials.is_float() => {
                reference::accumulator_block(self.partials)
            }
            Combiner::Vector => reference::lanes(self.partials),
            _ => 1,
        }
    }

    /// The FLOPs of combining `values` in all into `results`. An update also reads each result.
    #[inline]
    pub(super) fn flops(self, values: Count, results: impl Into<Count>) -> Count {
        self.step_flops * if self.is_update { values } else { values - results }
    }
}
