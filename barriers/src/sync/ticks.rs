//! A stand-in for the clock on `wasm32-unknown-unknown`, which has none without imports.

use core::ops::{Add, AddAssign, Sub};
use core::time::Duration;
use portable_atomic::{AtomicU64, Ordering::Relaxed};

// ORDERING: Relaxed has no partner; readings order nothing but each other.
static NANOS: AtomicU64 = AtomicU64::new(0);

/// Each reading takes this long, so that a loop which waits for a deadline ends.
const TICK_NANOS: u64 = 1_000;

/// Like the standard library's, but time passes only when it is read or waited for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(Duration);

impl Instant {
    /// A time later than every earlier reading.
    pub fn now() -> Self {
        Self(Duration::from_nanos(NANOS.fetch_add(TICK_NANOS, Relaxed)))
    }

    /// The time since this reading.
    pub fn elapsed(&self) -> Duration {
        Self::now() - *self
    }

    /// The time from `earlier` to this, or zero.
    pub fn duration_since(&self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }

    /// The same as [`duration_since`](Self::duration_since).
    pub fn saturating_duration_since(&self, earlier: Self) -> Duration {
        self.duration_since(earlier)
    }

    /// The time `duration` later, unless it is centuries away.
    pub fn checked_add(&self, duration: Duration) -> Option<Self> {
        let later = self.0.checked_add(duration)?;
        (later.as_nanos() <= u128::from(u64::MAX / 2)).then_some(Self(later))
    }

    /// Records that this time has come.
    pub(super) fn arrive(self) {
        NANOS.fetch_max(self.0.as_nanos() as u64, Relaxed);
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        self.checked_add(duration).expect("an instant overflowed")
    }
}

impl AddAssign<Duration> for Instant {
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.duration_since(earlier)
    }
}
