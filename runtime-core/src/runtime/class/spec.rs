//! Declarations of fields.

use crate::runtime::layout::{Packer, Type};
use std::any::TypeId;

/// What a type test needs to know of a managed Rust type.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RustType {
    pub(crate) id: TypeId,
    /// The number of its superclasses.
    pub(crate) depth: usize,
    pub(crate) name: fn() -> &'static str,
}

/// How many values a field has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Instance,
    Static,
    Tail,
}

/// A field's declaration, for [`Runtime::define`](crate::Runtime::define).
#[derive(Clone, Copy, Debug)]
pub struct FieldSpec<'a> {
    pub(crate) name: &'a str,
    pub(crate) ty: Type,
    pub(crate) is_volatile: bool,
    pub(crate) is_static: bool,
    pub(crate) is_tail: bool,
    /// The Rust type that a reference field is restricted to.
    pub(crate) target: Option<RustType>,
}

impl<'a> FieldSpec<'a> {
    /// A plain instance field.
    pub const fn new(name: &'a str, ty: Type) -> Self {
        Self {
            name,
            ty,
            is_volatile: false,
            is_static: false,
            is_tail: false,
            target: None,
        }
    }

    /// Makes every access sequentially consistent.
    pub const fn volatile(mut self) -> Self {
        self.is_volatile = true;
        self
    }

    /// Makes it a static field: one for the class, and none in its instances.
    pub const fn per_class(mut self) -> Self {
        self.is_static = true;
        self
    }

    /// Makes it the class's tail: each instance ends with as many elements of this type as
    /// [`alloc_with_tail`](crate::Mutator::alloc_with_tail) was asked for.
    ///
    /// A class has at most one tail, which is neither static nor volatile, and then no subclasses.
    pub const fn tail(mut self) -> Self {
        self.is_tail = true;
        self
    }

    /// What lies among the other fields, which for a tail is its length.
    pub(crate) const fn stored(&self) -> Type {
        if self.is_tail { Type::U32 } else { self.ty }
    }

    /// Makes room from `start` for either the static fields or the others.
    pub(crate) const fn pack(mut fields: &[Self], start: usize, statics: bool) -> Packer {
        let mut packer = Packer::new(start);
        while let [field, rest @ ..] = fields {
            if field.is_static == statics {
                packer.add(field.stored());
            }
            fields = rest;
        }
        packer
    }

    /// How many of `fields` are tails, unless they break the rule of [`tail`](Self::tail).
    pub(crate) const fn tails(mut fields: &[Self]) -> Option<usize> {
        let mut tails = 0;
        while let [field, rest @ ..] = fields {
            if field.is_tail && (tails > 0 || field.is_static || field.is_volatile) {
                return None;
            }
            tails += field.is_tail as usize;
            fields = rest;
        }
        Some(tails)
    }
}
