//! Calls as relocations show them, where the instructions are not decoded.

use object::elf::{self, Machine};
use object::{Object, ObjectSection, ObjectSymbol, SectionKind};

use super::damaged;
use super::image::{File, Image, is_looked_up, symbol_of, symbol_type};
use super::relocations::number;
use crate::base::error::Result;

/// What a relocation in code refers to.
pub(super) enum Referent<'a> {
    /// A symbol that the linker looks up.
    Name(&'a str),
    Address(u64),
    /// Some function in the section at this address. The addend is in the instruction.
    Section(u64),
}

/// The places in code that may be calls, for the architectures that are not decoded.
pub(super) fn possible_calls<'a>(
    file: &File<'a>,
    image: &Image<'a>,
) -> Result<Vec<(u64, Referent<'a>)>> {
    let mut calls = Vec::new();
    for section in file.sections().filter(|section| section.kind() == SectionKind::Text) {
        for (offset, relocation) in section.relocations() {
            let Some(symbol) = symbol_of(file, &relocation)? else { continue };
            let name = symbol.name().map_err(damaged)?;
            let is_branch = is_branch(image.machine, number(&relocation));
            // Their bytes are part of the caller's figure.
            let is_prologue =
                name.starts_with("__riscv_save_") || name.starts_with("__riscv_restore_");
            let kind = symbol_type(&symbol);
            if is_branch == Some(false)
                || is_prologue
                || matches!(kind, elf::STT_OBJECT | elf::STT_TLS)
            {
                continue;
            }
            let referent = match image.address_of(&symbol).filter(|_| !is_looked_up(&symbol)) {
                None => Referent::Name(name),
                Some(address) if kind != elf::STT_SECTION => Referent::Address(address),
                Some(address) if relocation.has_implicit_addend() => Referent::Section(address),
                Some(address) => {
                    Referent::Address(address.wrapping_add_signed(relocation.addend()))
                }
            };
            calls.push((image.base(section.index()).wrapping_add(offset), referent));
        }
    }
    calls.sort_by_key(|&(place, _)| place);
    Ok(calls)
}

/// `None` where the types are not known. Any mention of a function then counts as a call, which
/// also finds the workers that IPU code starts by their address.
fn is_branch(machine: Machine, kind: elf::RelocationType) -> Option<bool> {
    use elf::*;
    let branches: &[RelocationType] = match machine {
        _ if kind.0 == 0 => &[],
        EM_ARM => &[
            R_ARM_PC24,
            R_ARM_THM_PC22,
            R_ARM_PLT32,
            R_ARM_CALL,
            R_ARM_JUMP24,
            R_ARM_THM_JUMP24,
            R_ARM_THM_JUMP19,
            R_ARM_THM_PC11,
            R_ARM_THM_PC9,
        ],
        EM_RISCV => &[R_RISCV_JAL, R_RISCV_CALL, R_RISCV_CALL_PLT, R_RISCV_RVC_JUMP],
        EM_386 => &[R_386_PC32, R_386_PLT32],
        _ => return None,
    };
    Some(branches.contains(&kind))
}
