//! A function's instructions, its jump tables, and the places that are jumped to.

use std::collections::BTreeSet;
use std::ops::Range;

use super::instruction::{Convention, Expression, Flow, Instruction, Register, Sum};
use super::{aarch64, x86};
use crate::stack::read::image::Image;

/// Data that lists places in the function: addresses, or 32-bit distances from its own start.
pub(super) struct Table {
    pub(super) address: u64,
    pub(super) entry_bytes: usize,
    pub(super) targets: Vec<usize>,
}

pub(super) struct Body<'a> {
    pub(super) image: &'a Image<'a>,
    pub(super) convention: &'static Convention,
    /// In the order of their addresses. Each part ends in a jump to the address after it.
    pub(super) instructions: Vec<Instruction>,
    pub(super) parts: Vec<Range<u64>>,
    pub(super) entry: usize,
    /// In the order of their addresses.
    pub(super) tables: Vec<Table>,
    /// For each instruction, whether a jump or a table leads to it.
    pub(super) is_target: Vec<bool>,
}

impl<'a> Body<'a> {
    pub(super) fn new(image: &'a Image<'a>, parts: &[Range<u64>]) -> Self {
        let is_x86 = image.machine == object::elf::EM_X86_64;
        let (start, mut parts) = (parts[0].start, parts.to_vec());
        parts.sort_by_key(|part| part.start);
        let (mut instructions, mut entry) = (Vec::new(), 0);
        for part in &parts {
            if part.start == start {
                entry = instructions.len();
            }
            let bytes = image.bytes_at(part.start);
            let bytes = &bytes[..bytes.len().min((part.end - part.start) as usize)];
            match is_x86 {
                true => x86::lift(bytes, part.start, &mut instructions),
                false => aarch64::lift(bytes, part.start, image, &mut instructions),
            }
            // Assembly may run on into the next function. Compiled code ends in a call or
            // a trap only if that does not return.
            let last = instructions.iter().rfind(|last| !matches!(last.flow, Flow::Padding));
            let flow = match last.map(|last| last.flow) {
                Some(Flow::Next | Flow::Branch(_)) => Flow::Jump(Expression::number(part.end)),
                _ => Flow::Stop,
            };
            instructions.push(Instruction::new(part.end - 1, flow));
        }
        let mut body = Self {
            image,
            convention: if is_x86 { &x86::CONVENTION } else { &aarch64::CONVENTION },
            is_target: vec![false; instructions.len()],
            instructions,
            parts,
            entry,
            tables: Vec::new(),
        };
        body.fold_probe_loops();
        body.find_tables();
        let jumps = body.instructions.iter().filter_map(|jump| body.position(direct_target(jump)?));
        let cases = body.tables.iter().flat_map(|table| table.targets.iter().copied());
        for position in jumps.chain(cases).chain([entry]).collect::<Vec<_>>() {
            body.is_target[position] = true;
        }
        body
    }

    /// The instruction that starts at `address`.
    pub(super) fn position(&self, address: u64) -> Option<usize> {
        let position = self.instructions.partition_point(|other| other.address < address);
        self.instructions.get(position).filter(|found| found.address == address).map(|_| position)
    }

    pub(super) fn table_at(&self, address: u64) -> Option<usize> {
        self.tables.binary_search_by_key(&address, |table| table.address).ok()
    }

    pub(super) fn ends_at(&self, address: u64) -> bool {
        self.parts.iter().any(|part| part.end == address)
    }

    /// Replaces the way back in each probe loop by its outcome.
    fn fold_probe_loops(&mut self) {
        for last in 0..self.instructions.len() {
            if let Some(limit) = self.probe_limit(last) {
                let result = (self.convention.stack_pointer, Expression::offset(limit, 0));
                (self.instructions[last].flow, self.instructions[last].result) =
                    (Flow::Next, Some(result));
            }
        }
    }

    /// A large frame is made a page at a time, until the stack pointer meets a register. This is
    /// the register, if `last` ends such a loop.
    fn probe_limit(&self, last: usize) -> Option<Register> {
        const LEAST_PAGE: i64 = 1024;
        const LONGEST_LOOP: usize = 4;
        let first = self.position(direct_target(&self.instructions[last])?)?;
        let inner =
            self.instructions.get(first..last).filter(|inner| inner.len() <= LONGEST_LOOP)?;
        let takes_a_page = |instruction: &Instruction| {
            matches!(instruction.result, Some((to, Expression::Sum(Sum { offset, .. })))
                if to == self.convention.stack_pointer && offset <= -LEAST_PAGE)
        };
        let after = self.instructions.get(last + 1)?.address;
        let ends_here = matches!(self.instructions[last].flow, Flow::Branch(_))
            || inner.iter().any(|exit| direct_target(exit) == Some(after));
        let limit = inner.iter().find_map(|instruction| instruction.compares_stack_with);
        limit.filter(|_| ends_here && inner.iter().any(takes_a_page))
    }

    /// Tries each address that the code mentions. A table has no recorded length, so it is taken
    /// to go on for as long as its entries lead into the function.
    fn find_tables(&mut self) {
        let mentioned = self.instructions.iter().filter_map(|instruction| {
            match (instruction.flow, instruction.result) {
                (Flow::Jump(Expression::Load { from, .. }), _)
                | (_, Some((_, Expression::Load { from, .. } | Expression::Sum(from)))) => {
                    from.base.is_none().then_some(from.offset.cast_unsigned())
                }
                _ => None,
            }
        });
        let in_data = |address: &u64| self.image.section_at(*address).is_some_and(|s| !s.is_code());
        let starts: BTreeSet<u64> = mentioned.filter(in_data).collect();
        for &address in &starts {
            let bytes = self.image.bytes_at(address);
            let next = starts.range(address + 1..).next();
            let room = next.map_or(u64::MAX, |next| next - address).min(bytes.len() as u64);
            let bytes = &bytes[..room as usize];
            let absolute = bytes.as_chunks().0.iter().map(|&entry| u64::from_le_bytes(entry));
            let relative = (bytes.as_chunks().0.iter())
                .map(|&entry| address.wrapping_add_signed(i32::from_le_bytes(entry).into()));
            let table =
                self.table(address, 8, absolute).or_else(|| self.table(address, 4, relative));
            self.tables.extend(table);
        }
    }

    fn table(
        &self,
        address: u64,
        entry_bytes: usize,
        entries: impl Iterator<Item = u64>,
    ) -> Option<Table> {
        // A table that holds the function's own start is one of function pointers.
        let inside = |entry| self.position(entry).filter(|&position| position != self.entry);
        let mut targets: Vec<_> =
            entries.filter(|&entry| !self.ends_at(entry)).map_while(inside).collect();
        targets.sort_unstable();
        targets.dedup();
        (!targets.is_empty()).then_some(Table { address, entry_bytes, targets })
    }
}

/// The address that a jump names outright.
pub(super) fn direct_target(instruction: &Instruction) -> Option<u64> {
    match instruction.flow {
        Flow::Branch(target) => Some(target),
        Flow::Jump(Expression::Sum(Sum { base: None, index: None, offset, .. })) => {
            Some(offset.cast_unsigned())
        }
        _ => None,
    }
}
