//! A file's sections at their addresses.
//!
//! An object is laid out and relocated as a linker would, so that one analysis serves objects and
//! linked programs. Each symbol that the linker would look up gets an address outside the sections.

use std::borrow::Cow;
use std::collections::HashMap;

use object::elf::{self, Machine};
use object::{
    Object, ObjectKind, ObjectSection, ObjectSymbol, Relocation, RelocationTarget, SectionFlags,
    SymbolFlags, SymbolIndex,
};

use super::damaged;
use super::relocations::{self, Use};
use crate::base::error::{Error, ErrorKind, Result};

pub(super) type File<'a> = object::File<'a>;
pub(super) type Symbol<'a, 'file> = object::Symbol<'a, 'file>;

pub(super) struct Section<'a> {
    pub(super) name: &'a str,
    pub(super) address: u64,
    pub(super) flags: u64,
    bytes: Cow<'a, [u8]>,
}

impl Section<'_> {
    pub(super) fn end(&self) -> u64 {
        self.address.saturating_add(self.bytes.len() as u64)
    }

    pub(super) fn is_code(&self) -> bool {
        self.flags & elf::SHF_EXECINSTR.0 != 0
    }
}

pub(super) struct Image<'a> {
    pub(super) machine: Machine,
    pub(super) is_linked: bool,
    pub(super) binds_lazily: bool,
    /// Those that are loaded, by address.
    sections: Vec<Section<'a>>,
    /// In an object, where each section was put.
    bases: Vec<u64>,
    /// The first address that nothing has.
    free: u64,
    imports: HashMap<u64, &'a str>,
    import_addresses: HashMap<&'a str, u64>,
    /// What the slots of the GOT hold.
    slots: HashMap<u64, u64>,
    /// The addresses that relocated AArch64 instructions name, which need not fit in them.
    operands: HashMap<u64, u64>,
}

/// Stands for an address that cannot be worked out.
pub(super) const NOWHERE: u64 = 0x7fff_ffff;

impl<'a> Image<'a> {
    pub(super) fn new(file: &File<'a>, file_bytes: usize) -> Result<Self> {
        let (machine, is_linked) = (machine(file)?, file.kind() != ObjectKind::Relocatable);
        let (mut sections, mut bases, mut free) = (Vec::new(), vec![0], 0x1_0000_u64);
        let mut unclaimed = file_bytes;
        for section in file.sections() {
            let SectionFlags::Elf { sh_flags, .. } = section.flags() else { continue };
            let bytes = section.data().map_err(damaged)?;
            unclaimed =
                unclaimed.checked_sub(bytes.len()).ok_or_else(|| damaged("sections overlap"))?;
            let address = if is_linked { section.address() } else { free };
            bases.push(if is_linked { 0 } else { address });
            if sh_flags.0 & elf::SHF_ALLOC.0 != 0 && !bytes.is_empty() {
                let name = section.name().unwrap_or_default();
                let section = Section { name, address, flags: sh_flags.0, bytes: bytes.into() };
                // The gap keeps the end of one section from being the start of the next.
                free = free.max(section.end().checked_add(32).ok_or_else(too_far)? & !15);
                sections.push(section);
            }
        }
        if free > if is_linked { u64::MAX - (1 << 32) } else { 1 << 30 } {
            return Err(too_far());
        }
        sections.sort_by_key(|section| section.address);
        let mut image = Self {
            machine,
            is_linked,
            binds_lazily: is_linked && binds_lazily(file),
            sections,
            bases,
            free: free + 0x1000,
            imports: HashMap::new(),
            import_addresses: HashMap::new(),
            slots: HashMap::new(),
            operands: HashMap::new(),
        };
        match (image.is_decoded(), is_linked) {
            (true, true) => image.relocate_program(file)?,
            (true, false) => image.relocate_object(file)?,
            (false, _) => {}
        }
        Ok(image)
    }

    pub(super) fn is_decoded(&self) -> bool {
        matches!(self.machine, elf::EM_X86_64 | elf::EM_AARCH64)
    }

