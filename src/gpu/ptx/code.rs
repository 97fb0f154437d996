//! A kernel as a flat list of simple items, with its calls inlined.

use super::operation::{Operation, Type};
use super::price::Price;

/// An index into [`Code::registers`]. Constants and arguments are registers too.
pub(super) type Register = usize;
/// The constant 0, which fills the places of absent operands.
pub(super) const ZERO: Register = 0;

/// Each buffer, variable and window of generic addresses lies in a region of its own.
pub(super) const REGION_BITS: u32 = 44;
pub(super) const MOST_REGIONS: u64 = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Space {
    Global,
    Shared,
    Local,
    Constant,
    Generic,
}

impl Space {
    /// What makes an address in this space generic.
    pub(super) fn window(self) -> u64 {
        if self == Self::Global { 0 } else { (MOST_REGIONS + self as u64) << REGION_BITS }
    }

    pub(super) fn of_generic(address: u64) -> Self {
        let mut windows = [Self::Shared, Self::Local, Self::Constant].into_iter();
        windows.find(|space| region(space.window()) == region(address)).unwrap_or(Self::Global)
    }
}

/// A negative index stays in the region of its buffer.
pub(super) fn region(address: u64) -> u64 {
    address.wrapping_add(1 << (REGION_BITS - 1)) >> REGION_BITS
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    Computed,
    Constant(u64),
    Argument(usize),
    /// These four have an axis.
    Thread(usize),
    Block(usize),
    BlockSize(usize),
    GridSize(usize),
    Lane,
    DynamicShared,
}

impl Origin {
    /// Whether it is the same throughout a launch.
    pub(super) fn is_fixed(self) -> bool {
        !matches!(self, Self::Computed | Self::Thread(_) | Self::Block(_))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Guard {
    pub(super) predicate: Register,
    pub(super) is_negated: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Compute {
    pub(super) operation: Operation,
    pub(super) of: Type,
    pub(super) to: Register,
    pub(super) from: [Register; 4],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Access {
    pub(super) space: Space,
    pub(super) is_store: bool,
    pub(super) address: Register,
    pub(super) offset: i64,
    /// Of each lane.
    pub(super) bytes: u32,
    /// The lanes that give an address.
    pub(super) lanes: u32,
    /// A plain load or store, which the assembler may merge with its neighbours.
    pub(super) is_plain: bool,
    /// It stands for so many accesses in so many trips, where the assembler merges those of a loop.
    pub(super) share: (u32, u32),
}

impl Access {
    pub(super) fn times(&self) -> f64 {
        f64::from(self.share.0) / f64::from(self.share.1)
    }
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    Nothing,
    Compute(Compute),
    Access(Access),
    Label(usize),
    Jump(usize),
    /// The assembler is told not to unroll the loop around it.
    KeepRolled,
    Assume(Doubt),
    Refuse(Refusal),
}

/// Why the counts of a line may be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    Branch,
    Address,
    Trips,
    Trap,
    Instruction,
    Atomic,
    Fragment,
    SmallAngle,
    Alignment,
    LikeWarps,
}

/// Why a launch that reaches a line has no counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Refusal {
    Trap,
    Call,
    Recursion,
    Instruction,
}

#[derive(Clone, Copy)]
pub(super) struct Item {
    pub(super) line: u32,
    pub(super) guard: Option<Guard>,
    pub(super) action: Action,
    pub(super) price: Price,
}

/// A parameter of the kernel, or a member of one that is a structure.
#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub(super) parameter: usize,
    pub(super) member: Option<i64>,
    pub(super) of: Type,
    pub(super) is_buffer: bool,
    /// Whether a branch or an address depends on it.
    pub(super) is_needed: bool,
}

#[derive(Default)]
pub(super) struct Code {
    pub(super) items: Vec<Item>,
    pub(super) registers: Vec<Origin>,
    pub(super) labels: usize,
    pub(super) slots: Vec<Slot>,
    pub(super) shared_bytes: u64,
    pub(super) local_bytes: u64,
    /// The file and line of the source of each line of PTX that says, in order.
    pub(super) origins: Vec<(u32, (u32, u32))>,
}

impl Item {
    pub(super) fn compute(&self) -> Option<&Compute> {
        if let Action::Compute(compute) = &self.action { Some(compute) } else { None }
    }
}
