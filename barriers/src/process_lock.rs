//! A lock for state that the whole process shares, which a child of `fork` can take over.

use portable_atomic::AtomicI32;
use portable_atomic::Ordering::{Acquire, Relaxed, Release};

/// Holds the id of the process whose thread has it, or zero. An ordinary mutex that another thread
/// held at a `fork` would stay locked in the child for ever.
///
/// It is for rare operations that take microseconds anyway, so a waiter naps.
pub(crate) struct ProcessLock(AtomicI32);

pub(crate) struct ProcessGuard<'a>(&'a ProcessLock);

fn this_process() -> i32 {
    // SAFETY: `getpid` has no precondition.
    unsafe { libc::getpid() }
}

impl ProcessLock {
    pub(crate) const fn new() -> Self {
        Self(AtomicI32::new(0))
    }

    /// Waits for the lock. If an ancestor's thread had it, `repair` undoes that thread's work.
    pub(crate) fn lock(&self, repair: impl FnOnce()) -> ProcessGuard<'_> {
        let me = this_process();
        loop {
            // ORDERING: Acquire pairs with the Release in the guard's `drop`.
            match self
                .0
                .fetch_update(Acquire, Relaxed, |holder| (holder != me).then_some(me))
            {
                Ok(holder) => {
                    if holder != 0 {
                        repair();
                    }
                    return ProcessGuard(self);
                }
                // SAFETY: `usleep` has no precondition.
                Err(_) => _ = unsafe { libc::usleep(20) },
            }
        }
    }

    /// Whether its holder is a thread that this process does not have.
    #[cfg(feature = "suspend")]
    pub(crate) fn is_orphaned(&self) -> bool {
        // ORDERING: Relaxed has no partner; the caller goes on to take the lock.
        ![0, this_process()].contains(&self.0.load(Relaxed))
    }
}

impl Drop for ProcessGuard<'_> {
    fn drop(&mut self) {
        // ORDERING: Release pairs with the Acquire in `lock`.
        self.0.0.store(0, Release);
    }
}
