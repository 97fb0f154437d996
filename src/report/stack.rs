//! Stack bounds: the deepest paths, and what to annotate.

use std::collections::HashSet;
use std::fmt;

use super::table::Table;
use super::text::{distinct, grouped, joined, printable};
use crate::stack::{Bound, Bounds, Frame, Reason, ReasonKind, Verdict};

/// The reasons that a report has printed, by kind and flag.
type Printed<'a> = HashSet<(ReasonKind, &'a str)>;

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_bound(f, self, self.demangled(), &mut Printed::new())
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut seen = HashSet::new();
        let names = self.entries().iter().map(Bound::demangled);
        let repeated: HashSet<_> = names.filter(|&name| !seen.insert(name)).collect();
        let mut printed = Printed::new();
        for (position, bound) in self.entries().iter().enumerate() {
            let title = match bound.file().filter(|_| repeated.contains(bound.demangled())) {
                Some(file) => format!("{} in {file}", bound.demangled()),
                None => bound.demangled().to_owned(),
            };
            f.write_str(if position == 0 { "" } else { "\n" })?;
            write_bound(f, bound, &title, &mut printed)?;
        }
        Ok(())
    }
}

fn write_bound<'a>(
    f: &mut fmt::Formatter<'_>,
    bound: &'a Bound,
    title: &str,
    printed: &mut Printed<'a>,
) -> fmt::Result {
    write!(f, "{}: {}", printable(title), bound.verdict())?;
    if let Some(bytes) = bound.bytes() {
        write!(f, ", {} bytes", grouped(bytes))?;
    }
    if let Some(bytes) = bound.worker_bytes() {
        write!(f, ", and {} bytes on each worker", grouped(bytes))?;
    }
    writeln!(f)?;
    let heading = match (bound.is_worker(), bound.worker_path()) {
        (true, _) => "worker function",
        (false, []) => "function",
        (false, _) => "supervisor function",
    };
    write!(f, "{}", path_table(heading, bound.path()))?;
    if !bound.worker_path().is_empty() {
        write!(f, "{}", path_table("worker function", bound.worker_path()))?;
    }

    let (new, old): (Vec<&Reason>, Vec<_>) =
        bound.reasons().iter().partition(|reason| printed.insert((reason.kind(), reason.flag())));
    for alike in new.chunk_by(|a, b| a.kind() == b.kind()) {
        write_reasons(f, alike)?;
    }
    if old.is_empty() { Ok(()) } else { writeln!(f, "- see above for {}", names(&old)) }
}

/// The first few functions of `reasons`.
fn names(reasons: &[&Reason]) -> String {
    const MOST: usize = 8;
    let all = distinct(reasons.iter().map(|reason| reason.demangled()));
    let first = joined(all.iter().take(MOST).map(|name| format!("`{}`", printable(name))), ", ");
    match all.len().saturating_sub(MOST) {
        0 => first,
        more => format!("{first} and {} more", grouped(more as u64)),
    }
}

fn path_table(heading: &str, path: &[Frame]) -> Table {
    let mut table = Table::new().numbers(["bytes", "depth"]).text([heading, ""]);
    let mut depth = 0_u128;
    for frame in path {
        depth += u128::from(frame.bytes().unwrap_or(0));
        let note = match frame.red_zone_bytes() {
            _ if frame.is_total() => "stated total".to_owned(),
            _ if frame.is_tail_call() => "leaves by a tail call".to_owned(),
            0 => String::new(),
            bytes => format!("with {bytes} of red zone"),
        };
        let bytes = frame.bytes().map_or("?".to_owned(), grouped);
        table.row([&bytes, &grouped(depth), frame.demangled(), &note]);
    }
    table
}

/// An assumption is often made of every function in a file, so it is stated once.
fn write_reasons(f: &mut fmt::Formatter<'_>, alike: &[&Reason]) -> fmt::Result {
    if let [first, _, ..] = alike
        && first.kind().verdict() == Verdict::Conditional
    {
        return writeln!(f, "- each of {} {}", names(alike), first.kind().predicate());
    }
    alike.iter().try_for_each(|reason| {
        let [message, annotation, flag] =
            [reason.message(), reason.annotation(), reason.flag()].map(printable);
        writeln!(f, "- {message}\n  add {annotation} or pass {flag}")
    })
}
