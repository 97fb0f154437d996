use crate::binary::elf::{Elf, Symbols};
use crate::binary::code_object::CodeObject;
pub(super) fn read(elf: &Elf<'_>, _: &Symbols<'_>) -> crate::Result<CodeObject> {
    Err(elf.span.fault("code objects of versions 3 to 6 are read, not 2"))
}
