//! What a mutator does for the weak tables: it pays for their memory, and runs destructors.

use super::mutator::Mutator;
use std::cell::Cell;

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

    /// Drops the Rust data of dead objects, and discharges the heap of what has been freed.
    pub(super) fn clean_up(&mut self) {
        let tables = &self.runtime.model().weak;
        let mut freed = tables.take_refund();
        while !IN_DESTRUCTOR.get()
            && let Some(payload) = tables.payloads.pop_dead()
        {
            freed = freed.saturating_add(payload.cost());
            IN_DESTRUCTOR.set(true);
            // It does not unwind.
            self.heap.blocked(|| drop(payload));
            IN_DESTRUCTOR.set(false);
        }
        if freed > 0 {
            // Some of it may not have been charged yet.
            let uncharged = self
                .uncharged
                .replace(self.uncharged.get().saturating_sub(freed));
            self.runtime.heap.discharge(freed.saturating_sub(uncharged));
        }
    }
}
