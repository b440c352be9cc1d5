//! Keeps threads from being suspended inside an atomic that is really a lock (suspend.shield).

use portable_atomic::AtomicU64;
use std::thread;

use super::gate::Pass;
use super::turn::{self, SHIELD};

/// Holds off suspension during one access to a `T`. Where that takes no lock, this is nothing.
#[inline(always)]
pub(crate) fn enter<T>() -> Option<Pass<'static>> {
    while size_of::<T>() == 8 && !AtomicU64::is_lock_free() {
        match SHIELD.try_enter() {
            None => wait(),
            pass => return pass,
        }
    }
    None
}

#[cold]
fn wait() {
    turn::end_inherited_round();
    thread::yield_now();
}

/// Runs `work` with no thread inside such an access. Only the holder of the turn calls it.
pub(super) fn exclude<R>(work: impl FnOnce() -> R) -> R {
    SHIELD.close();
    let result = work();
    SHIELD.open();
    result
}
