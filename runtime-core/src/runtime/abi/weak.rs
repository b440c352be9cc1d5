//! The helpers for weak references.

use super::exchange::or_null;
use super::status::borrow;
use super::thread::{object, running};
use super::{RawObject, Status, Thread};
use crate::Weak;

pub(super) unsafe extern "C" fn new(
    thread: *mut Thread,
    raw: *mut RawObject,
    out: *mut *mut Weak,
) -> Status {
    // SAFETY: the contract of `Helpers`.
    unsafe {
        Status::writing(out, || {
            let weak = object(raw, running(thread)?)?.downgrade();
            Ok(Box::into_raw(Box::new(weak)))
        })
    }
}

pub(super) unsafe extern "C" fn get(
    thread: *mut Thread,
    weak: *const Weak,
    out: *mut *mut RawObject,
) -> Status {
    // SAFETY: the contract of `Helpers`.
    unsafe {
        Status::writing(out, || {
            Ok(or_null(borrow(weak)?.try_get(running(thread)?)?))
        })
    }
}

pub(super) unsafe extern "C" fn free(weak: *mut Weak) -> Status {
    Status::of(|| {
        if !weak.is_null() {
            // SAFETY: `new` made it from a box, and the caller gives it up.
            drop(unsafe { Box::from_raw(weak) });
        }
        Ok(())
    })
}
