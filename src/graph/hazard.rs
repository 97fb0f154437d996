//! Finds vertices of one compute set that cannot run at once.

use super::compute_set::{Access, Members};
use super::{Graph, Region};
use crate::base::error::{Error, Result};

/// No element may be written twice, or be read by one vertex and written by another.
pub(super) fn check(graph: &Graph, members: &Members) -> Result<()> {
    let conflict = |first: &Access, second: &Access, verb: &str, region: Region| {
        let message = format!(
            "{} {verb} `{}`, which {} writes in the same compute set",
            describe(graph, members, second),
            graph.variables.spell(region),
            describe(graph, members, first),
        );
        let entry = members.placements[second.placement as usize].entry;
        Err(Error::invalid(message).under_item("vertices", entry as usize))
    };
    let is_repeated = |write: &&Access| members.placements[write.placement as usize].count > 1;
    if let Some(write) = members.writes.iter().find(is_repeated) {
        return conflict(
            write,
            write,
            "has a `count` above 1, so a copy of it writes",
            write.region(),
        );
    }

    // A stable sort is linear where the writes come in a few sorted runs, as they mostly do.
    let mut writes: Vec<&Access> = members.writes.iter().collect();
    writes.sort_by_key(|write| write.region());
    for pair in writes.windows(2) {
        if let Some(both) = pair[0].region().overlap(pair[1].region()) {
            return conflict(pair[0], pair[1], "writes", both);
        }
    }

    // A vertex may read what it writes itself, so a read skips each run of its own writes.
    let mut run_ends = vec![writes.len() as u32; writes.len()];
    for index in (1..writes.len()).rev() {
        let continues = writes[index - 1].placement == writes[index].placement;
        run_ends[index - 1] = if continues { run_ends[index] } else { index as u32 };
    }
    let mut written: Vec<_> = writes.iter().map(|write| write.region().variable).collect();
    written.dedup();
    for read in &members.reads {
        let region = read.region();
        if written.binary_search(&region.variable).is_err() {
            continue;
        }
        let mut index = writes.partition_point(|write| {
            (write.region().variable, write.region().end) <= (region.variable, region.start)
        });
        if writes.get(index).is_some_and(|write| write.placement == read.placement) {
            index = run_ends[index] as usize;
        }
        if let Some(write) = writes.get(index)
            && let Some(both) = write.region().overlap(region)
        {
            return conflict(write, read, "reads", both);
        }
    }
    Ok(())
}

fn describe(graph: &Graph, members: &Members, access: &Access) -> String {
    let placement = members.placements[access.placement as usize];
    let codelet = &graph.codelets[placement.codelet as usize].codelet;
    let field = codelet.fields()[access.field as usize].name();
    format!(
        "field `{field}` of vertex {} (`{}` on tile {})",
        placement.entry,
        codelet.name(),
        placement.tile
    )
}
