//! Instructions, reduced to what stack use and control flow depend on.

/// A general register, from 0 to 31.
pub(super) type Register = u8;

/// A set of registers, one bit each.
pub(super) type Registers = u32;

/// What an architecture's calling convention says.
pub(super) struct Convention {
    pub(super) stack_pointer: Register,
    pub(super) frame_pointer: Register,
    pub(super) clobbered_by_calls: Registers,
    /// The bytes that a call pushes.
    pub(super) return_address: i64,
    /// The least that the stack pointer is aligned to.
    pub(super) alignment: u64,
    /// The bytes below the stack pointer that a function without calls may use.
    pub(super) red_zone: i64,
    /// Whether a switch adds its table's entry to an address in its own code.
    pub(super) has_code_relative_tables: bool,
}

/// `base + index * scale + offset`. Of the scale, it only matters whether it is 1.
#[derive(Clone, Copy, Default)]
pub(super) struct Sum {
    pub(super) base: Option<Register>,
    pub(super) index: Option<Register>,
    pub(super) is_scaled: bool,
    pub(super) offset: i64,
}

#[derive(Clone, Copy)]
pub(super) enum Expression {
    Sum(Sum),
    Difference(Register, Register),
    /// The register, rounded down to a multiple of this power of two.
    Aligned(Register, u64),
    /// The register with the bits of `mask` replaced by `bits`.
    Inserted {
        into: Register,
        mask: u64,
        bits: u64,
    },
    Load {
        from: Sum,
        bytes: usize,
    },
    /// The low 32 bits of the register, with their sign extended.
    Extended(Register),
    Unknown,
}

impl Expression {
    pub(super) fn number(value: u64) -> Self {
        Self::Sum(Sum { offset: value.cast_signed(), ..Sum::default() })
    }

    pub(super) fn offset(base: Register, offset: i64) -> Self {
        Self::Sum(Sum { base: Some(base), offset, ..Sum::default() })
    }

    pub(super) fn plus(base: Register, index: Register) -> Self {
        Self::Sum(Sum { base: Some(base), index: Some(index), ..Sum::default() })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Flow {
    Next,
    /// An instruction that does nothing, and may only be there for alignment.
    Padding,
    Call(Expression),
    Jump(Expression),
    /// A jump that may not be taken.
    Branch(u64),
    /// A return or a trap.
    Stop,
    Undecodable,
}

#[derive(Clone, Copy)]
pub(super) struct Instruction {
    pub(super) address: u64,
    pub(super) flow: Flow,
    /// The register that it sets to a value worth following.
    pub(super) result: Option<(Register, Expression)>,
    /// Any others that it writes.
    pub(super) clobbers: Registers,
    /// What it adds to the stack pointer in passing, after setting its result.
    pub(super) stack_change: i64,
    /// The register that it compares the stack pointer with.
    pub(super) compares_stack_with: Option<Register>,
    /// The memory that it touches, where there is a red zone.
    pub(super) access: Option<Sum>,
    /// The registers whose values it may pass on, where there is a red zone.
    pub(super) leaks: Registers,
}

impl Instruction {
    pub(super) fn new(address: u64, flow: Flow) -> Self {
        Self {
            address,
            flow,
            result: None,
            clobbers: 0,
            stack_change: 0,
            compares_stack_with: None,
            access: None,
            leaks: 0,
        }
    }
}
