//! `tracing` events.

use crate::instance::Locker;
use crate::stats::Event;
use crate::word::LockWord;

impl Locker {
    /// Counts and traces what this owner did.
    pub(super) fn report(&self, event: Event, word: &LockWord) {
        self.instance().counters.count(event);
        self.trace(event, word);
    }

    #[cfg(not(feature = "tracing"))]
    pub(super) fn trace(&self, _: Event, _: &LockWord) {}

    /// A subscriber may lock or panic, so the caller holds none of our mutexes and is in no queue.
    #[cfg(feature = "tracing")]
    pub(super) fn trace(&self, event: Event, word: &LockWord) {
        use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

        struct InSubscriber<'a>(&'a AtomicBool);

        impl Drop for InSubscriber<'_> {
            fn drop(&mut self) {
                self.0.store(false, Relaxed);
            }
        }

        // A subscriber's own locking is not traced, or a contended lock would call it without end.
        if self.in_subscriber.swap(true, Relaxed) {
            return;
        }
        let _guards = (InSubscriber(&self.in_subscriber), self.keep_attached());
        let held = self.holds(word);
        tracing::debug!(target: "monitors", lock = ?std::ptr::from_ref(word), "{event:?}");
        // The operation under way would give a `Monitor` a second guard.
        assert_eq!(
            self.holds(word),
            held,
            "a subscriber kept the lock that it was told about"
        );
    }
}
