//! One ELF file's functions, with their frames and calls from all the evidence.

use std::collections::HashSet;
use std::ops::Range;

use object::{Object, ObjectSymbol, elf};

use super::code::{self, Findings};
use super::figures::{Figures, Known};
use super::functions::{Function, Functions};
use super::image::{File, Image, symbol_type};
use super::link::{Callee, Definition, Unit, base_name};
use super::notes::{self, Claim, Note};
use super::records::{self, Record, Subject, WORKER_BIT};
use super::relocated_calls::{Referent, possible_calls};
use super::side_file::StatedFrame;
use super::{Input, SIZE_FLAGS, damaged};
use crate::base::error::{Error, Result};
use crate::stack::graph::Node;
use crate::stack::verdict::ReasonKind;

pub(super) fn read<'a>(input: &Input<'a>, figures: &Figures<'a>) -> Result<Unit<'a>> {
    let file = File::parse(input.bytes).map_err(damaged)?;
    if file.symbol_by_name("__gnu_lto_slim").is_some() {
        let message = format!(
            "this is gcc's link-time bytecode, which has no frames yet; add -fno-lto and {SIZE_FLAGS}"
        );
        return Err(Error::invalid(message));
    }
    let image = Image::new(&file, input.bytes.len())?;
    let records = records::read(&file, &image)?;
    let recorded: HashSet<_> = (records.iter())
        .filter_map(|record| match record.subject {
            Subject::Function(address) | Subject::Section(address) => Some(address),
            Subject::Name(_) => None,
        })
        .collect();
    let functions = Functions::new(&file, &image, |address| recorded.contains(&address))?;
    let references = if image.is_decoded() { Vec::new() } else { possible_calls(&file, &image)? };
    let reader = Reader { image, functions, references };

    let sources = file.symbols().filter(|symbol| symbol_type(symbol) == elf::STT_FILE);
    let look_up =
        figures.of(input, sources.flat_map(|symbol| symbol.name()).map(base_name).collect());
    let mut known: Vec<_> = reader.functions.all.iter().map(|f| look_up(&f.names)).collect();
    let mut nodes = vec![Node::default(); known.len()];
    let mut notes = notes::read(&file)?;
    for record in &records {
        reader.apply(record, &mut known, &mut nodes, &mut notes);
    }
    reader.check_has_calls(&known)?;

    // A file of clang's whose every frame is dynamic has no record at all.
    let is_llvms = file.section_by_name(".llvm_addrsig").is_some();
    let has_sizes = !records.is_empty() || known.iter().any(|known| known.figure.is_some());
    let described = reader.functions.all.iter().zip(known).zip(nodes);
    let mut definitions: Vec<_> =
        described.map(|((function, known), node)| reader.define(function, &known, node)).collect();
    let all_dynamic = !definitions.is_empty() && definitions.iter().all(|d| d.node.is_dynamic);
    definitions.extend(reader.functions.ifuncs.values().map(|names| Definition {
        names: names.clone(),
        node: Node { own: Some(0), calls_indirectly: true, ..Node::default() },
        calls: Vec::new(),
    }));
    Ok(Unit {
        name: input.name.clone(),
        is_linked: reader.image.is_linked,
        may_be_left_out: input.member.is_some() || reader.image.is_linked,
        has_sizes: has_sizes || (is_llvms && all_dynamic),
        definitions,
        notes,
    })
}

struct Reader<'a> {
    image: Image<'a>,
    functions: Functions<'a>,
    /// On an architecture that is not decoded, the possible calls by their place.
    references: Vec<(u64, Referent<'a>)>,
}

