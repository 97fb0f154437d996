//! What the registers are known to hold at one instruction.

use super::body::Body;
use super::instruction::{Convention, Expression, Flow, Instruction, Register, Sum};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Value {
    Number(u64),
    /// An address at most this far below the caller's stack pointer.
    Stack(i64),
    /// An address on the stack, at a depth known only at run time.
    SomeStack,
    /// An entry of this table of distances.
    Distance(usize),
    /// One of the places in this table.
    Case(usize),
    /// A place in the function, from a table that is not read.
    SomeCase,
    Unknown,
}

impl Value {
    pub(super) fn is_stack(self) -> bool {
        matches!(self, Self::Stack(_) | Self::SomeStack)
    }

    fn is_table_of_distances(self, body: &Body<'_>) -> bool {
        let Self::Number(address) = self else { return false };
        body.table_at(address).is_some_and(|table| body.tables[table].entry_bytes == 4)
    }

    fn either(self, other: Self) -> Self {
        match self {
            _ if self == other => self,
            _ if self.is_stack() || other.is_stack() => Self::SomeStack,
            _ => Self::Unknown,
        }
    }
}

/// What an instruction did to the stack pointer.
#[derive(PartialEq)]
pub(super) enum Move {
    Followed,
    Dynamic,
    Lost,
}

#[derive(Clone, PartialEq)]
pub(super) struct State {
    /// The stack pointer's place is not used.
    registers: [Value; 32],
    pub(super) depth: i64,
    /// Whether the depth was followed from the entry, and not assumed.
    pub(super) is_certain: bool,
}

impl State {
    pub(super) fn at_entry(convention: &Convention) -> Self {
        Self { registers: [Value::Unknown; 32], depth: convention.return_address, is_certain: true }
    }

    /// The state in code that no known jump leads to.
    pub(super) fn assumed(convention: &Convention, depth: i64, frame_pointer: Value) -> Self {
        let mut state = Self { depth, is_certain: false, ..Self::at_entry(convention) };
        state.registers[usize::from(convention.frame_pointer)] = frame_pointer;
        state
    }

    /// Allows for `other` too. Compiled code has one depth at each instruction, so a certain depth
    /// stands against an assumed one.
    pub(super) fn merge(&mut self, other: &Self) {
        self.depth = match (self.is_certain, other.is_certain) {
            (true, false) => self.depth,
            (false, true) => other.depth,
            _ => self.depth.max(other.depth),
        };
        self.is_certain |= other.is_certain;
        for (value, &other) in self.registers.iter_mut().zip(&other.registers) {
            *value = value.either(other);
        }
    }

    pub(super) fn get(&self, register: Register, body: &Body<'_>) -> Value {
        match register == body.convention.stack_pointer {
            true => Value::Stack(self.depth),
            false => self.registers[usize::from(register)],
        }
    }

    fn terms(&self, sum: Sum, body: &Body<'_>) -> [Value; 2] {
        let term =
            |register: Option<Register>| register.map_or(Value::Number(0), |r| self.get(r, body));
        let index = term(sum.index);
        [term(sum.base), if sum.is_scaled && !index.is_stack() { Value::Unknown } else { index }]
    }

    pub(super) fn sum(&self, sum: Sum, body: &Body<'_>) -> Value {
        use Value::{Case, Distance, Number, SomeCase, SomeStack, Stack, Unknown};
        let is_own_code = |address| body.position(address).is_some_and(|at| at != body.entry);
        match self.terms(sum, body) {
            [Number(a), Number(b)] => Number(a.wrapping_add(b).wrapping_add_signed(sum.offset)),
            [Stack(depth), Number(n)] | [Number(n), Stack(depth)] => {
                Stack(depth.saturating_sub(n.cast_signed().saturating_add(sum.offset)))
            }
            [a, b] if a.is_stack() || b.is_stack() => SomeStack,
            _ if sum.offset != 0 => Unknown,
            [value, Number(0)] => value,
            [Distance(table), Number(start)] | [Number(start), Distance(table)]
                if start == body.tables[table].address =>
            {
                Case(table)
            }
            [Number(anchor), _]
                if body.convention.has_code_relative_tables && is_own_code(anchor) =>
            {
                SomeCase
            }
            _ => Unknown,
        }
    }

