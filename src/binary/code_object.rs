//! What the reader of either vendor makes of a code object.

use super::argument::Argument;
use crate::model::Resources;

/// One AMD code object or NVIDIA cubin.
pub(super) struct CodeObject {
    pub(super) arch: String,
    pub(super) target: String,
    pub(super) caveat: Option<Caveat>,
    pub(super) kernels: Vec<(String, Compiled)>,
}

/// What a code object says of one kernel.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Compiled {
    pub(super) resources: Resources,
    pub(super) arguments: Box<[Argument]>,
    pub(super) reserved_registers: Option<u32>,
    pub(super) spills: Option<u32>,
    pub(super) scalar_spills: Option<u32>,
    pub(super) has_dynamic_stack: bool,
    pub(super) may_take_dynamic_shared: bool,
}

/// Why a code object's figures may not be those that its kernels run with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Caveat {
    NoMetadata,
    NotLinked,
}

impl CodeObject {
    pub(super) fn new(arch: String, target: String) -> Self {
        Self { arch, target, caveat: None, kernels: Vec::new() }
    }

    pub(super) fn add(&mut self, name: &[u8], compiled: Compiled) {
        // The lossy conversion is several times slower, even on valid text.
        let name = str::from_utf8(name).map_or_else(|_| String::from_utf8_lossy(name), Into::into);
        self.kernels.push((name.into_owned(), compiled));
    }
}
