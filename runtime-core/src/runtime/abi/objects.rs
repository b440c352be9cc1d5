//! The helpers for allocation.

use super::status::borrow;
use super::thread::{object, running};
use super::{RawObject, Status, Thread};
use crate::runtime::layout::{Sequence, Shape};
use crate::runtime::object::allocate_array;
use crate::{Class, Type};
use intrinsics::Text;
use std::ffi::c_void;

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
