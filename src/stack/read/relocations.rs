//! What the relocations of each architecture mean.

use object::elf::{self, Machine};
use object::read::elf::{Rela, SectionHeader};
use object::{File, Relocation, RelocationFlags, SymbolIndex};

use super::damaged;
use crate::base::error::Result;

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

pub(super) fn number(relocation: &Relocation) -> elf::RelocationType {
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
