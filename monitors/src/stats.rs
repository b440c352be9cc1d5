//! Counters. No fast path touches them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What a [`Monitors`](crate::Monitors) has done so far.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Biases taken from their owner one at a time.
    pub revocations: usize,
    /// Times that all the biases of one owner were made to expire.
    pub bulk_rebiases: usize,
    /// Times that a class stopped biasing.
    pub bulk_revocations: usize,
    /// Heavy fences run.
    pub heavy_fences: usize,
    /// Locks that were given a monitor.
    pub inflations: usize,
    /// Monitors given back, those of dead objects included.
    pub deflations: usize,
    /// Monitors in use now.
    pub monitors: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Event {
    Revocation,
    BulkRebias,
    BulkRevocation,
    HeavyFence,
    Inflation,
    Deflation,
}

#[derive(Default)]
pub(crate) struct Counters([AtomicUsize; Event::Deflation as usize + 1]);

impl Counters {
    pub(crate) fn count(&self, event: Event) {
        self.0[event as usize].fetch_add(1, Relaxed);
    }

    pub(crate) fn read(&self, monitors: usize) -> Stats {
        let read = |event: Event| self.0[event as usize].load(Relaxed);
        Stats {
            revocations: read(Event::Revocation),
            bulk_rebiases: read(Event::BulkRebias),
            bulk_revocations: read(Event::BulkRevocation),
            heavy_fences: read(Event::HeavyFence),
            inflations: read(Event::Inflation),
            deflations: read(Event::Deflation),
            monitors,
        }
    }
}
