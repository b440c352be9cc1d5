//! How a stopper and the handlers meet and part. It knows nothing of signals, so loom can run it.

use core::ptr::{self, NonNull};
use std::time::Duration;

use super::gate::Gate;
use super::os;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicPtr, AtomicU32};

/// One stopper at a time calls [`gather`](Self::gather) and then [`dismiss`](Self::dismiss).
// ORDERING: the gate orders every Relaxed access here that has to be exact.
#[derive(Debug)]
pub struct RollCall {
    /// Open while a round gathers threads (suspend.late).
    gate: Gate,
    round: AtomicPtr<()>,
    /// How many threads have yet to answer.
    missing: AtomicU32,
    /// How many rounds have ended. Stopped threads wait for it to change (suspend.park).
    epoch: AtomicU32,
}

/// What a thread that is awaited does once it has answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// It waits to be dismissed.
    Stay,
    /// It is the stopper, and returns.
    Leave,
}

impl RollCall {
    crate::const_unless_loom! {
        /// A roll call with no round in progress.
        pub fn idle() -> Self {
            Self {
                gate: Gate::closed(),
                round: AtomicPtr::new(ptr::null_mut()),
                missing: AtomicU32::new(0),
                epoch: AtomicU32::new(0),
            }
        }
    }

    /// Shows `round` to the handlers, and says whether `awaited` of them answered.
    ///
    /// While some have not, it calls `prompt`, which says how long to wait for them, or gives up.
    /// No handler has the round once this returns, and the caller sees what those that answered
    /// wrote.
    pub fn gather(
        &self,
        round: NonNull<()>,
        awaited: u32,
        mut prompt: impl FnMut() -> Option<Duration>,
    ) -> bool {
        self.round.store(round.as_ptr(), Relaxed);
        self.missing.store(awaited, Relaxed);
        self.gate.open();
        while let missing @ 1.. = self.missing.load(Relaxed)
            && let Some(patience) = prompt()
        {
            os::wait(&self.missing, missing, Some(patience));
        }
        self.gate.close();
        self.missing.load(Relaxed) == 0
    }

    /// For a child of `fork`: ends a round whose stopper does not exist here.
    pub(super) fn abandon(&self) {
        self.gate.abandon();
    }

    /// Resumes the threads that stayed.
    pub fn dismiss(&self) {
        // ORDERING: Release pairs with the Acquire in `attend`, and shows what the stopper wrote.
        self.epoch.fetch_add(1, Release);
        os::wake(&self.epoch);
    }

    /// For a handler. If a round is gathering, `answer` gets it, and says whether it awaits this
    /// thread.
    pub fn attend(&self, answer: impl FnOnce(*const ()) -> Option<Answer>) {
        let Some(pass) = self.gate.try_enter() else {
            return;
        };
        let Some(answer) = answer(self.round.load(Relaxed)) else {
            return;
        };
        let epoch = self.epoch.load(Relaxed);
        let is_last = self.missing.fetch_sub(1, Relaxed) == 1;
        // A stopper that woke before this would have to yield until the gate was clear.
        drop(pass);
        if is_last {
            os::wake(&self.missing);
        }
        // ORDERING: Acquire pairs with the Release in `dismiss`.
        while answer == Answer::Stay && self.epoch.load(Acquire) == epoch {
            os::wait(&self.epoch, epoch, None);
        }
    }
}
