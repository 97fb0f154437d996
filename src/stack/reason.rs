//! Why a bound is missing or not proved, and what would settle it.

use serde::{Deserialize, Serialize};

use super::bound::Verdict;
use super::graph::{CallGraph, Id};
use crate::record::record;
use crate::spelling::spelled_enum;

spelled_enum! {
    /// What keeps a bound from being proved.
    pub enum ReasonKind as "kind of reason" {
        /// The function can reach itself with its frame still in place.
        Recursion = "recursion",
        /// The function calls through a pointer whose targets nobody has listed.
        IndirectCall = "indirect_call",
        /// The function's frame grows at run time.
        DynamicFrame = "dynamic_frame",
        /// No input gives the function's size.
        MissingSize = "missing_size",
        /// The function's calls are known from relocations alone, which miss some.
        CallsFromRelocations = "calls_from_relocations",
        /// Only the function's size is known, and none of its calls.
        CallsUnknown = "calls_unknown",
        /// A part of the function's code could not be followed.
        CodeNotFollowed = "code_not_followed",
        /// The function calls through the PLT, where the dynamic linker may run first.
        LazyBinding = "lazy_binding",
        /// The function that another file calls is taken to be a weak one, but may be static.
        WeakOrStatic = "weak_or_static",
        /// gcc's figure for an over-aligned frame on x86 can be short, and the code is not decoded.
        AlignmentUnchecked = "alignment_unchecked",
    }
}

impl ReasonKind {
    /// The best verdict of an entry that has a reason of this kind.
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Recursion | Self::IndirectCall | Self::DynamicFrame | Self::MissingSize => {
                Verdict::Unbounded
            }
            _ => Verdict::Conditional,
        }
    }

    /// What follows the function's name in a message.
    pub(crate) fn predicate(self) -> &'static str {
        match self {
            Self::Recursion => "is recursive",
            Self::IndirectCall => "makes an indirect call through a pointer",
            Self::DynamicFrame => "has a dynamic frame, as from alloca or a variable-length array",
            Self::MissingSize => "has no stack size in these files",
            Self::CallsFromRelocations => {
                "is assumed to make no call that lacks a relocation (through a pointer, to itself \
                 or within its section) and to stay within the compiler's figure, as this \
                 architecture is not decoded; gcc's -fcallgraph-info=su gives proof"
            }
            Self::CallsUnknown => {
                "is assumed to call only what annotations list, as a .su file has no calls; add \
                 its object, or the .ci file from gcc's -fcallgraph-info=su"
            }
            Self::CodeNotFollowed => {
                "is assumed to hide no call and no stack use in instructions that could not be \
                 followed"
            }
            Self::WeakOrStatic => {
                "is assumed to be weak where it is defined, as a .ci file does not tell weak from \
                 static; add the objects"
            }
            Self::AlignmentUnchecked => {
                "is assumed to have no over-aligned frame, for which gcc's figure on x86 can be \
                 too small; on x86-64, add its object"
            }
            Self::LazyBinding => {
                "is assumed to call through the PLT without running the dynamic linker; link with \
                 -z now"
            }
        }
    }
}

record! {
    /// One function that prevents a bound, or an assumption about one.
    #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub struct Reason {
        /// What is wrong.
        kind: ReasonKind,
        /// The function's symbol.
        function: String => &str,
        /// Its name as the source has it.
        demangled: String => &str,
        /// The fault or the assumption, in words.
        message: String => &str,
        /// For recursion, the symbols of all the functions that can reach each other.
        cycle: Vec<String> => &[String],
        /// The macro that settles it, with capitals for what is to be filled in.
        annotation: String => &str,
        /// The same as an option of `vertexcost stack`.
        flag: String => &str,
    }
}

impl Reason {
    pub(super) fn new(graph: &CallGraph, kind: ReasonKind, id: Id, cycle: &[Id]) -> Self {
        const MOST_NAMED: usize = 8;
        let function = graph.nodes[id].name.clone();
        let cycle = cycle.iter().map(|&id| &graph.nodes[id]);
        let cycle = cycle.filter(|node| !node.is_choice || node.name != function);
        let mut cycle: Vec<_> = cycle.map(|node| node.name.clone()).collect();
        cycle.dedup();

        let demangled = graph.names.readable(&function);
        let mut message = format!("`{demangled}` {}", kind.predicate());
        if let (ReasonKind::MissingSize, Some(file)) = (kind, &graph.nodes[id].file) {
            message += &format!(
                "; compile {file} with -fstack-size-section, or with -fstack-usage and pass its \
                 .su file (LLVM gives a dynamic frame no size)"
            );
        }
        for (position, other) in cycle.iter().skip(1).take(MOST_NAMED).enumerate() {
            let lead = if position == 0 { ", in a cycle with" } else { "," };
            message += &format!("{lead} `{}`", graph.names.readable(other));
        }
        if cycle.len() > MOST_NAMED + 1 {
            message += &format!(" and {} more", cycle.len() - MOST_NAMED - 1);
        }

        let name = shell_word(&graph.distinct_name(id));
        let (annotation, flag) = match kind {
            ReasonKind::IndirectCall => (
                format!("DEF_FUNC_CALL_PTRS({function:?}, \"A,B\")"),
                format!("--calls {name}=A,B"),
            ),
            _ => (format!("DEF_STACK_USAGE(BYTES, {function:?})"), format!("--usage {name}=BYTES")),
        };
        Self { kind, function, demangled, message, cycle, annotation, flag }
    }
}

/// `text` as a shell must be given it. Rust's symbols have `$` in them.
fn shell_word(text: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_./:+-".contains(letter);
    if text.chars().all(is_plain) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
