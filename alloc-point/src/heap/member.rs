//! The heap's record of each attached thread.

use core::cell::Cell;
use core::ptr::NonNull;
use std::vec::Vec;

use super::barrier::LogCursor;
use crate::AllocationPoint;

/// What a thread shares with the collector, on cache lines of its own.
#[derive(Debug, Default)]
#[repr(C, align(128))]
pub(super) struct Member {
    pub(super) point: AllocationPoint,
    pub(super) log: LogCursor,
    /// Whether it can be stopped at any instruction, and not only at polls.
    pub(super) is_preemptible: bool,
    /// Whether its buffer was flipped, so that the rest is held (heap.held).
    pub(super) is_held: Cell<bool>,
    /// Its place among the active members.
    place: Cell<Option<usize>>,
}

// SAFETY: the cells are used only under the heap's lock, and the rest is atomic or constant.
unsafe impl Sync for Member {}

impl Member {
    pub(super) fn new(is_preemptible: bool) -> Self {
        Self {
            is_preemptible,
            ..Self::default()
        }
    }
}

/// The attached threads. A pause visits only the active ones, which have a buffer or a part of the log.
#[derive(Default)]
pub(super) struct Members {
    /// It has room for them all, so that a pause does not allocate.
    active: Vec<NonNull<Member>>,
    attached: usize,
    preemptible: usize,
    /// Whether a preemptible thread, which has no barrier, has run since the last whole collection.
    is_unwatched: bool,
}

impl Members {
    pub(super) fn attach(&mut self, member: &Member) {
        self.attached += 1;
        self.preemptible += usize::from(member.is_preemptible);
        self.is_unwatched |= member.is_preemptible;
        self.active.reserve(self.attached - self.active.len());
    }

    pub(super) fn detach(&mut self, member: &Member) {
        self.deactivate(member);
        self.attached -= 1;
        self.preemptible -= usize::from(member.is_preemptible);
        if self.active.capacity() / 4 > self.attached {
            self.active.shrink_to(2 * self.attached);
        }
    }

    /// # Safety
    ///
    /// The member is attached, and stays in place until it is detached.
    pub(super) unsafe fn activate(&mut self, member: &Member) {
        if member.place.get().is_none() {
            member.place.set(Some(self.active.len()));
            self.active.push(member.into());
        }
    }

    pub(super) fn deactivate(&mut self, member: &Member) {
        if let Some(place) = member.place.take() {
            self.active.swap_remove(place);
            if place < self.active.len() {
                // SAFETY: the reference ends here.
                unsafe { self.get(place) }.place.set(Some(place));
            }
        }
    }

    /// # Safety
    ///
    /// The heap's lock, without which no member is detached, is held for `'a`.
    pub(super) unsafe fn get<'a>(&self, place: usize) -> &'a Member {
        // SAFETY: promised to `activate`.
        unsafe { self.active[place].as_ref() }
    }

    pub(super) fn active(&self) -> impl ExactSizeIterator<Item = &Member> {
        // SAFETY: the borrow of `self` proves the lock.
        (0..self.active.len()).map(|place| unsafe { self.get(place) })
    }

    /// Whether every store since the last pause went through the barrier, if the host has one.
    pub(super) fn are_watched(&self) -> bool {
        !self.is_unwatched
    }

    pub(super) fn note_whole_collection(&mut self) {
        self.is_unwatched = self.preemptible > 0;
    }
}
