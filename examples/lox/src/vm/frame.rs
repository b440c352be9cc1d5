//! Frames on the thread's stack, and how each kind of callee fills one in.

use super::fault::Fault;
use super::program::Classes;
use super::value::{BoundMethod, Closure, Instance, LoxClass, Native};
use crate::bytecode::{CALLEE, Register, THIS};
use runtime_core::{Managed, Mutator, Ref, Val};

/// The deepest nesting of calls, as in the book.
pub const MAX_CALLS: usize = 64;

/// A call in progress. It holds no reference, so it stays good across a collection.
#[derive(Clone, Copy)]
pub struct Call {
    /// Where its registers begin on the stack.
    pub base: usize,
    /// Its next instruction.
    pub pc: usize,
}

/// The registers of one call: the stack from `base` to its end.
#[derive(Clone, Copy)]
pub struct Frame<'m>(runtime_core::Frame<'m>);

impl<'m> Frame<'m> {
    #[inline(always)]
    pub fn at(m: &'m Mutator, base: usize) -> Self {
        let frame = m.stack().frame(base, m.stack().len() - base);
        Self(frame.expect("a base on the stack"))
    }

    #[inline(always)]
    pub fn get(self, register: Register) -> Val<'m> {
        self.0
            .get(register as usize)
            .expect("a register on the stack")
    }

    #[inline(always)]
    pub fn set(self, register: Register, value: impl Into<Val<'m>>) {
        assert!(
            self.0.set(register as usize, value.into()).is_ok(),
            "a register on the stack"
        );
    }

    /// Reads a register whose type the compiler has made sure of.
    #[inline(always)]
    pub fn object<T: Managed>(self, register: Register) -> Ref<'m, T> {
        self.get(register).downcast().expect("the compiler's type")
    }
}

/// What is left to do for a call.
pub enum Callee<'m> {
    Closure(Ref<'m, Closure>),
    Native(Ref<'m, Native>),
    /// Nothing: the result is in the frame.
    Finished,
}

/// Finds what calling `value` runs, and puts any receiver in the callee's frame, which begins at
/// register `base` of `frame`.
#[inline(always)]
pub fn callee<'m>(
    classes: &Classes,
    frame: Frame<'m>,
    base: Register,
    value: Val<'m>,
    arguments: u8,
) -> Result<Callee<'m>, Fault> {
    let closure = if let Some(closure) = value.downcast() {
        closure
    } else if let Some(class) = value.downcast::<LoxClass>() {
        let slots = class.get(LoxClass::slots) as usize;
        let instance = class.mutator().alloc_with_tail(&classes.instance, slots)?;
        instance.set(Instance::class, class);
        let Some(init) = class.get(LoxClass::init) else {
            check_arity(0, arguments)?;
            frame.set(base + CALLEE, instance);
            return Ok(Callee::Finished);
        };
        frame.set(base + THIS, instance);
        init
    } else if let Some(bound) = value.downcast::<BoundMethod>() {
        frame.set(base + THIS, bound.get(BoundMethod::receiver));
        bound.get(BoundMethod::method).expect("a method")
    } else if let Some(native) = value.downcast::<Native>() {
        return Ok(Callee::Native(native));
    } else {
        return Err(Fault::Plain("Can only call functions and classes."));
    };
    Ok(Callee::Closure(closure))
}

#[inline(always)]
pub fn check_arity(expected: u8, got: u8) -> Result<(), Fault> {
    if expected == got {
        Ok(())
    } else {
        Err(Fault::Arity { expected, got })
    }
}
