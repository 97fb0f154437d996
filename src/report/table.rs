//! Aligned columns. Snapshots store this text, so it depends on no terminal and no library.

use std::fmt;

use super::text::printable;

#[derive(Clone, Debug)]
struct Column {
    heading: String,
    is_number: bool,
    least_width: usize,
}

/// A heading line, and rows under it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    columns: Vec<Column>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    /// Adds columns that are aligned to the left.
    pub(crate) fn text<'a>(self, headings: impl IntoIterator<Item = &'a str>) -> Self {
        self.columns(headings, false, 0)
    }

    /// Adds columns that are aligned to the right.
    pub(crate) fn numbers<'a>(self, headings: impl IntoIterator<Item = &'a str>) -> Self {
        self.columns(headings, true, 0)
    }

    /// Adds number columns with room to spare, so that one more digit moves no other row.
    pub(crate) fn steady_numbers<'a>(self, headings: impl IntoIterator<Item = &'a str>) -> Self {
        self.columns(headings, true, 9)
    }

    fn columns<'a>(
        mut self,
        headings: impl IntoIterator<Item = &'a str>,
        is_number: bool,
        least_width: usize,
    ) -> Self {
        let column =
            |heading| Column { heading: printable(heading).into(), is_number, least_width };
        self.columns.extend(headings.into_iter().map(column));
        self
    }

    /// Each column's heading and whether it holds numbers, and the rows.
    pub(super) fn parts(&self) -> (Vec<(&str, bool)>, &[Vec<String>]) {
        (
            self.columns.iter().map(|column| (&*column.heading, column.is_number)).collect(),
            &self.rows,
        )
    }

    /// Adds a row. It may leave out its last cells.
    pub(crate) fn row(&mut self, cells: impl IntoIterator<Item = impl ToString>) {
        let cells = cells.into_iter().map(|cell| printable(&cell.to_string()).into_owned());
        self.rows.push(cells.collect());
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// A longer cell pushes its own row out, and not the whole column.
        const WIDEST: usize = 120;
        let headings: Vec<_> = self.columns.iter().map(|column| column.heading.clone()).collect();
        let lines = || std::iter::once(&headings).chain(&self.rows);
        let mut widths: Vec<_> = self.columns.iter().map(|column| column.least_width).collect();
        for (column, cell) in lines().flat_map(|line| line.iter().enumerate()) {
            widths[column] = widths[column].max(cell.chars().count().min(WIDEST));
        }
        for cells in lines() {
            let mut line = String::new();
            for ((cell, column), &width) in cells.iter().zip(&self.columns).zip(&widths) {
                line += &match column.is_number {
                    true => format!("{cell:>width$}  "),
                    false => format!("{cell:width$}  "),
                };
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
