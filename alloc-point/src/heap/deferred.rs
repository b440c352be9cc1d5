//! Allocation that never collects, and leaves that to the thread's next poll (heap.deferred).

use core::ptr::NonNull;

use super::memory::LARGE;
use super::pause::Pause;
use super::policy::Aim;
use super::store::{Contents, Store, Want};
use super::{Host, Mutator};
use crate::Error;

/// What a thread's next poll owes it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Debt {
    #[default]
    Nothing,
    /// The pause that is due.
    Pause,
    /// All the room that can be made, since so many bytes were refused. After a final refusal, the
    /// thread is not about to try again.
    Room { size: usize, is_final: bool },
}

/// A poll has made all the room that it could, and the thread has not polled again since it allocated.
#[derive(Clone, Copy, Debug)]
pub(super) struct LastChance {
    room: usize,
    /// What this thread has taken of it.
    taken: usize,
}

impl<H: Host> Mutator<H> {
    /// [`Pool::bump`](crate::Pool::bump) through a shared borrow. On `None`, call [`take`](Self::take).
    ///
    /// # Safety
    ///
    /// As for that method, and the thread has no reservation that it will use.
    #[inline(always)]
    pub unsafe fn bump_shared(&self, size: usize) -> Option<NonNull<u8>> {
        crate::pool::check_size(size, H::ALIGN).ok()?;
        let point = &self.member().point;
        point
            .room(size)
            .inspect(|object| point.advance(object.as_ptr().wrapping_add(size)))
    }

    /// [`Pool::refill`](crate::Pool::refill), except that it never polls or collects, so every
    /// reference stays good. Where that would collect, this makes a [poll due](Self::is_poll_due).
    ///
    /// # Errors
    ///
    /// [`Error::PollNeeded`] at the limit: poll, and do again all that needs the object. Then
    /// [`Error::OutOfMemory`] if there is still no room. Otherwise as for that method.
    ///
    /// # Safety
    ///
    /// As for [`bump_shared`](Self::bump_shared).
    pub unsafe fn take(&self, size: usize) -> Result<NonNull<u8>, Error> {
        // SAFETY: the same contract.
        unsafe {
            self.take_wanted(Want {
                size,
                is_blank: false,
            })
        }
        .map(|_| self.claim(size))
    }

    /// [`zeroed`](Self::zeroed), except that it never polls or collects.
    ///
    /// # Errors
    ///
    /// As for [`take`](Self::take).
    ///
    /// # Safety
    ///
    /// As for [`bump_shared`](Self::bump_shared) and [`zeroed`](Self::zeroed).
    pub unsafe fn take_zeroed(&self, size: usize) -> Result<NonNull<u8>, Error> {
        // SAFETY: the same contract.
        let contents = unsafe {
            self.take_wanted(Want {
                size,
                is_blank: size > LARGE,
            })
        }?;
        Ok(self.claim_zeroed(size, contents))
    }

    /// # Safety
    ///
    /// As for [`bump_shared`](Self::bump_shared).
    unsafe fn take_wanted(&self, want: Want) -> Result<Contents, Error> {
        let (mut store, size) = (self.heap().0.store.lock(), want.size);
        store.check_size(size)?;
        // SAFETY: this is the owner, with no reservation.
        let (before, filled) = unsafe {
            store.take_back(self.member());
            (store.policy.allocated(), store.fill(self.member(), want))
        };
        let chance = self.last_chance.get();
        if let Some(contents) = filled {
            // A thread that goes on to poll has got past what was refused.
            if store.is_due(1) || chance.is_some() {
                self.owe(Debt::Pause);
            }
            let more = store.policy.allocated() - before;
            self.last_chance.set(chance.map(|it| LastChance {
                taken: it.taken + more.max(1),
                ..it
            }));
            return Ok(contents);
        }
        // Losing the room to other threads is not running out of it.
        let is_final =
            chance.is_some_and(|it| before <= it.taken || it.taken.saturating_add(size) > it.room);
        self.last_chance.set(chance.filter(|_| !is_final));
        self.owe(Debt::Room { size, is_final });
        Err(if is_final {
            Error::OutOfMemory { size }
        } else {
            Error::PollNeeded { size }
        })
    }

    /// Counts memory outside the heap that an object owns, so that collections come as if it were
    /// inside. It never collects, and does not count against the limit.
    ///
    /// [`Heap::discharge`](super::Heap::discharge) undoes it.
    pub fn charge(&self, bytes: usize) {
        let mut store = self.heap().0.store.lock();
        store.external = store.external.saturating_add(bytes);
        store.policy.count(bytes);
        if store.is_due(1) {
            self.owe(Debt::Pause);
        }
    }

    /// Makes a poll due.
    pub(super) fn owe(&self, debt: Debt) {
        if !matches!((self.debt.get(), debt), (Debt::Room { .. }, Debt::Pause)) {
            self.debt.set(debt);
        }
        self.participant().request_poll();
    }

    /// Does what this thread's allocations have put off.
    pub(super) fn pay_debt(&mut self) {
        self.last_chance
            .set(self.last_chance.get().filter(|chance| chance.taken == 0));
        let debt = self.debt.take();
        let (shared, caller) = self.split();
        match debt {
            Debt::Nothing => {}
            // If a thread cannot be stopped, the allocation that cannot go on will say so.
            Debt::Pause => _ = shared.pause_if_due(caller),
            Debt::Room { size, is_final } => {
                let room =
                    |store: &Store<H>| store.limits.ceiling.saturating_sub(store.space.used());
                let made =
                    shared.pause_now(caller, Pause::Whole(Aim::Routine), |store, stopped| {
                        // The thread may need far more than was refused, so most holes must go too.
                        store.compact_until(stopped, size, |store| {
                            let holes = store.space.used().saturating_sub(store.space.old());
                            room(store) >= size && holes <= room(store) / 4
                        });
                        room(store)
                    });
                let chance = LastChance {
                    room: made.unwrap_or(0),
                    taken: 0,
                };
                self.last_chance.set((!is_final).then_some(chance));
            }
        }
    }
}
