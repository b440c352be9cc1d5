//! The types of fields and elements.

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
    /// A [tagged value](crate::Tagged).
    Tagged,
    /// `u8`.
    U8,
    /// `u32`.
    U32,
    /// `u64`.
    U64,
}

impl Type {
    /// Each type, at the index of its number.
    pub(crate) const ALL: [Self; 13] = {
        use Type::*;
        [
            Boolean, Byte, Char, Short, Int, Long, Float, Double, Reference, Tagged, U8, U32, U64,
        ]
    };

    /// The size in bytes, which is also the alignment on every target.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::Boolean | Self::Byte | Self::U8 => 1,
            Self::Char | Self::Short => 2,
            Self::Int | Self::Float | Self::U32 => 4,
            Self::Long | Self::Double | Self::Tagged | Self::U64 => 8,
            Self::Reference => size_of::<usize>(),
        }
    }

    /// Whether the collector must look at it.
    #[inline]
    pub(crate) const fn is_traced(self) -> bool {
        matches!(self, Self::Reference | Self::Tagged)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
