//! The helpers for monitors, and for what `java.lang.Thread` needs.

use super::status::borrow;
use super::thread::{object, running};
use super::{RawObject, Status, Thread};
use crate::runtime::layout::Header;
use crate::{FieldName, Mutator};
use barriers::sync::Instant;
use monitors::{Handle, LockWord, NotOwner, Owner, ThreadState, Wake};
use std::time::Duration;

/// Who was using one lock. Threads are given by their tags, and one with no tag as zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct LockUsage {
    /// The holder, if `depth` is not zero.
    pub holder: u64,
    /// How many times it held the lock.
    pub depth: u64,
    /// How many threads were queued to enter, or to take the lock back after a wait.
    pub entrants: usize,
    /// How many were waiting to be notified.
    pub waiters: usize,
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
    Ok(operation(m.identity.owner.get_mut(), &header.lock, bias))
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
        status(m.wait(&root, timeout(nanoseconds))?)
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

/// A negative time is no limit.
fn timeout(nanoseconds: i64) -> Option<Duration> {
    nanoseconds.try_into().ok().map(Duration::from_nanos)
}

fn status(wake: Wake) -> Result<(), Status> {
    match wake {
        Wake::Notified => Ok(()),
        Wake::TimedOut => Err(Status::TimedOut),
        Wake::Interrupted => Err(Status::Interrupted),
    }
}

pub(super) unsafe extern "C" fn sleep(thread: *mut Thread, nanoseconds: i64) -> Status {
    Status::of(|| {
        // SAFETY: the contract of `Helpers`.
        let m = unsafe { running(thread) }?;
        match m.sleep(timeout(nanoseconds).ok_or(Status::BadArgument)?) {
            Wake::Interrupted => Err(Status::Interrupted),
            _ => Ok(()),
        }
    })
}

pub(super) unsafe extern "C" fn park(thread: *mut Thread, nanoseconds: i64) -> Status {
    Status::of(|| {
        let deadline = timeout(nanoseconds).and_then(|time| Instant::now().checked_add(time));
        // SAFETY: the contract of `Helpers`.
        status(unsafe { running(thread) }?.park(deadline))
    })
}

pub(super) unsafe extern "C" fn take_interrupt(thread: *mut Thread, out: *mut bool) -> Status {
    // SAFETY: the contract of `Helpers`.
    unsafe { Status::writing(out, || Ok(running(thread)?.take_interrupt())) }
}

pub(super) unsafe extern "C" fn keep_interrupt_in(
    thread: *mut Thread,
    raw: *mut RawObject,
    field: *const FieldName,
) -> Status {
    // SAFETY: the contract of `Helpers`.
    Status::of(|| unsafe {
        let m = running(thread)?;
        let root = object(raw, m)?.try_root()?;
        let field = borrow(field)?.resolve(m.runtime())?;
        Ok(m.keep_interrupt_in(&root, field)?)
    })
}

pub(super) unsafe extern "C" fn set_tag(thread: *mut Thread, tag: u64) -> Status {
    // SAFETY: the contract of `Helpers`.
    Status::of(|| unsafe { running(thread) }.map(|m| m.set_tag(tag)))
}

pub(super) unsafe extern "C" fn interrupt(handle: *const Handle) -> Status {
    // SAFETY: the contract of `Helpers`.
    Status::of(|| unsafe { borrow(handle) }.map(Handle::interrupt))
}

pub(super) unsafe extern "C" fn unpark(handle: *const Handle) -> Status {
    // SAFETY: the contract of `Helpers`.
    Status::of(|| unsafe { borrow(handle) }.map(Handle::unpark))
}

pub(super) unsafe extern "C" fn thread_state(handle: *const Handle, out: *mut u32) -> Status {
    let ordinal = |state| match state {
        ThreadState::Runnable => 1,
        ThreadState::Blocked => 2,
        ThreadState::Waiting => 3,
        ThreadState::TimedWaiting => 4,
        ThreadState::Terminated => 5,
    };
    // SAFETY: the contract of `Helpers`.
    unsafe { Status::writing(out, || Ok(ordinal(borrow(handle)?.state()))) }
}

pub(super) unsafe extern "C" fn lock_usage(
    thread: *mut Thread,
    raw: *mut RawObject,
    tags: *mut u64,
    capacity: usize,
    out: *mut LockUsage,
) -> Status {
    // SAFETY: the contract of `Helpers`, by which `tags` has room for `capacity`.
    unsafe {
        Status::writing(out, || {
            let lock = object(raw, running(thread)?)?.lock_state();
            if tags.is_null() && capacity > 0 {
                return Err(Status::NullPointer);
            }
            let tag = |owner: &Handle| owner.tag().unwrap_or(0);
            for (at, owner) in (0..capacity).zip(lock.entrants.iter().chain(&lock.waiters)) {
                tags.add(at).write_unaligned(tag(owner));
            }
            Ok(LockUsage {
                holder: lock.holder.as_ref().map_or(0, tag),
                depth: lock.depth,
                entrants: lock.entrants.len(),
                waiters: lock.waiters.len(),
            })
        })
    }
}