    /// What to add to an offset in a section. A linked file has addresses already.
    pub(super) fn base(&self, section: object::SectionIndex) -> u64 {
        self.bases.get(section.0).copied().unwrap_or(0)
    }

    /// Where this file's own definition of a symbol lies.
    pub(super) fn address_of(&self, symbol: &Symbol<'_, '_>) -> Option<u64> {
        let address = self.base(symbol.section_index()?).wrapping_add(symbol.address());
        let is_thumb = self.machine == elf::EM_ARM && symbol_type(symbol) == elf::STT_FUNC;
        Some(address & !u64::from(is_thumb))
    }

    pub(super) fn sections(&self) -> &[Section<'a>] {
        &self.sections
    }

    fn position(&self, address: u64) -> Option<usize> {
        let after = self.sections.partition_point(|section| section.address <= address);
        after.checked_sub(1).filter(|&position| address < self.sections[position].end())
    }

    pub(super) fn section_at(&self, address: u64) -> Option<&Section<'a>> {
        self.position(address).map(|position| &self.sections[position])
    }

    /// The bytes from `address` to the end of its section.
    pub(super) fn bytes_at(&self, address: u64) -> &[u8] {
        self.section_at(address).map_or(&[], |s| &s.bytes[(address - s.address) as usize..])
    }

    /// The symbol that the linker looks up for `address`.
    pub(super) fn import_at(&self, address: u64) -> Option<&'a str> {
        self.imports.get(&address).copied()
    }

    pub(super) fn may_be_code(&self, address: u64) -> bool {
        self.imports.contains_key(&address)
            || self.section_at(address).is_some_and(Section::is_code)
    }

    /// What `address` holds, if it is a slot of the GOT.
    pub(super) fn slot(&self, address: u64) -> Option<u64> {
        self.slots.get(&address).copied().or_else(|| {
            self.section_at(address).filter(|section| section.name.starts_with(".got"))?;
            self.bytes_at(address).first_chunk().copied().map(u64::from_le_bytes)
        })
    }

    /// The address that the relocated AArch64 instruction at `address` names.
    pub(super) fn operand(&self, address: u64) -> Option<u64> {
        self.operands.get(&address).copied()
    }

    /// The address that stands for `name`.
    fn import(&mut self, name: &'a str) -> u64 {
        *self.import_addresses.entry(name).or_insert_with(|| {
            self.free += 16;
            self.imports.insert(self.free, name);
            self.free
        })
    }

    fn patch(&mut self, address: u64, value: &[u8]) {
        let Some(position) = self.position(address) else { return };
        let section = &mut self.sections[position];
        let rest = &mut section.bytes.to_mut()[(address - section.address) as usize..];
        rest.iter_mut().zip(value).for_each(|(byte, new)| *byte = *new);
    }

    fn relocate_object(&mut self, file: &File<'a>) -> Result<()> {
        let mut slot_of = HashMap::new();
        for section in file.sections() {
            let base = self.base(section.index());
            if section.size() == 0 || !is_loaded(&section) || section.name() == Ok(".eh_frame") {
                continue;
            }
            for (offset, relocation) in section.relocations() {
                let Some(symbol) = symbol_of(file, &relocation)? else { continue };
                let target = match self.address_of(&symbol).filter(|_| !is_looked_up(&symbol)) {
                    Some(address) => address,
                    None => self.import(symbol.name().map_err(damaged)?),
                };
                let (place, purpose) =
                    (base.wrapping_add(offset), relocations::purpose(self.machine, &relocation));
                let target = match purpose {
                    Use::RelativeSlot | Use::OperandSlot => {
                        *slot_of.entry(target).or_insert_with(|| {
                            self.free += 16;
                            self.slots.insert(self.free, target);
                            self.free
                        })
                    }
                    _ => target,
                };
                let value = target.wrapping_add_signed(relocation.addend());
                match purpose {
                    Use::Absolute { bytes } => self.patch(place, &value.to_le_bytes()[..bytes]),
                    Use::Relative | Use::RelativeSlot => {
                        self.patch(place, &value.wrapping_sub(place).to_le_bytes()[..4]);
                    }
                    Use::Operand | Use::OperandSlot => drop(self.operands.insert(place, value)),
                    Use::Other if self.machine == elf::EM_AARCH64 => {
                        self.operands.insert(place, NOWHERE);
                    }
                    Use::Other => self.patch(place, &NOWHERE.to_le_bytes()[..4]),
                    Use::Marker => {}
                }
            }
        }
        Ok(())
    }

    fn relocate_program(&mut self, file: &File<'a>) -> Result<()> {
        use object::ObjectSymbolTable;
        let ifuncs = file.symbols().filter(is_ifunc);
        let resolvers: HashMap<_, _> =
            ifuncs.filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?))).collect();
        let symbols = file.dynamic_symbol_table();
        for (place, relocation) in relocations::at_load_time(file)? {
            let name = match (relocation.symbol, &symbols) {
                (SymbolIndex(0), _) | (_, None) if relocation.is_relative => {
                    self.patch(place, &relocation.addend.to_le_bytes());
                    continue;
                }
                (SymbolIndex(0), _) | (_, None) => resolvers.get(&relocation.addend).copied(),
                (index, Some(symbols)) => {
                    Some(symbols.symbol_by_index(index).and_then(|s| s.name()).map_err(damaged)?)
                }
            };
            // Other words that hold a function's address are variables, which can change.
            if self.section_at(place).is_some_and(|section| section.name.starts_with(".got")) {
                let target = name.map_or(NOWHERE, |name| self.import(name));
                self.slots.insert(place, target);
            }
        }
        Ok(())
    }
}

