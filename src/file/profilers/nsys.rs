//! The report `cuda_gpu_trace` of Nsight Systems.

use super::recording::Subject;
use super::table::{Dimension, Quantity, Table};
use super::{Recording, Tool};
use crate::base::error::Result;
use crate::model::{Launch, Resources};

pub(super) fn read(table: &mut Table<'_>) -> Result<Recording> {
    let (duration, name) = (table.required(&["Duration"])?, table.required(&["Name"])?);
    let [grid, block] = [["GrdX", "GrdY", "GrdZ"], ["BlkX", "BlkY", "BlkZ"]]
        .map(|headings| headings.map(|heading| table.column(&[heading])));
    let [registers, fixed, dynamic, device] =
        ["Reg/Trd", "StcSMem", "DymSMem", "Device"].map(|heading| table.column(&[heading]));
    let mut recording = Recording::new(Tool::NsightSystems);
    while table.advance(table.width())? {
        let name = table.text(name).into_owned();
        if table.whole(grid[0])?.is_none() {
            recording.leave_out(if name.contains("memset") { "fills" } else { "copies" });
            continue;
        }
        let quantity = |column, of| table.quantity(column, table.unit(column), of);
        let shared = |column: Option<usize>| -> Result<_> {
            let size = column.map(|column| quantity(column, Dimension::Size)).transpose()?;
            Ok(size.flatten().map(Quantity::shared_bytes))
        };
        let time =
            quantity(duration, Dimension::Time)?.ok_or_else(|| table.not_a("time", duration))?;
        let dynamic = shared(dynamic)?.unwrap_or(0);
        let launch = (table.triple(grid)?.zip(table.triple(block)?))
            .map(|(grid, block)| Launch::new(grid, block).with_dynamic_shared(dynamic))
            .filter(|launch| launch.check().is_ok());
        let registers = table.whole(registers)?.and_then(|count| count.try_into().ok());
        let resources = registers.into_iter().fold(Resources::new(), Resources::with_registers);
        let resources = shared(fixed)?.into_iter().fold(resources, Resources::with_shared_bytes);
        if let Some(device) = device.map(|it| table.text(it)).filter(|it| !it.is_empty()) {
            let without_index = device.rsplit_once(" (").map_or(&*device, |(name, _)| name);
            recording.devices.insert(without_index.to_owned());
        }
        let subject = Subject { name, launch, resources, ..Subject::default() };
        recording.add(subject, time.value / 1e3, Some(table.line()));
    }
    if fixed.is_some_and(|column| table.unit(column).starts_with(['M', 'm'])) {
        recording.notes.push("shared memory is known only to about 1,000 bytes");
    }
    Ok(recording)
}
