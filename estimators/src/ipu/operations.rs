//! The inner loop of each element-wise operation, from the tables beside this file.

use vertexcost::{Count, ElementType, Error, ErrorKind, Loop, Result};

/// One of the tables, and the namespace of its operations.
#[derive(Clone, Copy)]
pub(super) struct Operations {
    namespace: &'static str,
    table: &'static str,
}

const BINARY_NAMESPACE: &str = "popops::expr::BinaryOpType";

pub(super) const UNARY: Operations =
    Operations { namespace: "popops::expr::UnaryOpType", table: include_str!("tables/unary.txt") };
pub(super) const BINARY: Operations =
    Operations { namespace: BINARY_NAMESPACE, table: include_str!("tables/binary.txt") };
pub(super) const BROADCAST: Operations =
    Operations { namespace: BINARY_NAMESPACE, table: include_str!("tables/broadcast.txt") };

/// A loop over elements, loads and stores included.
#[derive(Clone, Copy)]
pub(super) struct InnerLoop {
    pub(super) elements: u64,
    pub(super) cycles: u64,
    /// Each element pays its fraction of an iteration, after padding by all but one element.
    pub(super) prorated: bool,
    pub(super) flops_per_element: u64,
}

impl InnerLoop {
    #[inline(always)]
    pub(super) fn run(self, elements: Count) -> Count {
        if self.prorated { self.run_prorated(elements) } else { self.run_whole(elements) }
    }

    #[inline(always)]
    pub(super) fn run_whole(self, elements: Count) -> Count {
        Loop::new(self.elements, self.cycles).cycles(elements)
    }

    #[inline(always)]
    pub(super) fn run_prorated(self, elements: Count) -> Count {
        (elements + (self.elements - 1)) * self.cycles / self.elements
    }
}

impl Operations {
    /// Operation, type, FLOPs and loop of each row that has the form.
    fn rows(self, in_place: bool) -> impl Iterator<Item = [&'static str; 4]> {
        self.table.lines().filter(|line| !line.starts_with('#')).filter_map(move |line| {
            let mut cells = line.split(',').map(str::trim);
            let row = [cells.next()?, cells.next()?, cells.next()?, cells.nth(in_place.into())?];
            (row[3] != "-").then_some(row)
        })
    }

    /// The template arguments of every vertex of the form.
    pub(super) fn instances(self, in_place: bool) -> impl Iterator<Item = [String; 2]> {
        let namespace = self.namespace;
        self.rows(in_place).map(move |[op, input, ..]| [format!("{namespace}::{op}"), input.into()])
    }

    pub(super) fn inner_loop(
        self,
        op: &str,
        input: ElementType,
        in_place: bool,
    ) -> Result<InnerLoop> {
        let input = input.to_string();
        let found = self.rows(in_place).find(|row| row[0] == op && row[1] == input);
        let parsed = found.and_then(|[.., flops, spelling]| {
            let (cycles, elements) = spelling.trim_end_matches('p').split_once('/')?;
            Some(InnerLoop {
                elements: elements.parse().ok()?,
                cycles: cycles.parse().ok()?,
                prorated: spelling.ends_with('p'),
                flops_per_element: flops.parse().ok()?,
            })
        });
        let unknown = || Error::new(ErrorKind::NoEstimate, format!("no loop for {op} of {input}"));
        parsed.ok_or_else(unknown)
    }
}
