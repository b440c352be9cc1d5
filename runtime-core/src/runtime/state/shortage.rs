//! When the calls that never collect ask for a poll, and when they are out of memory.

use crate::runtime::error::Error;
use std::cell::Cell;

/// How many times an allocation runs destructors and collects again before it is out of memory.
pub(super) const LAST_RESORTS: usize = 4;

/// A few small objects, such as one instruction of an interpreter makes.
const SMALL_STEP: usize = 64 << 10;
const LEAST_REFILL: usize = SMALL_STEP / 8;

/// What one mutator knows of its latest refills. The heap's verdict of "out of memory" rests on the
/// last collection, and this says whether another could change it.
#[derive(Default)]
pub(crate) struct Shortage {
    /// About how many bytes have been taken since the last poll.
    taken: Cell<usize>,
    /// Whether the heap has refused any since then.
    was_refused: Cell<bool>,
    /// How many verdicts in a row have been answered with another poll.
    appeals: Cell<usize>,
    /// Whether the last poll ran a destructor, which may have dropped roots.
    pub(super) has_dropped: bool,
    /// Whether `retry` is running a step, all of whose allocations must fit at once.
    pub(crate) is_in_step: bool,
}

impl Shortage {
    /// Records the heap's answer to a request for `size` bytes, and gives the caller's.
    pub(crate) fn judge<T>(
        &self,
        size: usize,
        answer: Result<T, alloc_point::Error>,
    ) -> Result<T, Error> {
        let taken = self.taken.get();
        self.taken.set(taken.saturating_add(size.max(LEAST_REFILL)));
        answer.map_err(|error| {
            self.was_refused.set(true);
            // The heap takes all since the last poll to be one step. It may be garbage by now.
            let spans_steps = taken > SMALL_STEP && !self.is_in_step;
            match error {
                alloc_point::Error::OutOfMemory { .. } if spans_steps || self.appeal() => {
                    Error::PollNeeded
                }
                error => error.into(),
            }
        })
    }

    /// Whether to collect again. The first verdict is always doubted, since the program may have
    /// dropped roots after the poll that it rests on.
    fn appeal(&self) -> bool {
        let appeals = self.appeals.take();
        let is_granted = appeals == 0 || self.has_dropped && appeals < LAST_RESORTS;
        if is_granted {
            self.appeals.set(appeals + 1);
        }
        is_granted
    }

    /// Starts afresh after a poll, and says whether that followed a refusal.
    pub(super) fn end_poll(&mut self) -> bool {
        self.taken.set(0);
        // A step that panicked has left it set.
        self.is_in_step = false;
        let was_refused = self.was_refused.take();
        if !was_refused {
            self.appeals.set(0);
        }
        was_refused
    }
}
