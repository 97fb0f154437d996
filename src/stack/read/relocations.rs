//! What the relocations of each architecture mean.

use object::elf::{self, Machine};
use object::read::elf::{Rela, SectionHeader};
use object::{
    Object, ObjectSection, ObjectSymbol, Relocation, RelocationFlags, SectionKind, SymbolIndex,
};

use super::damaged;
use super::image::{File, Image, is_looked_up, symbol_of, symbol_type};
use crate::error::Result;

pub(super) const EM_GRAPHCORE_IPU: Machine = Machine(248);

/// What a relocation on x86-64 or AArch64 puts in its place.
#[derive(Clone, Copy)]
pub(super) enum Use {
    Absolute {
        bytes: usize,
    },
    /// A 32-bit distance to the symbol.
    Relative,
    /// A 32-bit distance to the symbol's slot in the GOT.
    RelativeSlot,
    /// A part of the symbol's address, in an AArch64 instruction.
    Operand,
    /// The same for its slot in the GOT.
    OperandSlot,
    /// A value that no call or jump table depends on.
    Other,
    /// Nothing.
    Marker,
}

fn number(relocation: &Relocation) -> elf::RelocationType {
    match relocation.flags() {
        RelocationFlags::Elf { r_type } => r_type,
        _ => elf::RelocationType(0),
    }
}

pub(super) fn purpose(machine: Machine, relocation: &Relocation) -> Use {
    use elf::*;
    match (machine, number(relocation)) {
        (_, RelocationType(0)) | (EM_X86_64, R_X86_64_TLSDESC_CALL) => Use::Marker,
        (EM_X86_64, R_X86_64_64) | (EM_AARCH64, R_AARCH64_ABS64) => Use::Absolute { bytes: 8 },
        (EM_X86_64, R_X86_64_32 | R_X86_64_32S) => Use::Absolute { bytes: 4 },
        (EM_X86_64, R_X86_64_PC32 | R_X86_64_PLT32) => Use::Relative,
        (EM_AARCH64, R_AARCH64_PREL32) => Use::Relative,
        (EM_X86_64, R_X86_64_GOTPCREL | R_X86_64_GOTPCRELX | R_X86_64_REX_GOTPCRELX) => {
            Use::RelativeSlot
        }
        (
            EM_AARCH64,
            R_AARCH64_CALL26
            | R_AARCH64_JUMP26
            | R_AARCH64_CONDBR19
            | R_AARCH64_TSTBR14
            | R_AARCH64_ADR_PREL_LO21
            | R_AARCH64_ADR_PREL_PG_HI21
            | R_AARCH64_ADD_ABS_LO12_NC
            | R_AARCH64_LDST64_ABS_LO12_NC,
        ) => Use::Operand,
        (EM_AARCH64, R_AARCH64_ADR_GOT_PAGE | R_AARCH64_LD64_GOT_LO12_NC) => Use::OperandSlot,
        _ => Use::Other,
    }
}

/// A relocation that is applied when a program is loaded.
pub(super) struct LoadTime {
    pub(super) symbol: SymbolIndex,
    pub(super) addend: u64,
    /// Whether the addend is itself the address.
    pub(super) is_relative: bool,
}

/// A static program has such relocations too, for its indirect functions.
pub(super) fn at_load_time(file: &File<'_>) -> Result<Vec<(u64, LoadTime)>> {
    let File::Elf64(file) = file else { return Ok(Vec::new()) };
    let (endian, mut found) = (file.endian(), Vec::new());
    let headers = file.elf_section_table().iter();
    for header in headers.filter(|header| header.sh_flags(endian).0 & elf::SHF_ALLOC.0 != 0) {
        let table = header.rela(endian, file.data()).map_err(damaged)?;
        for entry in table.iter().flat_map(|(entries, _)| *entries) {
            let kind = entry.r_type(endian, false);
            let relocation = LoadTime {
                symbol: SymbolIndex(entry.r_sym(endian, false) as usize),
                addend: entry.r_addend(endian).cast_unsigned(),
                is_relative: matches!(kind, elf::R_X86_64_RELATIVE | elf::R_AARCH64_RELATIVE),
            };
            found.push((entry.r_offset(endian), relocation));
        }
    }
    Ok(found)
}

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
