//! The assembler's `.amd_kernel_code_t` block, printed and parsed.

use std::collections::BTreeMap;
use std::fmt;

use super::KernelCode;
use super::expression::{Symbols, evaluate};
use super::fields::Field;
use super::scanner::Scanner;
use crate::base::error::{Error, ErrorKind, Result};

const START: &str = ".amd_kernel_code_t";
const END: &str = ".end_amd_kernel_code_t";
/// To the assembler this starts a comment, so text that keeps every bit still assembles.
const UNNAMED: &str = "; unnamed_bits[";
/// The assembler takes this name and drops its value.
const OBSOLETE: &str = "max_scratch_backing_memory_byte_size";

impl fmt::Display for KernelCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\t{START}")?;
        for (name, value) in self.fields() {
            writeln!(f, "\t\t{name} = {value}")?;
        }
        for (offset, bits) in self.unnamed_bits() {
            writeln!(f, "\t\t{UNNAMED}{offset}] = {bits:#04x}")?;
        }
        writeln!(f, "\t{END}")
    }
}

impl KernelCode {
    pub(crate) fn with_file_text(self, file: &str, text: &str) -> Result<Self> {
        let mut parser = Parser {
            scanner: Scanner { rest: text.trim_start_matches('\u{feff}') },
            symbols: Symbols::new(),
            defaults: self.clone(),
            code: self,
        };
        match parser.file() {
            Ok(true) => Ok(parser.code),
            Ok(false) => {
                let message =
                    format!("there is no block; put the fields between `{START}` and `{END}`");
                Err(Error::new(ErrorKind::Syntax, message).in_file(file, None))
            }
            Err(error) => Err(error.in_file(file, Some(parser.scanner.line_in(text)))),
        }
    }

    /// Why a header that started from these defaults cannot have `value` in the field `name`.
    fn objection(&self, name: &str, value: i128) -> Option<&'static str> {
        let major = self.amd_machine_version_major();
        match (name, value) {
            ("enable_wgp_mode" | "enable_mem_ordered" | "enable_fwd_progress", 1)
            | ("enable_wavefront_size32", 1)
            | ("wavefront_size", 5)
                if major < 10 =>
            {
                Some("needs gfx10 or later")
            }
            ("enable_dx10_clamp" | "enable_ieee_mode", 1) if major >= 12 => {
                Some("is not allowed from gfx12 on")
            }
            ("enable_wavefront_size32", 1) | ("wavefront_size", 5)
                if self.wavefront_size() != 5 =>
            {
                Some("needs waves of 32 threads; assemble with a wave size of 32")
            }
            ("enable_wavefront_size32", 0) | ("wavefront_size", 6)
                if self.wavefront_size() != 6 =>
            {
                Some("needs waves of 64 threads; assemble with a wave size of 64")
            }
            _ => None,
        }
    }
}

/// After an error, the scanner is at its place.
struct Parser<'a> {
    scanner: Scanner<'a>,
    symbols: Symbols<'a>,
    defaults: KernelCode,
    code: KernelCode,
}

impl<'a> Parser<'a> {
    /// Finds the block among any other statements, and says whether there was one.
    fn file(&mut self) -> Result<bool> {
        let mut has_block = false;
        while !self.scanner.rest.is_empty() {
            let mut word = self.scanner.word();
            while !word.is_empty() && self.scanner.take(":") {
                word = self.scanner.word();
            }
            match word {
                START if has_block => {
                    return Err(Error::invalid("this is a second block; give one at a time"));
                }
                START => {
                    self.block()?;
                    has_block = true;
                }
                END => return Err(Error::invalid(format!("`{END}` has no `{START}` before it"))),
                "" if self.scanner.take("#") => {
                    self.scanner.next_line();
                    continue;
                }
                _ if has_block => {}
                ".set" | ".equ" => {
                    let name = self.scanner.word();
                    self.define(name, ",");
                }
                _ if word.starts_with(".if")
                    || [".macro", ".rept", ".irp", ".include"].contains(&word) =>
                {
                    let message =
                        format!("`{word}` could change the block; expand it with llvm-mc first");
                    return Err(Error::new(ErrorKind::Syntax, message));
                }
                _ => self.define(word, "="),
            }
            self.scanner.skip_statement();
        }
        Ok(has_block)
    }

    fn block(&mut self) -> Result<()> {
        let start = self.scanner;
        // Only a field's last value has to suit the chip.
        let mut assigned = BTreeMap::new();
        loop {
            let place = self.scanner;
            if self.scanner.take(UNNAMED) {
                self.unnamed_bits()?;
            } else if self.scanner.rest.is_empty() {
                self.scanner = start;
                return Err(Error::new(ErrorKind::Syntax, format!("the block has no `{END}`")));
            } else if self.scanner.is_at_line_end() || self.scanner.take("#") {
                self.scanner.next_line();
            } else {
                match self.scanner.word() {
                    END => break,
                    "" => return Err(self.scanner.expected("a field's name")),
                    OBSOLETE => drop(self.value()?),
                    name => {
                        let (field, value) = (Field::find(name)?, self.value()?);
                        field.write(&mut self.code, field.interpret(value))?;
                        assigned.insert(field.name(), (place, value));
                    }
                }
            }
        }
        for (name, (place, value)) in assigned {
            if let Some(objection) = self.defaults.objection(name, value.into()) {
                self.scanner = place;
                return Err(Error::invalid(format!("`{name} = {value}` {objection}")));
            }
        }
        Ok(())
    }

    /// `= expression`, up to the end of the line or a comma.
    fn value(&mut self) -> Result<i64> {
        self.scanner.expect("=")?;
        let value = evaluate(&mut self.scanner, &self.symbols)?;
        if self.scanner.is_at_line_end() || self.scanner.take(",") {
            return Ok(value);
        }
        Err(self.scanner.expected("an operator, the end of the line or a comment after `;`"))
    }

    fn unnamed_bits(&mut self) -> Result<()> {
        let offset = evaluate(&mut self.scanner, &self.symbols)?;
        self.scanner.expect("]")?;
        let bits = self.value()?;
        let mut unnamed = KernelCode([u8::MAX; KernelCode::BYTES]).unnamed_bits();
        match unnamed.find(|&(at, mask)| at as i64 == offset && bits & !i64::from(mask) == 0) {
            Some((at, mask)) => self.code.0[at] = self.code.0[at] & !mask | bits as u8,
            None => {
                let message =
                    format!("byte {offset} has no unnamed bits {bits:#x}; set fields by name");
                return Err(Error::new(ErrorKind::OutOfRange, message));
            }
        }
        Ok(())
    }

    /// Gives a symbol the value after `separator`. One that depends on addresses gets none.
    fn define(&mut self, name: &'a str, separator: &str) {
        if self.scanner.take(separator) {
            match evaluate(&mut self.scanner, &self.symbols) {
                Ok(value) if self.scanner.is_at_line_end() => self.symbols.insert(name, value),
                _ => self.symbols.remove(name),
            };
        }
    }
}
