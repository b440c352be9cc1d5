//! Short waits that are cheaper than sleeping (`stop.spin`).

use crate::sync::{Instant, cores};
use std::time::Duration;

/// How long a stopper waits for polls before it runs a heavy fence, which would take longer.
pub(super) const FOR_POLLS: Duration = Duration::from_micros(2);
/// How long a parked thread waits before it sleeps: about what being woken would take.
pub(super) const FOR_RESUME: Duration = Duration::from_micros(20);

/// Whether `done` comes true within `limit`. It spins only if `busy` threads leave it a core.
pub(super) fn until(limit: Duration, busy: usize, mut done: impl FnMut() -> bool) -> bool {
    if busy >= cores() {
        return done();
    }
    let start = Instant::now();
    while !done() {
        if start.elapsed() > limit {
            return false;
        }
        core::hint::spin_loop();
    }
    true
}
