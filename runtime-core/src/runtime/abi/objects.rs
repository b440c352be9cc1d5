//! The helpers for allocation and monitors.

use super::status::borrow;
use super::thread::{object, running};
use super::{RawObject, Status, Thread};
use crate::runtime::layout::{Header, Sequence, Shape};
use crate::runtime::object::allocate_array;
use crate::{Class, Mutator, Type};
use intrinsics::Text;
use monitors::{LockWord, NotOwner, Owner, Wake};
use std::ffi::c_void;
use std::time::Duration;

pub(super) unsafe extern "C" fn new_object(
    thread: *mut Thread,
    class: *const Class,
    out: *mut *mut RawObject,
) -> Status {
    // SAFETY: the contract of `Helpers`.
    unsafe {
        Status::writing(out, || {
            Ok(running(thread)?.new_object(borrow(class)?)?.as_raw())
        })
    }
}

pub(super) unsafe extern "C" fn new_object_with_tail(
    thread: *mut Thread,
    class: *const Class,
    length: usize,
    out: *mut *mut RawObject,
) -> Status {
    // SAFETY: the contract of `Helpers`.
    unsafe {
        Status::writing(out, || {
            Ok(running(thread)?
                .new_object_with_tail(borrow(class)?, length)?
                .as_raw())
        })
    }
}

pub(super) unsafe extern "C" fn is_instance(
    thread: *mut Thread,
    raw: *mut RawObject,
    class: *const Class,
    out: *mut bool,
) -> Status {
    // SAFETY: the contract of `Helpers`.
    unsafe {
        Status::writing(out, || {
            Ok(object(raw, running(thread)?)?.is_instance_of(borrow(class)?))
        })
    }
}

pub(super) unsafe extern "C" fn new_array(
    thread: *mut Thread,
    class: *const Class,
    length: usize,
    out: *mut *mut RawObject,
) -> Status {
    // SAFETY: the contract of `Helpers`, and the element type is the class's.
    unsafe {
        Status::writing(out, || {
            let (mut m, class) = (running(thread)?, borrow(class)?);
            let Shape::Array(element) = class.data().shape else {
                return Err(Status::WrongClass);
            };
            Ok(allocate_array(&mut m, class, element, length)?
                .as_ptr()
                .cast())
        })
    }
}

pub(super) unsafe extern "C" fn new_string(
    thread: *mut Thread,
    unit: u32,
    units: *const c_void,
    length: usize,
    out: *mut *mut RawObject,
) -> Status {
    /// # Safety
    /// `units` is null, or points to `length` of them.
    unsafe fn slice<'a, T>(units: *const T, length: usize) -> Result<&'a [T], Status> {
        if length > Sequence::MAX_LENGTH.min(isize::MAX as usize / size_of::<T>()) {
            Err(Status::TooLong)
        } else if units.is_null() {
            Err(Status::NullPointer)
        } else if !units.is_aligned() {
            Err(Status::Misaligned)
        } else {
            // SAFETY: the caller's promise, and the checks above.
            Ok(unsafe { std::slice::from_raw_parts(units, length) })
        }
    }

    // SAFETY: the contract of `Helpers`.
    unsafe {
        Status::writing(out, || {
            let text = match unit.try_into()? {
                Type::Byte => Text::Latin1(slice(units.cast(), length)?),
                Type::Char => Text::Utf16(slice(units.cast(), length)?),
                _ => return Err(Status::WrongType),
            };
            Ok(running(thread)?.new_string_from_units(text)?.as_raw())
        })
    }
}

/// Runs a monitor operation that cannot collect, and so needs no root.
///
/// # Safety
/// As for [`object`].
#[inline(always)]
unsafe fn unrooted<R>(
    m: &mut Mutator,
    raw: *mut RawObject,
    operation: impl for<'a> FnOnce(&mut Owner, &LockWord, Bias<'a>) -> R,
) -> Result<R, Status> {
    // SAFETY: the caller's promise. Nothing moves, since `operation` cannot poll.
    let header = unsafe { borrow(raw.cast::<Header>()) }?;
    let bias = Bias(&m.heap, header);
    Ok(operation(&mut m.owner, &header.lock, bias))
}

/// Finds an object's bias state, which the fast paths never need.
struct Bias<'a>(
    &'a alloc_point::Mutator<crate::runtime::state::Model>,
    &'a Header,
);

impl<'a> Bias<'a> {
    #[inline(always)]
    fn get(self) -> &'a monitors::Class {
        // SAFETY: `unrooted` pairs an object with a mutator of its runtime.
        unsafe { &self.0.heap().host().classes.get(self.1.class).bias }
    }
}

pub(super) unsafe extern "C" fn enter(thread: *mut Thread, raw: *mut RawObject) -> Status {
    /// # Safety
    /// As for [`object`].
    #[cold]
    #[inline(never)]
    unsafe fn contended(m: &mut Mutator, raw: *mut RawObject) -> Result<(), Status> {
        // SAFETY: the same contract.
        let root = unsafe { object(raw, m) }?.root();
        m.enter(&root);
        Ok(())
    }

    // SAFETY: the contract of `Helpers`.
    Status::of(|| unsafe {
        let m = running(thread)?;
        match unrooted(m, raw, |owner, word, bias| {
            owner.try_enter(word, || bias.get())
        })? {
            true => Ok(()),
            false => contended(m, raw),
        }
    })
}

/// # Safety
/// The contract of `Helpers`.
#[inline(always)]
unsafe fn as_holder(
    thread: *mut Thread,
    raw: *mut RawObject,
    operation: impl FnOnce(&mut Owner, &LockWord) -> Result<(), NotOwner>,
) -> Status {
    // SAFETY: the same contract.
    Status::of(|| unsafe {
        unrooted(running(thread)?, raw, |owner, word, _| {
            operation(owner, word)
        })?
        .map_err(|NotOwner| Status::NotOwner)
    })
}

pub(super) unsafe extern "C" fn exit(thread: *mut Thread, raw: *mut RawObject) -> Status {
    // SAFETY: the contract of `Helpers`.
    unsafe { as_holder(thread, raw, Owner::exit) }
}

pub(super) unsafe extern "C" fn notify(thread: *mut Thread, raw: *mut RawObject) -> Status {
    // SAFETY: the contract of `Helpers`.
    unsafe { as_holder(thread, raw, Owner::notify) }
}

pub(super) unsafe extern "C" fn notify_all(thread: *mut Thread, raw: *mut RawObject) -> Status {
    // SAFETY: the contract of `Helpers`.
    unsafe { as_holder(thread, raw, Owner::notify_all) }
}

pub(super) unsafe extern "C" fn wait(
    thread: *mut Thread,
    raw: *mut RawObject,
    nanoseconds: i64,
) -> Status {
    // SAFETY: the contract of `Helpers`.
    Status::of(|| unsafe {
        let m = running(thread)?;
        let root = object(raw, m)?.root();
        match m.wait(&root, nanoseconds.try_into().ok().map(Duration::from_nanos))? {
            Wake::Notified => Ok(()),
            Wake::TimedOut => Err(Status::TimedOut),
            Wake::Interrupted => Err(Status::Interrupted),
        }
    })
}

pub(super) unsafe extern "C" fn identity_hash(
    thread: *mut Thread,
    raw: *mut RawObject,
    out: *mut u32,
) -> Status {
    // SAFETY: the contract of `Helpers`.
    unsafe {
        Status::writing(out, || {
            unrooted(running(thread)?, raw, |owner, word, bias| {
                owner.identity_hash(word, || bias.get())
            })
        })
    }
}
