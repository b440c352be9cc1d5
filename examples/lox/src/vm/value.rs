//! Lox's values and objects, as tagged values and classes of the object model.

use crate::bytecode::Code;
use crate::syntax::tree::Literal;
use runtime_core::{Array, Data, Ref, Str, Tagged, Val, class};

/// An undefined global, or a field that has not been assigned. New slots start with it.
pub const ABSENT: Val<'static> = Val::constant(0);
pub const NIL: Val<'static> = literal(Literal::Nil);
pub const FALSE: Val<'static> = literal(Literal::False);
pub const TRUE: Val<'static> = literal(Literal::True);

pub const fn literal(literal: Literal) -> Val<'static> {
    Val::constant(literal as u8 + 1)
}

class! {
    /// A variable that a closure has captured.
    pub struct Cell { pub value: Tagged }
}

class! {
    /// A function. Its constants are strings, and inner functions that have no cells yet.
    pub struct Closure { pub code: Data<Code>, pub constants: Array<Tagged>, pub cells: [Cell] }
}

class! {
    pub struct Native { pub index: u32 }
}

class! {
    /// It never changes once it is made. `members` is a hash table; see [`super::class`].
    pub struct LoxClass {
        pub name: u32,
        pub slots: u32,
        pub init: Closure,
        pub methods: Array<Closure>,
        pub members: [u64],
    }
}

class! {
    /// `slots` has the fields that the class's methods assign, and `extras` has any others.
    pub struct Instance { pub class: LoxClass, pub extras: Extra, pub slots: [Tagged] }
}

class! {
    pub struct Extra { pub name: u32, pub value: Tagged, pub next: Extra }
}

class! {
    pub struct BoundMethod { pub receiver: Tagged, pub method: Closure }
}

class! {
    /// What `spawn` returns. The result is absent until the thread ends.
    pub struct Spawned { pub result: Tagged }
}

#[inline(always)]
pub fn code_of(closure: Ref<'_, Closure>) -> &Code {
    closure
        .get(Closure::code)
        .expect("a closure has code")
        .value()
}

#[inline(always)]
pub fn class_of(instance: Ref<'_, Instance>) -> Ref<'_, LoxClass> {
    instance
        .get(Instance::class)
        .expect("an instance has a class")
}

#[inline(always)]
pub fn present(value: Val<'_>) -> Option<Val<'_>> {
    (!value.is(ABSENT)).then_some(value)
}

#[inline(always)]
pub fn is_truthy(value: Val) -> bool {
    !value.is(NIL) && !value.is(FALSE)
}

/// Only literal strings are interned, which spares concatenation a hash and a table.
#[inline(always)]
pub fn are_equal(left: Val, right: Val) -> bool {
    if let Some(left) = left.as_float() {
        return right.as_float() == Some(left);
    }
    left.is(right)
        || left
            .downcast::<Str>()
            .is_some_and(|left| right.downcast() == Some(left))
}
