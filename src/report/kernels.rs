//! The kernels of a binary, and a launch of one, as text.

use std::fmt;

use super::Table;
use super::text::{grouped, joined, percent, printable};
use crate::binary::{LaunchPlan, Library, Row};

/// A heading, and the cell of a kernel that has the figure.
type Column = (&'static str, fn(&Row<'_>) -> Option<String>);

fn number(figure: Option<impl ToString>) -> Option<String> {
    figure.map(|figure| figure.to_string())
}

const NUMBERS: [Column; 8] = [
    ("registers", |row| match (row.registers, row.reserved_registers) {
        (Some(used), Some(reserved)) => Some(format!("{used} of {reserved}")),
        (used, _) => number(used),
    }),
    ("scalar", |row| number(row.scalar_registers)),
    ("spills", |row| number(row.spills)),
    ("shared", |row| number(row.shared_bytes)),
    ("stack", |row| match row.dynamic_stack {
        true => Some(format!("{}+", row.stack_bytes.unwrap_or(0))),
        false => number(row.stack_bytes),
    }),
    ("block", |row| number(row.block)),
    ("blocks/unit", |row| number(row.blocks_per_unit)),
    ("occupancy", |row| row.occupancy.map(|fraction| percent(fraction, 1.0))),
];

fn cells(row: &Row<'_>, columns: &[Column]) -> Vec<String> {
    let limit = row.limited_by.map(|limit| limit.spelling().to_owned());
    let figures = columns.iter().map(|(_, cell)| cell(row)).chain([limit]);
    let figures = figures.map(|cell| cell.unwrap_or_else(|| "-".to_owned()));
    // Every kernel returns nothing.
    let name = row.demangled.strip_prefix("void ").unwrap_or(row.demangled);
    [row.target.to_owned()].into_iter().chain(figures).chain([name.to_owned()]).collect()
}

/// The columns that say something for this library's vendors.
fn columns(library: &Library) -> Vec<Column> {
    let mut used = library.kernels().iter().map(|kernel| kernel.resources());
    let has_amd = used.any(|resources| resources.scalar_registers().is_some());
    NUMBERS
        .into_iter()
        .filter(|(name, _)| has_amd || !["scalar", "spills"].contains(name))
        .collect()
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = columns(self);
        let headings = columns.iter().map(|column| column.0);
        let mut table = Table::new().text(["target"]).numbers(headings).text(["limit", "kernel"]);
        self.rows().for_each(|row| table.row(cells(&row, &columns)));
        let count = self.kernels().len();
        let plural = if count == 1 { "" } else { "s" };
        writeln!(
            f,
            "{table}\n{} kernel{plural} in {}",
            grouped(count as u64),
            printable(self.file())
        )?;
        self.notes().iter().try_for_each(|note| writeln!(f, "note: {}", printable(note)))
    }
}

/// The table that a snapshot stores: nothing in it depends on the order or place of the code.
pub(crate) fn snapshot(library: &Library) -> String {
    let mut rows: Vec<_> = library.rows().map(|row| cells(&row, &NUMBERS)).collect();
    rows.sort_by(|a, b| (a.last(), a).cmp(&(b.last(), b)));
    rows.dedup();
    let headings = NUMBERS.iter().map(|column| column.0);
    // Padding keeps one row's change from moving the others.
    let mut table = Table::new()
        .text(["target                "])
        .steady_numbers(headings)
        .text(["limit           ", "kernel"]);
    rows.into_iter().for_each(|row| table.row(row));
    table.to_string()
}

impl fmt::Display for LaunchPlan<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let block = self.occupancy.block();
        writeln!(f, "{}, built for {}", printable(self.demangled), printable(self.target))?;
        if !self.fields.is_empty() {
            writeln!(f, "Fields: {}", joined(&self.fields, ", "))?;
        }
        let shape = match self.block_shape {
            [threads, 1, 1] => threads.to_string(),
            sides => joined(sides, " x "),
        };
        let spare = grouped(self.blocks * block - self.threads);
        writeln!(
            f,
            "Grid: {} blocks of {shape} threads; {spare} threads are spare",
            grouped(self.blocks)
        )?;
        let (most, best) = (self.max_block, self.best_block);
        writeln!(f, "Block size: at most {most}; {best} gives the best occupancy")?;
        if let Some(resident) = self.resident_blocks {
            let rounds = self.blocks as f64 / resident as f64;
            writeln!(f, "The GPU holds {} blocks at once: {rounds:.2} rounds", grouped(resident))?;
        }
        write!(f, "\n{}", self.occupancy)
    }
}
