//! The instruction set, and the verifier.

use runtime_core::{Class, FieldName, Root, Runtime, Type};
use std::fmt;
use std::sync::Arc;

/// A 64-bit integer register, which starts as zero. It holds a float as its bits.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
#[rustfmt::skip]
pub enum Int { I0, I1, I2, I3, I4, I5, I6, I7 }

/// A reference register, which starts as null.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
#[rustfmt::skip]
pub enum Obj { O0, O1, O2, O3, O4, O5, O6, O7 }

/// How many registers of each kind a method has.
pub(crate) const REGISTERS: usize = 8;

/// A field's name and type. As in Java's bytecode, only resolution tells whether it is volatile.
#[derive(Clone, Debug)]
pub struct Field {
    pub(crate) name: Arc<FieldName>,
    pub(crate) ty: Type,
}

impl Field {
    /// Names a field, whose class need not exist until the field is used.
    pub fn new(class: &str, field: &str, ty: Type) -> Self {
        let name = Arc::new(FieldName::new(class, field));
        Self { name, ty }
    }
}

/// An instruction. The destination comes first, and a jump names an index in its method.
#[derive(Clone, Debug)]
pub enum Op {
    /// Sets a register.
    Const(Int, i64),
    /// Adds, and wraps.
    Add(Int, Int, Int),
    /// Multiplies, and wraps.
    Mul(Int, Int, Int),
    /// Jumps.
    Jump(usize),
    /// Jumps if the first is less than the second.
    JumpIfLess(Int, Int, usize),
    /// Jumps if the reference is null.
    JumpIfNull(Obj, usize),
    /// Allocates an instance.
    New(Obj, Class),
    /// Reads a primitive field.
    Get(Int, Obj, Field),
    /// Writes a primitive field.
    Put(Obj, Field, Int),
    /// Reads a reference field.
    GetRef(Obj, Obj, Field),
    /// Writes a reference field.
    PutRef(Obj, Field, Obj),
    /// Takes the object's lock.
    Enter(Obj),
    /// Gives up one hold of the lock.
    Exit(Obj),
    /// Waits to be notified.
    Wait(Obj),
    /// Wakes every thread that waits on the object.
    NotifyAll(Obj),
    /// Passes the two registers to a method as its `O0` and `I0`, and replaces them by its results.
    ///
    /// Both tiers use the system's stack, so endless recursion aborts the process as it does in Rust.
    Call(usize, Obj, Int),
    /// Ends the method with two results.
    Return(Obj, Int),
}

impl Op {
    pub(crate) fn target(&self) -> Option<usize> {
        match *self {
            Self::Jump(to) | Self::JumpIfLess(.., to) | Self::JumpIfNull(_, to) => Some(to),
            _ => None,
        }
    }

    pub(crate) fn falls_through(&self) -> bool {
        !matches!(self, Self::Jump(_) | Self::Return(..))
    }
}

/// A method's two arguments, or its two results.
#[derive(Debug)]
pub struct Values(pub Option<Root>, pub i64);

/// Verified methods for one runtime.
#[derive(Debug)]
pub struct Program {
    pub(crate) runtime: Runtime,
    pub(crate) methods: Vec<Vec<Op>>,
}

impl Program {
    /// Verifies `methods`, which are called by their indexes.
    pub fn new(runtime: &Runtime, methods: Vec<Vec<Op>>) -> Result<Self, Invalid> {
        for (method, code) in methods.iter().enumerate() {
            let is_valid = |op: &Op| match op {
                Op::New(_, class) => class.runtime() == runtime && class.layout().size > 0,
                Op::Get(.., field) | Op::Put(_, field, _) => {
                    !matches!(field.ty, Type::Reference | Type::Tagged)
                }
                Op::GetRef(.., field) | Op::PutRef(_, field, _) => field.ty == Type::Reference,
                Op::Call(callee, ..) => *callee < methods.len(),
                _ => op.target().is_none_or(|to| to < code.len()),
            };
            let runs_off = code
                .last()
                .is_none_or(Op::falls_through)
                .then_some(code.len());
            if let Some(at) = code.iter().position(|op| !is_valid(op)).or(runs_off) {
                return Err(Invalid { method, at });
            }
        }
        let runtime = runtime.clone();
        Ok(Self { runtime, methods })
    }
}

/// Where the verifier found an instruction that is wrong or missing.
#[derive(Debug, PartialEq, Eq)]
pub struct Invalid {
    /// The method's index.
    pub method: usize,
    /// The instruction's index.
    pub at: usize,
}

impl fmt::Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "method {} is invalid at instruction {}",
            self.method, self.at
        )
    }
}

impl std::error::Error for Invalid {}
