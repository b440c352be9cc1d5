//! What objects look like in memory.
//!
//! ```text
//!            0            4           8          12       16
//! instance   | class word | lock word | references, then the other fields, largest first
//! array      | class word | lock word | length   | 0      | elements
//! string     | class word | lock word | extent   | hash   | units
//! padding    | 0          | size      |
//! forwarded  | low half+1 | high half |   (of the copy's address)
//! ```

use crate::runtime::layout::Type;
use monitors::LockWord;
use std::ptr::NonNull;

/// What divides every object's address and size.
pub(crate) const ALIGN: usize = 8;

/// The bit of a class word that marks a forwarding address.
const FORWARDED: u64 = 1;

/// The start of every object.
#[repr(C, align(8))]
pub(crate) struct Header {
    pub(crate) class: ClassWord,
    pub(crate) lock: LockWord,
}

/// The start of an array or string.
#[repr(C)]
pub(crate) struct Sequence {
    pub(crate) header: Header,
    /// An array's length, or a string's [`Extent`].
    pub(crate) length: u32,
    /// A string's hash, or zero until it is needed.
    pub(crate) hash: u32,
}

impl Sequence {
    /// The most elements or units, as in Java.
    pub(crate) const MAX_LENGTH: usize = i32::MAX as usize;

    /// The size of the whole object, saturated.
    #[inline(always)]
    pub(crate) fn size(length: usize, element: Type) -> usize {
        let bytes = length.saturating_mul(element.size());
        bytes.saturating_add(size_of::<Self>() + ALIGN - 1) & !(ALIGN - 1)
    }

    /// # Safety
    /// `object` is an array or string.
    #[inline(always)]
    pub(crate) unsafe fn length(object: NonNull<Header>) -> u32 {
        // SAFETY: the caller's promise; the field never changes.
        unsafe { (*object.cast::<Self>().as_ptr()).length }
    }

    /// # Safety
    /// As for [`length`](Self::length).
    #[inline(always)]
    pub(crate) unsafe fn elements<T>(object: NonNull<Header>) -> *mut T {
        // SAFETY: the elements follow, or the object ends there.
        unsafe { object.cast::<Self>().add(1).cast().as_ptr() }
    }
}

/// A string's length, with its encoding in the low bit.
#[derive(Clone, Copy)]
pub(crate) struct Extent(pub(crate) u32);

impl Extent {
    #[inline(always)]
    pub(crate) fn new(units: usize, unit: Type) -> Self {
        Self((units as u32) << 1 | u32::from(unit == Type::Char))
    }

    #[inline(always)]
    pub(crate) fn units(self) -> usize {
        (self.0 >> 1) as usize
    }

    /// `Byte` for Latin-1 and `Char` for UTF-16.
    #[inline(always)]
    pub(crate) fn unit(self) -> Type {
        if self.0 & 1 == 0 {
            Type::Byte
        } else {
            Type::Char
        }
    }
}

/// What the collector must know of a class.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    Instance { size: usize, references: usize },
    Array(Type),
    Str,
}

/// An object's class. For a small instance it holds the shape too, which saves the collector two
/// dependent loads.
///
/// ```text
///  31                 12 11          7 6                 1  0
/// | class index : 20    | references  | size in words, or 0 | 0 |
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct ClassWord(pub(crate) u32);

impl ClassWord {
    const WORDS_SHIFT: u32 = 1;
    const REFERENCES_SHIFT: u32 = 7;
    const INDEX_SHIFT: u32 = 12;
    const WORDS: u32 = (1 << (Self::REFERENCES_SHIFT - Self::WORDS_SHIFT)) - 1;
    const REFERENCES: u32 = (1 << (Self::INDEX_SHIFT - Self::REFERENCES_SHIFT)) - 1;

    /// How many indexes there are. Padding has the first.
    pub(crate) const INDEXES: usize = 1 << (u32::BITS - Self::INDEX_SHIFT);
    pub(crate) const PADDING: Self = Self(0);
    pub(crate) const STR: Self = Self::new(1, Shape::Str);

    pub(crate) const fn new(index: usize, shape: Shape) -> Self {
        let small = match shape {
            Shape::Instance { size, references }
                if size / ALIGN <= Self::WORDS as usize
                    && references <= Self::REFERENCES as usize =>
            {
                (size / ALIGN) << Self::WORDS_SHIFT | references << Self::REFERENCES_SHIFT
            }
            _ => 0,
        };
        Self((index << Self::INDEX_SHIFT | small) as u32)
    }

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        (self.0 >> Self::INDEX_SHIFT) as usize
    }

    /// The size and the number of references, if the word holds them.
    #[inline(always)]
    pub(crate) fn small(self) -> Option<(usize, usize)> {
        let words = self.0 >> Self::WORDS_SHIFT & Self::WORDS;
        let references = self.0 >> Self::REFERENCES_SHIFT & Self::REFERENCES;
        (words != 0).then_some((words as usize * ALIGN, references as usize))
    }
}

/// Both words of a header, for one load or store while no thread uses the lock word.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct RawHeader(u64);

impl RawHeader {
    /// Turns a value with the class word in its low half into memory order, and back.
    #[inline(always)]
    fn ordered(bits: u64) -> u64 {
        bits.rotate_left(if cfg!(target_endian = "big") { 32 } else { 0 })
    }

    #[inline(always)]
    pub(crate) fn fresh(class: ClassWord) -> Self {
        Self(Self::ordered(class.0.into()))
    }

    #[inline(always)]
    pub(crate) fn padding(size: usize) -> Self {
        Self(Self::ordered((size as u64) << 32))
    }

    #[inline(always)]
    pub(crate) fn padding_size(self) -> usize {
        (Self::ordered(self.0) >> 32) as usize
    }

    #[inline(always)]
    pub(crate) fn forwarding(copy: NonNull<u8>) -> Self {
        Self(Self::ordered(
            copy.expose_provenance().get() as u64 | FORWARDED,
        ))
    }

    #[inline(always)]
    pub(crate) fn forwarded(self) -> Option<NonNull<u8>> {
        let bits = Self::ordered(self.0);
        let copy = std::ptr::with_exposed_provenance_mut((bits ^ FORWARDED) as usize);
        NonNull::new(copy).filter(|_| bits & FORWARDED != 0)
    }
}
