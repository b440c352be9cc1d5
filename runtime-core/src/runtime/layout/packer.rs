//! Field declarations, and where the fields go.

use crate::runtime::object::{Object, Value};
use std::any::TypeId;
use std::fmt;

/// The type of a field or array element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Type {
    /// Java's `boolean`: `bool`.
    Boolean,
    /// Java's `byte`: `i8`.
    Byte,
    /// Java's `char`: `u16`.
    Char,
    /// Java's `short`: `i16`.
    Short,
    /// Java's `int`: `i32`.
    Int,
    /// Java's `long`: `i64`.
    Long,
    /// Java's `float`: `f32`.
    Float,
    /// Java's `double`: `f64`.
    Double,
    /// A reference, which may be null.
    Reference,
}

impl Type {
    /// The size in bytes, which is also the alignment on every target.
    pub const fn size(self) -> usize {
        match self {
            Self::Boolean | Self::Byte => 1,
            Self::Char | Self::Short => 2,
            Self::Int | Self::Float => 4,
            Self::Long | Self::Double => 8,
            Self::Reference => size_of::<usize>(),
        }
    }

    /// References come first, so that the collector scans one run; then the rest, largest first.
    const fn group(self) -> usize {
        match self {
            Self::Reference => 0,
            _ => GROUPS - 1 - self.size().ilog2() as usize,
        }
    }
}

const GROUPS: usize = 5;

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A field's declaration, for [`Runtime::define`](crate::Runtime::define).
#[derive(Clone, Copy, Debug)]
pub struct FieldSpec<'a> {
    pub(crate) name: &'a str,
    pub(crate) ty: Type,
    pub(crate) is_volatile: bool,
    pub(crate) is_static: bool,
    /// The Rust type that a reference field is restricted to.
    pub(crate) target: TypeId,
}

impl<'a> FieldSpec<'a> {
    /// A plain instance field.
    pub const fn new(name: &'a str, ty: Type) -> Self {
        Self {
            name,
            ty,
            is_volatile: false,
            is_static: false,
            target: TypeId::of::<Object>(),
        }
    }

    /// A plain instance field of a Rust type. A reference field then accepts only that type.
    pub const fn of<T: Value>(name: &'a str) -> Self {
        Self {
            target: TypeId::of::<T>(),
            ..Self::new(name, T::TYPE)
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
}

/// Places either the instance fields or the static fields of a class, with no gaps but one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Packer {
    /// The next free offset in each group.
    next: [usize; GROUPS],
    pub(crate) references: usize,
    /// The bytes that the fields take, a multiple of 8.
    pub(crate) size: usize,
}

impl Packer {
    pub(crate) const fn new(fields: &[FieldSpec<'_>], statics: bool) -> Self {
        let mut bytes = [0; GROUPS];
        let mut index = 0;
        while index < fields.len() {
            let FieldSpec { ty, is_static, .. } = fields[index];
            if is_static == statics {
                bytes[ty.group()] += ty.size();
            }
            index += 1;
        }
        // The gap: it keeps 64-bit fields aligned after an odd number of 32-bit references.
        let eights = bytes[0].next_multiple_of(8);
        let fours = eights + bytes[1];
        let twos = fours + bytes[2];
        let ones = twos + bytes[3];
        Self {
            next: [0, eights, fours, twos, ones],
            references: bytes[0] / Type::Reference.size(),
            size: (ones + bytes[4]).next_multiple_of(8),
        }
    }

    /// The offset from the first field of the next field, in order of declaration.
    pub(crate) const fn place(&mut self, ty: Type) -> usize {
        let offset = self.next[ty.group()];
        self.next[ty.group()] += ty.size();
        offset
    }
}
