//! The instructions, for a machine whose registers are a window on the thread's stack.
//!
//! ```text
//!  CALLEE    THIS       2 ...        ...      ...
//! | closure | receiver | parameters | locals | temporaries |
//! ```
//!
//! A caller lays out the first three parts among its own temporaries, and the result replaces the
//! closure. A local variable that an inner function uses is kept in a cell in the heap, so a
//! closure never points into a stack, and any thread may call it.

use crate::syntax::tree::{Literal, Name};

pub type Register = u32;
/// The index of an instruction.
pub type Target = u32;

pub const CALLEE: Register = 0;
pub const THIS: Register = 1;

/// An instruction writes register `to`. A conditional one jumps if its test gives `when`.
#[derive(Clone, Copy, Debug)]
#[rustfmt::skip]
pub enum Op {
    Move { to: Register, from: Register },
    Literal { to: Register, literal: Literal },
    Number { to: Register, number: f64 },
    Constant { to: Register, index: u32 },

    DefineGlobal { name: Name, from: Register },
    GetGlobal { to: Register, name: Name },
    SetGlobal { name: Name, from: Register },
    /// Replaces a register's value by a new cell that holds it.
    NewCell { register: Register },
    GetCell { to: Register, cell: Register },
    SetCell { cell: Register, from: Register },
    GetUpvalue { to: Register, index: u8 },
    SetUpvalue { index: u8, from: Register },
    GetProperty { to: Register, object: Register, name: Name },
    SetProperty { object: Register, name: Name, from: Register },
    /// Replaces the class in `base` by its method, bound to the receiver in the next register.
    GetSuper { base: Register, name: Name },

    Add { to: Register, left: Register, right: Register },
    Subtract { to: Register, left: Register, right: Register },
    Multiply { to: Register, left: Register, right: Register },
    Divide { to: Register, left: Register, right: Register },
    /// The right operand of these four is a number that an `f32` holds exactly, as most are.
    AddNumber { to: Register, left: Register, right: f32 },
    SubtractNumber { to: Register, left: Register, right: f32 },
    MultiplyNumber { to: Register, left: Register, right: f32 },
    DivideNumber { to: Register, left: Register, right: f32 },
    Negate { to: Register, from: Register },

    Jump { target: Target },
    /// A backward jump, which also lets the collector in.
    Loop { target: Target },
    IfTruthy { when: bool, value: Register, target: Target },
    IfLiteral { when: bool, left: Register, right: Literal, target: Target },
    IfEqual { when: bool, left: Register, right: Register, target: Target },
    IfLess { when: bool, left: Register, right: Register, target: Target },
    IfGreater { when: bool, left: Register, right: Register, target: Target },
    IfEqualNumber { when: bool, left: Register, right: f32, target: Target },
    IfLessNumber { when: bool, left: Register, right: f32, target: Target },
    IfGreaterNumber { when: bool, left: Register, right: f32, target: Target },

    /// The callee's frame begins at `base`.
    Call { base: Register, arguments: u8 },
    /// Calls a property of `object`, without making a bound method.
    Invoke { base: Register, object: Register, name: Name, arguments: u8 },
    /// Calls a method of the class in `base`.
    InvokeSuper { base: Register, name: Name, arguments: u8 },
    Return { from: Register },

    /// Copies a function from the constants, and gives the copy its cells.
    Closure { to: Register, index: u32 },
    /// Replaces the superclass in `base`, if any, by a class of the methods that follow it.
    Class { base: Register, index: u32 },
    Print { from: Register },
}

impl Op {
    pub fn target_mut(&mut self) -> Option<&mut Target> {
        match self {
            Self::Jump { target }
            | Self::IfTruthy { target, .. }
            | Self::IfLiteral { target, .. }
            | Self::IfEqual { target, .. }
            | Self::IfLess { target, .. }
            | Self::IfGreater { target, .. }
            | Self::IfEqualNumber { target, .. }
            | Self::IfLessNumber { target, .. }
            | Self::IfGreaterNumber { target, .. } => Some(target),
            _ => None,
        }
    }
}

/// Where a new closure finds one of its cells, in the frame that creates it.
#[derive(Clone, Copy)]
pub enum Capture {
    Register(Register),
    Upvalue(u8),
}

/// What the source says about a class.
pub struct ClassCode {
    pub name: Name,
    pub inherits: bool,
    pub fields: Vec<Name>,
    pub methods: Vec<Name>,
}

/// The part of a compiled function that refers to no object.
#[derive(Default)]
pub struct Code {
    /// The script has none.
    pub name: Option<Name>,
    pub arity: u8,
    pub registers: Register,
    pub ops: Vec<Op>,
    /// The source line of each instruction.
    pub lines: Vec<u32>,
    pub captures: Vec<Capture>,
    pub classes: Vec<ClassCode>,
}

/// A compiled function, before it is loaded into the heap.
#[derive(Default)]
pub struct Compiled {
    pub code: Code,
    pub constants: Vec<Constant>,
}

pub enum Constant {
    String(String),
    Function(Compiled),
}
