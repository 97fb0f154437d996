//! Reads each piece of a file into kernels.

use object::LittleEndian as LE;
use object::elf::{EM_AMDGPU, EM_CUDA};

use super::amd::{self, bundle};
use super::code_object::CodeObject;
use super::elf::Elf;
use super::nvidia;
use super::piece::{Content, Piece, Uncompiled};
use super::span::Span;
use crate::base::error::{Error, Result};

/// What came of one piece.
pub(super) enum Finding {
    Object(CodeObject),
    Uncompiled(Uncompiled),
    Fault(Error),
}

impl CodeObject {
    fn read(span: Span<'_>, is_for_family: bool) -> Result<Self> {
        let elf = Elf::parse(span)?;
        match elf.header.e_machine.get(LE) {
            EM_AMDGPU => amd::read(&elf),
            EM_CUDA => nvidia::read(&elf, is_for_family),
            other => Err(span.skip(18).fault(format_args!(
                "this code is for ELF machine {}, which is no AMD or NVIDIA GPU",
                other.0
            ))),
        }
    }
}

impl From<Result<CodeObject>> for Finding {
    fn from(outcome: Result<CodeObject>) -> Self {
        outcome.map_or_else(Self::Fault, Self::Object)
    }
}

impl Piece<'_> {
    pub(super) fn read(self) -> Vec<Finding> {
        let findings = match self {
            Self::Uncompiled(code) => return vec![Finding::Uncompiled(code)],
            Self::Ptx { generation, .. } => {
                return Self::uncompiled("PTX", Some(&format!("sm_{generation}"))).read();
            }
            Self::Fault(fault) => Err(fault),
            Self::Code { span, compression: None, content } => content.read(span),
            Self::Code { span, compression: Some(compression), content } => {
                compression.expand(span).and_then(|bytes| content.read(span.expanded(&bytes)))
            }
        };
        findings.unwrap_or_else(|fault| vec![Finding::Fault(fault)])
    }
}

impl Content {
    fn read(self, span: Span<'_>) -> Result<Vec<Finding>> {
        Ok(match self {
            Self::Object { is_for_family } => vec![CodeObject::read(span, is_for_family).into()],
            Self::Bundle => {
                let mut pieces = Vec::new();
                bundle::plain(span, || Ok(span.len()), &mut pieces)?;
                pieces.into_iter().flat_map(Piece::read).collect()
            }
            Self::Group(members) => {
                let objects = members.into_iter().map(|member| {
                    let span = span.part(member.at, member.len, "a member of a fatbin group")?;
                    CodeObject::read(span, member.is_for_family)
                });
                objects.map(Finding::from).collect()
            }
        })
    }
}