    fn load(&self, from: Sum, bytes: usize, body: &Body<'_>) -> Value {
        if let (Value::Number(address), 8) = (self.sum(from, body), bytes)
            && let Some(target) = body.image.slot(address)
        {
            return Value::Number(target);
        }
        // What is known of the address is the table's start. The rest is the index.
        let known =
            self.terms(from, body).map(|term| if let Value::Number(n) = term { n } else { 0 });
        let table = known.iter().find_map(|n| body.table_at(n.wrapping_add_signed(from.offset)));
        match table.filter(|&table| body.tables[table].entry_bytes == bytes) {
            Some(table) if bytes == 4 => Value::Distance(table),
            Some(table) => Value::Case(table),
            None => Value::Unknown,
        }
    }

    pub(super) fn value(&self, expression: Expression, body: &Body<'_>) -> Value {
        use Value::{Distance, Number, SomeStack, Stack, Unknown};
        match expression {
            Expression::Sum(sum) => self.sum(sum, body),
            Expression::Load { from, bytes } => self.load(from, bytes, body),
            Expression::Difference(a, b) => match (self.get(a, body), self.get(b, body)) {
                (Number(a), Number(b)) => Number(a.wrapping_sub(b)),
                (Stack(depth), Number(n)) => Stack(depth.saturating_add(n.cast_signed())),
                (a, _) if a.is_stack() => SomeStack,
                _ => Unknown,
            },
            Expression::Aligned(register, alignment) => match self.get(register, body) {
                Stack(depth) => {
                    let slack = alignment.saturating_sub(body.convention.alignment);
                    Stack(depth.saturating_add_unsigned(slack))
                }
                SomeStack => SomeStack,
                _ => Unknown,
            },
            Expression::Inserted { into, mask, bits } => match self.get(into, body) {
                Number(number) => Number(number & !mask | bits),
                _ => Unknown,
            },
            Expression::Extended(register) => match self.get(register, body) {
                Distance(table) => Distance(table),
                _ => Unknown,
            },
            Expression::Unknown => Unknown,
        }
    }

    pub(super) fn execute(&mut self, instruction: &Instruction, body: &Body<'_>) -> Move {
        let stack_pointer = body.convention.stack_pointer;
        let result = instruction.result.map(|(to, value)| (to, self.value(value, body)));
        let mut clobbers = match instruction.flow {
            Flow::Call(_) => body.convention.clobbered_by_calls,
            _ => instruction.clobbers,
        };
        let mut moved =
            if clobbers >> stack_pointer & 1 == 1 { Move::Dynamic } else { Move::Followed };
        while clobbers != 0 {
            let value = &mut self.registers[clobbers.trailing_zeros() as usize];
            // gcc keeps a table's address across a call that it knows to spare the register. If
            // the callee does change it, no switch will take the new value for a table.
            if !(matches!(instruction.flow, Flow::Call(_)) && value.is_table_of_distances(body)) {
                *value = Value::Unknown;
            }
            clobbers &= clobbers - 1;
        }
        match result {
            Some((to, value)) if to != stack_pointer => self.registers[usize::from(to)] = value,
            Some((_, Value::Stack(depth))) => (self.depth, moved) = (depth, Move::Followed),
            Some((_, Value::SomeStack)) => moved = Move::Dynamic,
            Some(_) => moved = Move::Lost,
            None => {}
        }
        self.is_certain &= moved == Move::Followed;
        self.depth = self.depth.saturating_sub(instruction.stack_change);
        moved
    }
}
