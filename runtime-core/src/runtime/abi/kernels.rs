//! The helpers for arrays and strings. They check classes and ranges, and then call `intrinsics`.

use super::thread::{object, running};
use super::{RawObject, Status, Thread};
use crate::runtime::layout::{ClassWord, Sequence, Shape};
use crate::{Mutator, Object, Ref, Slice, Str, Tagged, Type, Value};
use intrinsics::{Element, PaddedRacy, Racy, array, latin1};

/// An array whose element type is known only at run time.
#[derive(Clone, Copy)]
struct AnyArray<'m> {
    object: Ref<'m>,
    element: Type,
    length: usize,
}

impl<'m> AnyArray<'m> {
    /// # Safety
    /// As for [`object`].
    #[inline(always)]
    unsafe fn new(raw: *mut RawObject, m: &'m Mutator) -> Result<Self, Status> {
        // SAFETY: the same contract.
        let object = unsafe { object(raw, m) }?;
        let Shape::Array(element) = object.class_data().shape else {
            return Err(Status::WrongClass);
        };
        // SAFETY: it is an array.
        let length = unsafe { Sequence::length(object.object) } as usize;
        Ok(Self {
            object,
            element,
            length,
        })
    }

    /// Another array, which must be of the same class.
    ///
    /// # Safety
    /// As for [`object`].
    #[inline(always)]
    unsafe fn twin(self, raw: *mut RawObject) -> Result<Self, Status> {
        // SAFETY: the same contract.
        let object = unsafe { object(raw, self.object.mutator) }?;
        if object.class_word() != self.object.class_word() {
            return Err(Status::WrongClass);
        }
        // SAFETY: it is an array too.
        let length = unsafe { Sequence::length(object.object) } as usize;
        Ok(Self {
            object,
            length,
            ..self
        })
    }

    #[inline(always)]
    fn of(self, element: Type) -> Result<Self, Status> {
        (self.element == element)
            .then_some(self)
            .ok_or(Status::WrongType)
    }

    /// # Safety
    /// The elements are `T`s.
    #[inline(always)]
    unsafe fn all<T: Element>(self) -> PaddedRacy<'m, T> {
        // SAFETY: the caller's promise, and the reasons of `Ref::elements`.
        unsafe { PaddedRacy::from_raw_parts(Sequence::elements(self.object.object), self.length) }
    }

    /// # Safety
    /// As for [`all`](Self::all). Only what the array accepts is stored.
    #[inline(always)]
    unsafe fn slice<T: Value>(self, at: usize, count: usize) -> Result<Slice<'m, T>, Status> {
        // SAFETY: the caller's promise, and `start` checks the range.
        Ok(unsafe { Slice::new(self.object, self.start(at, count)?, count) })
    }

    /// The address of the first of `count` elements.
    #[inline(always)]
    fn start(self, at: usize, count: usize) -> Result<*mut u8, Status> {
        if at > self.length || count > self.length - at {
            return Err(Status::OutOfBounds);
        }
        // SAFETY: it is an array, and `at` is within it or at its end.
        Ok(unsafe { Sequence::elements::<u8>(self.object.object).add(at * self.element.size()) })
    }

    /// # Safety
    /// As for [`all`](Self::all).
    #[inline(always)]
    unsafe fn range<T: Element>(self, at: usize, count: usize) -> Result<Racy<'m, T>, Status> {
        // SAFETY: a part of `all`.
        Ok(unsafe { Racy::from_raw_parts(self.start(at, count)?.cast(), count) })
    }
}

/// Java's index, which is -1 for none. No length is above `i32::MAX`.
#[inline(always)]
fn index(found: Option<usize>) -> i32 {
    found.map_or(-1, |index| index as i32)
}

macro_rules! array_comparisons {
    ($($name:ident -> $result:ty = |$a:ident, $b:ident| $kernel:expr;)+) => {$(
        pub(super) unsafe extern "C" fn $name(
            thread: *mut Thread,
            a: *mut RawObject,
            b: *mut RawObject,
            out: *mut $result,
        ) -> Status {
            // SAFETY: the contract of `Helpers`, and `T` is the element type of both.
            unsafe {
                Status::writing(out, || {
                    let a = AnyArray::new(a, running(thread)?)?;
                    let b = a.twin(b)?;
                    by_type!(a.element, T => {
                        let ($a, $b) = (a.all::<T>(), b.all::<T>());
                        Ok($kernel)
                    }, _ => Err(Status::WrongType))
                })
            }
        }
    )+};
}

array_comparisons! {
    array_equals -> bool = |a, b| array::equals(a, b);
    array_mismatch -> i32 = |a, b| index(array::mismatch(a, b));
    array_compare -> i32 = |a, b| array::compare(a, b);
}

pub(super) unsafe extern "C" fn array_hash_code(
    thread: *mut Thread,
    raw: *mut RawObject,
    out: *mut i32,
) -> Status {
    // SAFETY: the contract of `Helpers`, and `T` is the element type.
    unsafe {
        Status::writing(out, || {
            let a = AnyArray::new(raw, running(thread)?)?;
            by_type!(a.element, T => Ok(array::hash_code(a.all::<T>())), _ => Err(Status::WrongType))
        })
    }
}

