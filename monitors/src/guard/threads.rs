//! The owners behind [`Monitor`](crate::Monitor): one for each thread, made at its first lock.
//!
//! ```
//! use runtime_core_monitors::{Monitor, Wake, threads};
//!
//! threads::current().interrupt();
//! assert_eq!(Monitor::new(()).lock().wait(), Wake::Interrupted);
//! assert!(threads::snapshot().deadlocks.is_empty());
//! ```

use super::process::{attached, instance, leave_if_ending, this_thread};
use crate::api::{Handle, Snapshot};
use crate::stats::Stats;

/// The handle by which others interrupt the calling thread's waits, and read its state.
pub fn current() -> Handle {
    let me = this_thread();
    let handle = Handle::new(instance(), me);
    leave_if_ending(me);
    handle
}

/// Clears the calling thread's pending interrupt, and says whether there was one.
pub fn take_interrupt() -> bool {
    attached().is_some_and(|me| me.waiter().check_interrupt(true))
}

/// Who holds, is blocked on and waits for which `Monitor`.
pub fn snapshot() -> Snapshot {
    Snapshot::take(instance(), &[])
}

/// The counters of all `Monitor`s together.
pub fn stats() -> Stats {
    instance().counters.read(instance().monitors.len())
}
