//! Errors as numbers.

use crate::{Error, Type};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// How a helper ended. Unless it is `Ok`, no result was written. The numbers never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[must_use]
#[non_exhaustive]
pub enum Status {
    /// It succeeded.
    Ok = 0,
    /// A pointer or reference was null.
    NullPointer = 1,
    /// An address was not aligned.
    Misaligned = 2,
    /// A number was not a type or a tagged value, a name was not UTF-8, or a heap limit was too small.
    BadArgument = 3,
    /// The thread is in a blocked region.
    Blocked = 4,
    /// The object does not fit in the heap.
    OutOfMemory = 5,
    /// An array or string would have more than 2^31 - 1 elements.
    TooLong = 6,
    /// A range does not lie within its array.
    OutOfBounds = 7,
    /// The thread does not hold the object's lock.
    NotOwner = 8,
    /// A wait ended at its timeout. The lock is held again.
    TimedOut = 9,
    /// A wait ended at an interrupt, which is now cleared. The lock is held again.
    Interrupted = 10,
    /// A class, field or root belongs to another runtime.
    WrongRuntime = 11,
    /// An object or class is not of the kind that the call needs.
    WrongClass = 12,
    /// A field or element was used as a type that it does not have.
    WrongType = 13,
    /// A static field, an instance field or a tail was used as one of the others.
    WrongScope = 14,
    /// No class has this name yet.
    UnknownClass = 15,
    /// The class has no field of this name.
    UnknownField = 16,
    /// The name of a class or field is taken.
    Duplicate = 17,
    /// There would be too many classes, fields or threads.
    TooMany = 18,
    /// The heap is corrupt, as after a store without the write barrier, or could not stop a thread.
    Broken = 19,
    /// Rust code panicked, which is a bug.
    Panic = 20,
}

impl Status {
    /// Runs the body of an `extern "C"` function, and turns an error or a panic into its status.
    #[inline(always)]
    pub fn of(body: impl FnOnce() -> Result<(), Self>) -> Self {
        match catch_unwind(AssertUnwindSafe(body)) {
            Ok(Ok(())) => Self::Ok,
            Ok(Err(status)) => status,
            Err(_) => Self::Panic,
        }
    }

    /// Like [`of`](Self::of), for a function with a result. `body` runs only if `out` is not null.
    ///
    /// # Safety
    /// `out` is null or writable.
    #[inline(always)]
    pub unsafe fn writing<T>(out: *mut T, body: impl FnOnce() -> Result<T, Self>) -> Self {
        if out.is_null() {
            return Self::NullPointer;
        }
        // SAFETY: the caller's promise.
        Self::of(|| body().map(|value| unsafe { out.write_unaligned(value) }))
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        use alloc_point::Error as Heap;
        match error {
            Error::Heap(Heap::OutOfMemory { .. } | Heap::TooLarge { .. }) => Self::OutOfMemory,
            Error::Heap(Heap::LimitTooSmall { .. }) => Self::BadArgument,
            Error::PollNeeded | Error::StackOverflow => Self::OutOfMemory,
            Error::BadSuperclass(_) | Error::BadTail(_) => Self::WrongClass,
            Error::Heap(_) => Self::Broken,
            Error::TooLong(_) => Self::TooLong,
            Error::OutOfBounds { .. } => Self::OutOfBounds,
            Error::NotOwner => Self::NotOwner,
            Error::WrongRuntime => Self::WrongRuntime,
            Error::WrongClass(_) => Self::WrongClass,
            Error::WrongType { .. } => Self::WrongType,
            Error::WrongScope => Self::WrongScope,
            Error::UnknownClass(_) => Self::UnknownClass,
            Error::UnknownField(_) => Self::UnknownField,
            Error::DuplicateClass(_) | Error::DuplicateField(_) => Self::Duplicate,
            Error::TooManyClasses | Error::TooManyFields | Error::TooManyThreads => Self::TooMany,
        }
    }
}

/// C may pass any number for an enum, so helpers take a type as `ty as u32` and check it.
impl TryFrom<u32> for Type {
    type Error = Status;

    #[inline]
    fn try_from(number: u32) -> Result<Self, Status> {
        let found = Self::ALL.get(number as usize);
        found.copied().ok_or(Status::BadArgument)
    }
}

/// # Safety
/// `pointer` is null or valid for `'a`.
#[inline(always)]
pub(super) unsafe fn borrow<'a, T>(pointer: *const T) -> Result<&'a T, Status> {
    // SAFETY: the caller's promise.
    unsafe { pointer.as_ref() }.ok_or(Status::NullPointer)
}

#[inline(always)]
pub(super) fn non_null<T>(pointer: *const T) -> Result<*const T, Status> {
    (!pointer.is_null())
        .then_some(pointer)
        .ok_or(Status::NullPointer)
}