fn too_far() -> Error {
    Error::new(
        ErrorKind::TooLarge,
        "its sections span too many addresses; an object may load 1 GiB",
    )
}

fn machine(file: &File<'_>) -> Result<Machine> {
    match file {
        File::Elf32(file) => Ok(file.elf_header().e_machine.get(file.endian())),
        File::Elf64(file) => Ok(file.elf_header().e_machine.get(file.endian())),
        _ => Err(damaged("it is not ELF")),
    }
}

fn binds_lazily(file: &File<'_>) -> bool {
    let File::Elf64(file) = file else { return true };
    let Ok(table) = file.elf_dynamic_table() else { return true };
    let binds_now = table.iter().any(|entry| match entry.tag {
        elf::DT_FLAGS => entry.val & elf::DF_BIND_NOW.0 != 0,
        elf::DT_FLAGS_1 => entry.val & elf::DF_1_NOW.0 != 0,
        tag => tag == elf::DT_BIND_NOW,
    });
    !binds_now && table.iter().any(|entry| entry.tag == elf::DT_JMPREL)
}

fn is_loaded(section: &object::Section<'_, '_>) -> bool {
    matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.0 & elf::SHF_ALLOC.0 != 0)
}

pub(super) fn symbol_type(symbol: &Symbol<'_, '_>) -> elf::SymbolType {
    match symbol.flags() {
        SymbolFlags::Elf { st_info, .. } => st_info.st_type(),
        _ => elf::STT_NOTYPE,
    }
}

/// Whether the symbol's code only picks, at load time, the function that calls go to.
pub(super) fn is_ifunc(symbol: &Symbol<'_, '_>) -> bool {
    symbol_type(symbol) == elf::STT_GNU_IFUNC
}

/// Whether a reference may lead elsewhere than to this file's own definition.
pub(super) fn is_looked_up(symbol: &Symbol<'_, '_>) -> bool {
    symbol.section_index().is_none() || symbol.is_weak() || is_ifunc(symbol)
}

pub(super) fn symbol_of<'a, 'file>(
    file: &'file File<'a>,
    relocation: &Relocation,
) -> Result<Option<Symbol<'a, 'file>>> {
    match relocation.target() {
        RelocationTarget::Symbol(index) => file.symbol_by_index(index).map(Some).map_err(damaged),
        _ => Ok(None),
    }
}
