//! A mutator as generated code sees it, and the safepoint helpers.

use super::{RawObject, Status};
use crate::{Mutator, Ref};
use alloc_point::{AllocationPoint, Pool};
use std::mem::ManuallyDrop;

/// A mutator that is lent to generated code or to C. It is the first argument of most helpers.
///
/// It caches the addresses that the inline paths start from, and costs three loads to make.
#[derive(Debug)]
pub struct Thread<'m> {
    pub(super) point: *const AllocationPoint,
    pub(super) owner: *const u8,
    pub(super) poll: *const u32,
    mutator: &'m mut Mutator,
    is_blocked: bool,
}

impl<'m> Thread<'m> {
    /// Borrows `mutator`.
    #[inline]
    pub fn new(mutator: &'m mut Mutator) -> Self {
        Self {
            point: mutator.heap.point(),
            owner: mutator.identity.owner.get_mut().as_ptr().as_ptr(),
            poll: mutator.heap.participant().poll_word(),
            mutator,
            is_blocked: false,
        }
    }

    /// The mutator, for helpers of your own.
    ///
    /// # Errors
    /// [`Status::Blocked`].
    #[inline(always)]
    pub fn mutator(&self) -> Result<&Mutator, Status> {
        match self.is_blocked {
            false => Ok(self.mutator),
            true => Err(Status::Blocked),
        }
    }

    /// Ends any blocked region, and gives the mutator back.
    pub fn into_mutator(self) -> &'m mut Mutator {
        let mut thread = ManuallyDrop::new(self);
        thread.unblock();
        // SAFETY: the thread is never used or dropped again, so the borrow has one owner.
        unsafe { (&raw const thread.mutator).read() }
    }

    #[inline]
    fn unblock(&mut self) {
        if self.is_blocked {
            self.set_blocked(false);
        }
    }

    #[inline(always)]
    fn set_blocked(&mut self, is_blocked: bool) {
        // SAFETY: it is not replaced, and the flag keeps every helper from a blocked mutator.
        let participant = unsafe { self.mutator.heap.participant_mut() };
        match is_blocked {
            true => participant.enter_blocked(),
            false => participant.leave_blocked(),
        }
        self.is_blocked = is_blocked;
    }
}

/// Ends any blocked region, since safe code takes a mutator to be running.
impl Drop for Thread<'_> {
    #[inline]
    fn drop(&mut self) {
        self.unblock();
    }
}

/// The mutator behind a helper's first argument.
///
/// # Safety
/// `thread` is null, or is the caller's alone for `'a`.
#[inline(always)]
pub(super) unsafe fn running<'a>(thread: *mut Thread<'a>) -> Result<&'a mut Mutator, Status> {
    // SAFETY: the caller's promise.
    let thread = unsafe { thread.as_mut() }.ok_or(Status::NullPointer)?;
    thread.mutator()?;
    Ok(thread.mutator)
}

/// The object behind a helper's argument.
///
/// # Safety
/// As for [`Ref::from_raw`].
#[inline(always)]
pub(super) unsafe fn object(object: *mut RawObject, m: &Mutator) -> Result<Ref<'_>, Status> {
    // SAFETY: the same contract.
    unsafe { Ref::from_raw(object, m) }.ok_or(Status::NullPointer)
}

pub(super) unsafe extern "C" fn poll(thread: *mut Thread) -> Status {
    // SAFETY: the contract of `Helpers`.
    Status::of(|| unsafe { running(thread) }.map(Mutator::poll))
}

pub(super) unsafe extern "C" fn collect(thread: *mut Thread) -> Status {
    // SAFETY: the contract of `Helpers`.
    Status::of(|| Ok(unsafe { running(thread) }?.collect()?))
}

pub(super) unsafe extern "C" fn verify(thread: *mut Thread) -> Status {
    // SAFETY: the contract of `Helpers`.
    Status::of(|| Ok(unsafe { running(thread) }?.verify()?))
}

pub(super) unsafe extern "C" fn set_blocked<const BLOCKED: bool>(thread: *mut Thread) -> Status {
    Status::of(|| {
        // SAFETY: the contract of `Helpers`.
        let thread = unsafe { thread.as_mut() }.ok_or(Status::NullPointer)?;
        if BLOCKED {
            thread.mutator()?;
        }
        thread.set_blocked(BLOCKED);
        Ok(())
    })
}
