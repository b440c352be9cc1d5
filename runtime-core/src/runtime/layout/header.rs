//! What objects look like in memory.
//!
//! ```text
//!            0            4           8          12       16
//! instance   | class word | lock word | references, then the other fields, largest first
//! subclass   | its superclass's layout | its own fields, in the same order | any tail
//! array      | class word | lock word | length   | 0      | elements
//! string     | class word | lock word | extent   | hash   | units
//! padding    | 0          | size      |
//! forwarded  | low half+1 | high half |   (of the copy's address; 1 and the address if it has 32 bits)
//! ```

use super::types::Type;
use monitors::LockWord;
use std::ptr::NonNull;

/// What divides every object's address and size.
pub(crate) const ALIGN: usize = 8;

/// The size of a [`Data`](crate::Data): a header, and a pointer to its value.
pub(crate) const DATA_SIZE: usize = size_of::<Header>() + ALIGN;

/// The bit of a class word that marks a forwarding address.
const FORWARDED: usize = 1;

/// The size of an object whose elements start at `start`, saturated.
#[inline(always)]
pub(crate) fn size_with(start: usize, length: usize, element: Type) -> usize {
    let bytes = length.saturating_mul(element.size());
    bytes.saturating_add(start + ALIGN - 1) & !(ALIGN - 1)
}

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
    /// A string's hash in disguise, or zero until it is needed.
    pub(crate) hash: u32,
}

impl Sequence {
    /// The most elements or units, as in Java.
    pub(crate) const MAX_LENGTH: usize = i32::MAX as usize;

    /// The size of the whole object, saturated.
    #[inline(always)]
    pub(crate) fn size(length: usize, element: Type) -> usize {
        size_with(size_of::<Self>(), length, element)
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

/// An object's class. Most class words hold the shape too, which saves the collector two dependent
/// loads.
///
/// ```text
///                   31             12 11           7 6             1  0
/// small instance   | class index : 20 | traced slots | size in words | 0 |
/// array            | class index : 20 | element + 2  |       0       | 0 |
/// string           | class index : 20 |      1       |       0       | 0 |
/// any other        | class index : 20 |      0       |       0       | 0 |
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub(crate) struct ClassWord(pub(crate) u32);

impl ClassWord {
    const WORDS_SHIFT: u32 = 1;
    const DETAIL_SHIFT: u32 = 7;
    const INDEX_SHIFT: u32 = 12;
    const WORDS: usize = (1 << (Self::DETAIL_SHIFT - Self::WORDS_SHIFT)) - 1;
    const DETAIL: usize = (1 << (Self::INDEX_SHIFT - Self::DETAIL_SHIFT)) - 1;
    const STRING: usize = 1;
    const FIRST_ARRAY: usize = 2;

    /// How many indexes there are. Padding has the first.
    pub(crate) const INDEXES: usize = 1 << (u32::BITS - Self::INDEX_SHIFT);
    pub(crate) const PADDING: Self = Self(0);
    pub(crate) const OBJECT: Self = Self::pack(1, 0, size_of::<Header>() / ALIGN);
    pub(crate) const STR: Self = Self::pack(2, Self::STRING, 0);

    const fn pack(index: usize, detail: usize, words: usize) -> Self {
        let shape = detail << Self::DETAIL_SHIFT | words << Self::WORDS_SHIFT;
        Self((index << Self::INDEX_SHIFT | shape) as u32)
    }

    /// `leading` is the number of traced slots, if they all follow the header and are as wide as a
    /// pointer.
    pub(crate) fn new(index: usize, shape: Shape, leading: Option<usize>) -> Self {
        match (shape, leading) {
            (Shape::Instance { size, tail: None }, Some(slots))
                if size / ALIGN <= Self::WORDS && slots <= Self::DETAIL =>
            {
                Self::pack(index, slots, size / ALIGN)
            }
            (Shape::Instance { .. }, _) => Self::pack(index, 0, 0),
            (Shape::Array(element), _) => {
                Self::pack(index, Self::FIRST_ARRAY + element as usize, 0)
            }
            (Shape::Str, _) => Self::pack(index, Self::STRING, 0),
        }
    }

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        (self.0 >> Self::INDEX_SHIFT) as usize
    }

    #[inline(always)]
    fn detail(self) -> usize {
        (self.0 >> Self::DETAIL_SHIFT) as usize & Self::DETAIL
    }

    /// The size and the number of traced slots, if it is a small instance.
    #[inline(always)]
    pub(crate) fn small(self) -> Option<(usize, usize)> {
        let words = (self.0 >> Self::WORDS_SHIFT) as usize & Self::WORDS;
        (words != 0).then_some((words * ALIGN, self.detail()))
    }

    /// The shape of an array or string. It must not be a small instance.
    #[inline(always)]
    pub(crate) fn sequence(self) -> Option<Shape> {
        match self.detail() {
            Self::STRING => Some(Shape::Str),
            detail => Type::ALL
                .get(detail.wrapping_sub(Self::FIRST_ARRAY))
                .copied()
                .map(Shape::Array),
        }
    }
}

/// How the size of a class's objects is found.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    /// `size` does not count the tail's elements, which start there.
    Instance {
        size: usize,
        tail: Option<Tail>,
    },
    Array(Type),
    Str,
}

/// The elements that end an instance.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tail {
    /// Where the instance keeps their number, as a `u32`.
    pub(crate) length_offset: usize,
    pub(crate) element: Type,
}

impl Tail {
    /// # Safety
    /// `object` has this tail.
    #[inline(always)]
    pub(crate) unsafe fn length(self, object: NonNull<Header>) -> usize {
        // SAFETY: the caller's promise; the field never changes.
        unsafe { object.byte_add(self.length_offset).cast::<u32>().read() as usize }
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
}

/// The header of an object that has moved. It is read and written as pointers, which keeps the
/// copy's provenance.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Forwarding([*mut u8; ALIGN / size_of::<usize>()]);

#[cfg(target_pointer_width = "64")]
impl Forwarding {
    #[inline(always)]
    pub(crate) fn new(copy: NonNull<u8>) -> Self {
        Self([copy
            .as_ptr()
            .map_addr(|address| Self::ordered(address | FORWARDED))])
    }

    /// The copy, unless this is some other header.
    #[inline(always)]
    pub(crate) fn copy(self) -> Option<NonNull<u8>> {
        let marked = self.0[0].map_addr(Self::ordered);
        let copy = marked.map_addr(|address| address ^ FORWARDED);
        NonNull::new(copy).filter(|_| marked.addr() & FORWARDED != 0)
    }

    #[inline(always)]
    fn ordered(address: usize) -> usize {
        RawHeader::ordered(address as u64) as usize
    }
}

#[cfg(target_pointer_width = "32")]
impl Forwarding {
    #[inline(always)]
    pub(crate) fn new(copy: NonNull<u8>) -> Self {
        Self([std::ptr::without_provenance_mut(FORWARDED), copy.as_ptr()])
    }

    /// The copy, unless this is some other header.
    #[inline(always)]
    pub(crate) fn copy(self) -> Option<NonNull<u8>> {
        NonNull::new(self.0[1]).filter(|_| self.0[0].addr() == FORWARDED)
    }
}
