//! What a mutator does for the weak tables: it pays for their memory, and runs destructors.

#![allow(
    clippy::missing_const_for_thread_local,
    reason = "it misreads `const` initialisers on Android"
)]

use super::model::Model;
use super::mutator::Mutator;
use super::shortage::LAST_RESORTS;
use crate::runtime::error::Error;
use std::cell::Cell;
use std::ptr::NonNull;

/// Charging the heap takes its lock, so a mutator waits until it has this many bytes to charge.
const BATCH: usize = 4 << 10;

thread_local! {
    /// A destructor that attaches and polls must not start the next one, or the stack would grow
    /// with their number.
    static IN_DESTRUCTOR: Cell<bool> = const { Cell::new(false) };
}

impl Mutator {
    /// Counts memory outside the heap towards the next collection.
    #[inline]
    pub(crate) fn charge(&self, bytes: usize) {
        self.uncharged.update(|it| it.saturating_add(bytes));
        if self.uncharged.get() >= BATCH {
            self.settle_charges();
        }
    }

    #[cold]
    pub(super) fn settle_charges(&self) {
        if self.uncharged.get() > 0 {
            self.heap.charge(self.uncharged.take());
        }
    }

    /// Runs `refill`, which may collect, and sees to the destructors that this makes due.
    pub(crate) fn refill_with(
        &mut self,
        refill: impl Fn(&mut alloc_point::Mutator<Model>) -> Result<NonNull<u8>, alloc_point::Error>,
    ) -> Result<NonNull<u8>, Error> {
        let mut result = refill(&mut self.heap);
        // A destructor may drop the roots that fill the heap. It may also make more garbage for ever.
        for _ in 0..LAST_RESORTS {
            if result.is_ok() || !self.clean_up() {
                break;
            }
            result = refill(&mut self.heap);
        }
        // Nothing may poll until the bytes are an object.
        if self.model().weak.payloads.any_dead() {
            self.heap.participant().request_poll();
        }
        Ok(result?)
    }

    /// Drops the Rust data of dead objects, and discharges the heap of what has been freed. It says
    /// whether a destructor ran.
    pub(super) fn clean_up(&mut self) -> bool {
        let tables = &self.runtime.model().weak;
        let (mut freed, mut has_dropped) = (tables.take_refund(), false);
        while !IN_DESTRUCTOR.get()
            && let Some(payload) = tables.payloads.pop_dead()
        {
            freed = freed.saturating_add(payload.cost());
            IN_DESTRUCTOR.set(true);
            // It does not unwind.
            self.heap.blocked(|| drop(payload));
            IN_DESTRUCTOR.set(false);
            has_dropped = true;
        }
        if freed > 0 {
            // Some of it may not have been charged yet.
            let uncharged = self
                .uncharged
                .replace(self.uncharged.get().saturating_sub(freed));
            self.runtime.heap.discharge(freed.saturating_sub(uncharged));
        }
        has_dropped
    }
}