pub(super) unsafe extern "C" fn array_copy(
    thread: *mut Thread,
    source: *mut RawObject,
    from: usize,
    destination: *mut RawObject,
    to: usize,
    count: usize,
) -> Status {
    // SAFETY: the contract of `Helpers`. The arrays are of one class, and the ranges are checked.
    Status::of(|| unsafe {
        let m = running(thread)?;
        let source = AnyArray::new(source, m)?;
        let destination = source.twin(destination)?;
        by_type!(source.element, T => {
            array::copy(source.range::<T>(from, count)?, destination.range(to, count)?)
                .map_err(|_| Status::OutOfBounds)
        }, _ => match source.element {
            Type::Tagged => copy_traced::<Tagged>(source.slice(from, count)?, destination.slice(to, count)?),
            _ => copy_traced::<Object>(source.slice(from, count)?, destination.slice(to, count)?),
        })
    })
}

/// Out of line, so that a short copy of primitives does not pay for its frame.
#[inline(never)]
fn copy_traced<T: Value>(from: Slice<'_, T>, to: Slice<'_, T>) -> Result<(), Status> {
    Ok(to.copy_from(from)?)
}

pub(super) unsafe extern "C" fn count_ascii(
    thread: *mut Thread,
    bytes: *mut RawObject,
    at: usize,
    count: usize,
    out: *mut usize,
) -> Status {
    // SAFETY: the contract of `Helpers`, and the elements are bytes.
    unsafe {
        Status::writing(out, || {
            let bytes = AnyArray::new(bytes, running(thread)?)?.of(Type::Byte)?;
            Ok(latin1::count_ascii(bytes.range::<u8>(at, count)?))
        })
    }
}

pub(super) unsafe extern "C" fn compress(
    thread: *mut Thread,
    chars: *mut RawObject,
    from: usize,
    bytes: *mut RawObject,
    to: usize,
    count: usize,
    out: *mut usize,
) -> Status {
    // SAFETY: the contract of `Helpers`, and the element types are checked.
    unsafe {
        Status::writing(out, || {
            let m = running(thread)?;
            let chars = AnyArray::new(chars, m)?
                .of(Type::Char)?
                .range(from, count)?;
            let bytes = AnyArray::new(bytes, m)?.of(Type::Byte)?.range(to, count)?;
            latin1::compress(chars, bytes).map_err(|_| Status::OutOfBounds)
        })
    }
}

pub(super) unsafe extern "C" fn inflate(
    thread: *mut Thread,
    bytes: *mut RawObject,
    from: usize,
    chars: *mut RawObject,
    to: usize,
    count: usize,
) -> Status {
    // SAFETY: the contract of `Helpers`, and the element types are checked.
    Status::of(|| unsafe {
        let m = running(thread)?;
        let bytes = AnyArray::new(bytes, m)?
            .of(Type::Byte)?
            .range(from, count)?;
        let chars = AnyArray::new(chars, m)?.of(Type::Char)?.range(to, count)?;
        latin1::inflate(bytes, chars).map_err(|_| Status::OutOfBounds)
    })
}

/// # Safety
/// As for [`object`].
#[inline(always)]
unsafe fn string(raw: *mut RawObject, m: &Mutator) -> Result<Ref<'_, Str>, Status> {
    // SAFETY: the same contract, and the class word says that it is a string.
    unsafe {
        match object(raw, m)? {
            string if string.class_word() == ClassWord::STR => Ok(Ref::new(string.object, m)),
            _ => Err(Status::WrongClass),
        }
    }
}

macro_rules! string_helpers {
    ($($name:ident($($string:ident),+; $($other:ident: $type:ty),*) -> $result:ty = $kernel:expr;)+) => {$(
        pub(super) unsafe extern "C" fn $name(
            thread: *mut Thread,
            $($string: *mut RawObject,)+
            $($other: $type,)*
            out: *mut $result,
        ) -> Status {
            // SAFETY: the contract of `Helpers`.
            unsafe {
                Status::writing(out, || {
                    let m = running(thread)?;
                    $(let $string = string($string, m)?;)+
                    Ok($kernel)
                })
            }
        }
    )+};
}

string_helpers! {
    string_length(text;) -> usize = text.text().len();
    string_equals(a, b;) -> bool = a == b;
    string_compare(a, b;) -> i32 = a.text().compare(b.text());
    string_hash_code(text;) -> i32 = text.hash_code();
    string_index_of(text, needle; from: usize) -> i32 = index(text.text().index_of(needle.text(), from));
    string_index_of_char(text; code_point: i32, from: usize) -> i32 =
        index(text.text().index_of_char(code_point, from));
}

pub(super) unsafe extern "C" fn string_char_at(
    thread: *mut Thread,
    text: *mut RawObject,
    at: usize,
    out: *mut u16,
) -> Status {
    // SAFETY: the contract of `Helpers`.
    unsafe {
        Status::writing(out, || {
            string(text, running(thread)?)?
                .text()
                .get(at)
                .ok_or(Status::OutOfBounds)
        })
    }
}
