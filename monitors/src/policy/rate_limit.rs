//! Bounds the time that one runtime spends in the heavy fences that inflate thin locks.
//!
//! Each such fence interrupts every running thread, and costs more the more cores there are. So it
//! is charged by the time that it took (`inflate.rate`).

use std::time::Duration;

use portable_atomic::{AtomicU64, Ordering::Relaxed};

/// In the long run, these fences take one part of the time in this many.
const SHARE: u32 = 16;
/// How far the charges may run ahead of the clock, so that a flurry of contention waits for nothing.
const CREDIT: Duration = Duration::from_millis(10);
/// Charges beyond this are forgiven, so that a fence that was preempted keeps nobody waiting long.
const LARGEST_DEBT: Duration = Duration::from_millis(30);

/// The [`uptime`](crate::time::uptime), in nanoseconds, at which all fences so far are paid for.
///
/// It only steers, so a race may lose a charge.
#[derive(Default)]
pub(crate) struct RateLimit(AtomicU64);

impl RateLimit {
    pub(crate) fn is_spent(&self, now: Duration) -> bool {
        self.paid_at() > now + CREDIT
    }

    pub(crate) fn charge(&self, start: Duration, cost: Duration) {
        let paid_at = (self.paid_at().max(start) + cost * SHARE).min(start + LARGEST_DEBT);
        self.0.store(paid_at.as_nanos() as u64, Relaxed);
    }

    fn paid_at(&self) -> Duration {
        Duration::from_nanos(self.0.load(Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time in fences of `cost` each, if one is run whenever the limit allows for a second.
    fn fencing_from(start: Duration, cost: Duration, limit: &RateLimit) -> Duration {
        let (mut now, mut fencing) = (start, Duration::ZERO);
        while now < start + Duration::from_secs(1) {
            if !limit.is_spent(now) {
                limit.charge(now, cost);
                fencing += cost;
            }
            now += cost;
        }
        fencing
    }

    #[test]
    #[cfg_attr(miri, ignore = "it takes a million steps")]
    fn fences_get_the_same_share_whatever_they_cost_and_however_long_the_lull() {
        let limit = RateLimit::default();
        for (start, micros) in [(0, 1), (100, 10), (200, 100), (300, 1000)] {
            let cost = Duration::from_micros(micros);
            let fencing = fencing_from(Duration::from_secs(start), cost, &limit);
            assert!((62..=64).contains(&fencing.as_millis()), "{fencing:?}");
        }
    }

    #[test]
    fn a_preempted_fence_is_soon_paid_for() {
        let (limit, end) = (RateLimit::default(), Duration::from_secs(1));
        limit.charge(Duration::ZERO, end);
        assert!(!limit.is_spent(end));
    }
}
