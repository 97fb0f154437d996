//! The metadata note of code objects from version 3 on.

use super::message_pack::Cursor;
use crate::binary::argument::{Argument, Passing};
use crate::binary::code_object::Compiled;
use crate::model::Resources;

#[derive(Default)]
pub(super) struct Metadata<'a> {
    pub(super) target: Option<&'a [u8]>,
    pub(super) kernels: Vec<Entry<'a>>,
}

#[derive(Default)]
pub(super) struct Entry<'a> {
    pub(super) name: &'a [u8],
    /// The symbol of the kernel's descriptor.
    pub(super) symbol: &'a [u8],
    pub(super) compiled: Compiled,
}

impl<'a> Metadata<'a> {
    /// Adds what a note says. A failure gives the position in the note that reading reached.
    pub(super) fn add(&mut self, note: &'a [u8]) -> Result<(), usize> {
        let mut cursor = Cursor { rest: note };
        let (mut has_kernels, mut scratch) = (false, Vec::new());
        let outcome = cursor.map(|key, cursor| match key {
            b"amdhsa.kernels" => {
                has_kernels = true;
                cursor.list(|cursor| {
                    kernel(cursor, &mut scratch).map(|kernel| self.kernels.push(kernel))
                })
            }
            b"amdhsa.target" => cursor.text().map(|target| self.target = Some(target)),
            _ => cursor.skip(),
        });
        outcome.filter(|()| has_kernels).ok_or(note.len() - cursor.rest.len())
    }
}

fn kernel<'a>(cursor: &mut Cursor<'a>, scratch: &mut Vec<Argument>) -> Option<Entry<'a>> {
    let mut entry = Entry::default();
    let mut used = Resources::new();
    let compiled = &mut entry.compiled;
    cursor.map(|key, cursor| {
        match key {
            b".name" => entry.name = cursor.text()?,
            b".symbol" => entry.symbol = cursor.text()?,
            b".args" => {
                read_arguments(cursor, scratch, &mut compiled.may_take_dynamic_shared)?;
                compiled.arguments = scratch.drain(..).collect();
            }
            b".vgpr_count" => used = used.with_registers(cursor.number()?),
            b".agpr_count" => used = used.with_accum_registers(cursor.number()?),
            b".sgpr_count" => used = used.with_scalar_registers(cursor.number()?),
            b".group_segment_fixed_size" => used = used.with_shared_bytes(cursor.number()?),
            b".private_segment_fixed_size" => used = used.with_stack_bytes(cursor.number()?),
            b".kernarg_segment_size" => used = used.with_argument_bytes(cursor.number()?),
            b".max_flat_workgroup_size" => used = used.with_max_block(cursor.number()?),
            b".wavefront_size" => used = used.with_wave_size(cursor.number()?),
            b".vgpr_spill_count" => compiled.spills = Some(cursor.number()?),
            b".sgpr_spill_count" => compiled.scalar_spills = Some(cursor.number()?),
            b".uses_dynamic_stack" => compiled.has_dynamic_stack = cursor.number::<u8>()? != 0,
            b".reqd_workgroup_size" | b".cluster_dims" => {
                let mut sides = Vec::new();
                cursor.list(|cursor| cursor.number().map(|side| sides.push(side)))?;
                if sides != [0; 3] {
                    let sides = sides.try_into().ok()?;
                    used = match key {
                        b".cluster_dims" => used.with_cluster(sides),
                        _ => used.with_required_block(sides),
                    };
                }
            }
            _ => cursor.skip()?,
        }
        Some(())
    })?;
    compiled.resources = used;
    let required = [used.registers(), used.scalar_registers(), used.wave_size()];
    let sizes = [used.shared_bytes(), used.stack_bytes(), used.argument_bytes()];
    let is_whole = !required.contains(&None) && !sizes.contains(&None);
    (is_whole && !entry.name.is_empty() && !entry.symbol.is_empty()).then_some(entry)
}

/// The arguments that the source declares. The runtime fills in the hidden ones.
fn read_arguments(
    cursor: &mut Cursor<'_>,
    arguments: &mut Vec<Argument>,
    takes_dynamic_lds: &mut bool,
) -> Option<()> {
    cursor.list(|cursor| {
        let (mut offset, mut size, mut kind) = (None, None, None);
        let (mut name, mut type_name, mut is_constant) = (None, None, false);
        cursor.map(|key, cursor| {
            match key {
                b".offset" => offset = Some(cursor.number()?),
                b".size" => size = Some(cursor.number()?),
                b".value_kind" => kind = Some(cursor.text()?),
                b".name" => name = Some(cursor.text()?),
                b".type_name" => type_name = Some(cursor.text()?),
                b".is_const" => is_constant = cursor.number::<u8>()? != 0,
                _ => cursor.skip()?,
            }
            Some(())
        })?;
        *takes_dynamic_lds |=
            matches!(kind?, b"hidden_dynamic_lds_size" | b"dynamic_shared_pointer");
        let passing = match kind? {
            b"by_value" => Passing::Value,
            b"global_buffer" => Passing::Buffer { is_constant },
            hidden if hidden.starts_with(b"hidden_") => return Some(()),
            _ => Passing::Other,
        };
        arguments.push(Argument::new(offset?, size?).described(passing, name, type_name));
        Some(())
    })
}
