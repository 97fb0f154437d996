//! Compares two sweep tables, letting their cycles differ a little.

use std::ops::Range;

use insta::{Comparator, DefaultComparator, Snapshot};

use crate::study::SweepTable;

/// The title, a blank line and the headings.
const LINES_ABOVE_ROWS: usize = 3;
/// Times are written to three decimals.
const TIME_ROUNDING: f64 = 0.001;

/// Lets the terms, cycles and time of each row move. Everything else must stay as it is.
#[derive(Clone)]
pub(super) struct Tolerance {
    percent: f64,
    rows: Range<usize>,
    terms: usize,
}

/// A row that has an estimate, in words.
struct Row<'a> {
    /// The instance, the target and the parameters.
    point: &'a [&'a str],
    terms: &'a [&'a str],
    cycles: f64,
    time_us: f64,
    /// The FLOPs, the unit and the marks of notes.
    rest: &'a [&'a str],
}

impl Tolerance {
    pub(super) fn new(percent: f64, table: &SweepTable) -> Self {
        let rows = LINES_ABOVE_ROWS..LINES_ABOVE_ROWS + table.rows().len();
        Self { percent, rows, terms: table.term_names().len() }
    }

    fn texts_match(&self, stored: &str, new: &str) -> bool {
        let lines_match = |&(number, (stored, new)): &(usize, (&str, &str))| {
            let [stored, new] = [stored, new].map(|line| Vec::from_iter(line.split_whitespace()));
            stored == new
                || self.rows.contains(&number)
                    && self.row(&stored).zip(self.row(&new)).is_some_and(|rows| self.allows(rows))
        };
        let beyond = stored.lines().zip(new.lines()).enumerate().find(|pair| !lines_match(pair));
        // insta's diff shows every row that moved, so say which one failed.
        if let Some((_, (stored, new))) = beyond {
            eprintln!(
                "The first line beyond the tolerance of {}%:\n-{stored}\n+{new}",
                self.percent
            );
        }
        beyond.is_none() && stored.lines().count() == new.lines().count()
    }

    /// Reads from the right, because names and jagged shapes may hold spaces.
    fn row<'a>(&self, words: &'a [&'a str]) -> Option<Row<'a>> {
        let flops = words.iter().rposition(|word| *word == "-" || word.parse::<u64>().is_ok())?;
        let (before, rest) = words.split_at(flops);
        let [before @ .., cycles, time_us] = before else { return None };
        let (point, terms) = before.split_at(before.len().checked_sub(self.terms)?);
        Some(Row {
            point,
            terms,
            cycles: cycles.parse().ok()?,
            time_us: time_us.parse().ok()?,
            rest,
        })
    }

    fn allows(&self, (stored, new): (Row<'_>, Row<'_>)) -> bool {
        // A term is measured against its row's total, so that a small one can move at all.
        let slack = stored.cycles * self.percent / 100.0;
        let time_slack = stored.time_us * self.percent / 100.0 + TIME_ROUNDING;
        let term_is_near =
            |(stored, new): (&&str, &&str)| match [stored, new].map(|n| n.parse::<f64>()) {
                [Ok(stored), Ok(new)] => (stored - new).abs() <= slack,
                _ => stored == new,
            };
        (stored.point, stored.rest) == (new.point, new.rest)
            && (stored.cycles - new.cycles).abs() <= slack
            && (stored.time_us - new.time_us).abs() <= time_slack
            && stored.terms.iter().zip(new.terms).all(term_is_near)
    }
}

impl Comparator for Tolerance {
    fn matches(&self, reference: &Snapshot, test: &Snapshot) -> bool {
        match [reference, test].map(|snapshot| snapshot.as_text().map(ToString::to_string)) {
            [Some(stored), Some(new)] => self.texts_match(&stored, &new),
            _ => DefaultComparator.matches(reference, test),
        }
    }

    fn dyn_clone(&self) -> Box<dyn Comparator> {
        Box::new(self.clone())
    }
}