impl<'a> Reader<'a> {
    fn apply(
        &self,
        record: &Record<'a>,
        known: &mut [Known<'a>],
        nodes: &mut [Node],
        notes: &mut Vec<Note<'a>>,
    ) {
        let positions = match record.subject {
            Subject::Function(address) => {
                self.functions.starting_in(address..address.saturating_add(1))
            }
            Subject::Section(address) => self.functions_in_section(address),
            Subject::Name(function) => {
                let claim = record.is_total.then_some(Claim::Total(record.bytes));
                return notes.extend(claim.map(|claim| Note { source: "", function, claim }));
            }
        };
        for position in positions {
            let (node, figure) = (&mut nodes[position], &mut known[position].figure);
            node.is_worker |= record.is_worker;
            if record.is_total {
                node.total = node.total.max(Some(record.bytes));
            } else {
                let recorded =
                    StatedFrame { bytes: record.bytes, is_gccs: false, is_dynamic: false };
                *figure = StatedFrame::worst(figure.iter().copied().chain([recorded]));
            }
        }
    }

    fn functions_in_section(&self, address: u64) -> Range<usize> {
        let section = self.image.section_at(address);
        section.map_or(0..0, |section| self.functions.starting_in(section.address..section.end()))
    }

    /// Without this, every function of such a program would seem to call nothing.
    fn check_has_calls(&self, known: &[Known<'_>]) -> Result<()> {
        let has_evidence =
            !self.references.is_empty() || known.iter().any(|k| !k.graphs.is_empty());
        if self.image.is_decoded() || !self.image.is_linked || has_evidence || known.len() < 2 {
            return Ok(());
        }
        Err(Error::invalid(
            "the calls of a linked program for this architecture are not known; compile with \
             -ffunction-sections and link with -Wl,--emit-relocs, or pass its objects or the .ci \
             files from gcc's -fcallgraph-info=su",
        ))
    }

    fn define(&self, function: &Function<'a>, known: &Known<'a>, mut node: Node) -> Definition<'a> {
        let return_address = match self.image.machine {
            elf::EM_X86_64 => 8,
            elf::EM_386 => 4,
            _ => 0,
        };
        let section = self.image.section_at(function.start());
        node.is_worker |= section.is_some_and(|section| section.flags & WORKER_BIT != 0);
        node.own = known.figure.map(|figure| figure.with_return_address(return_address));
        // gcc's figure leaves out the argument registers that a variadic function pushes first.
        if self.image.machine == elf::EM_ARM && known.figure.is_some_and(|figure| figure.is_gccs) {
            node.own = node.own.map(|own| own.saturating_add(16));
        }
        node.is_dynamic = known.figure.is_some_and(|figure| figure.is_dynamic);
        let calls = if self.image.is_decoded() {
            let findings = code::examine(&self.image, &function.parts, node.own.unwrap_or(0));
            self.take_findings(&findings, known, &mut node)
        } else {
            self.take_references(function, known, &mut node)
        };
        Definition { names: function.names.clone(), node, calls }
    }

    /// The code can only raise the compiler's figure. It does not stand in for a missing one.
    fn take_findings(
        &self,
        findings: &Findings,
        known: &Known<'_>,
        node: &mut Node,
    ) -> Vec<(Callee<'a>, bool)> {
        node.own = node.own.map(|own| own.max(findings.depth));
        node.red_zone = findings.reach.saturating_sub(node.own.unwrap_or(findings.depth));
        node.is_dynamic |= findings.is_dynamic;
        node.calls_indirectly = findings.calls_indirectly;
        let is_complete = known.figure.is_some_and(|figure| figure.is_gccs);
        if findings.has_unknown_code || (findings.loses_stack_pointer && !is_complete) {
            node.assumptions.push(ReasonKind::CodeNotFollowed);
        }

        let mut calls = Vec::new();
        for call in &findings.calls {
            let through_plt = code::plt_target(&self.image, call.target);
            let target = through_plt.unwrap_or(call.target);
            let callee = match (self.functions.starting_at(target), self.image.import_at(target)) {
                (Some(own), _) => Callee::Own(own),
                (_, Some(name)) if through_plt.is_some() && self.image.binds_lazily => {
                    Callee::Lazy(name)
                }
                (_, Some(name)) => Callee::Name(name),
                _ if call.is_past_end && self.is_gap(target) => continue,
                _ => Callee::Nameless(self.functions.describe(target)),
            };
            calls.push((callee, call.is_tail));
        }
        calls
    }

    /// Whether there is nothing but padding from `address` to the next function.
    fn is_gap(&self, address: u64) -> bool {
        let later = self.functions.starting_in(address..u64::MAX).next();
        let end = later.map_or(u64::MAX, |next| self.functions.all[next].start());
        code::is_padding(&self.image, address..end)
    }

    fn take_references(
        &self,
        function: &Function<'_>,
        known: &Known<'a>,
        node: &mut Node,
    ) -> Vec<(Callee<'a>, bool)> {
        if self.image.machine == elf::EM_PPC64 {
            node.red_zone = 288;
        }
        node.assumptions.push(match known.graphs.is_empty() {
            true => ReasonKind::CallsFromRelocations,
            false => ReasonKind::CodeNotRead,
        });
        if self.image.machine == elf::EM_386 && !known.graphs.is_empty() {
            let Range { start, end } = function.parts[0];
            let mut code = self.image.bytes_at(start).windows(2).take((end - start) as usize);
            // `and $imm, %esp`
            if code.any(|bytes| matches!(bytes, [0x81 | 0x83, 0xe4])) {
                node.assumptions.push(ReasonKind::AlignmentUnchecked);
            }
        }
        node.calls_indirectly = known.graphs.iter().any(|entry| entry.calls_indirectly);
        let listed = known.graphs.iter().flat_map(|entry| &entry.callees);
        let mut callees: Vec<_> = listed.map(|name| Callee::Visible(name)).collect();
        for part in &function.parts {
            let before = |address| self.references.partition_point(|(place, _)| *place < address);
            for (_, referent) in &self.references[before(part.start)..before(part.end)] {
                match *referent {
                    Referent::Name(name) => callees.push(Callee::Name(name)),
                    Referent::Section(address) => {
                        callees.extend(self.functions_in_section(address).map(Callee::Own));
                    }
                    Referent::Address(address) => {
                        let is_inside = function
                            .parts
                            .iter()
                            .any(|part| (part.start..=part.end).contains(&address));
                        let is_code = self.image.section_at(address).is_some_and(|s| s.is_code());
                        match self.functions.starting_at(address) {
                            Some(own) => callees.push(Callee::Own(own)),
                            None if is_inside || !is_code => {}
                            None => {
                                callees.push(Callee::Nameless(self.functions.describe(address)))
                            }
                        }
                    }
                }
            }
        }
        callees.into_iter().map(|callee| (callee, false)).collect()
    }
}
