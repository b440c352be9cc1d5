//! The clock. It stands still in a model, where another thread plays the timeout.

use std::sync::LazyLock;
use std::time::Duration;

use barriers::sync::Instant;

/// Time since the first call.
pub(crate) fn uptime() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    if cfg!(loom) {
        Duration::ZERO
    } else {
        START.elapsed()
    }
}

/// The time since an [`uptime`]. A faulty clock may step back.
pub(crate) fn since(start: Duration) -> Duration {
    uptime().saturating_sub(start)
}

/// When a wait gives up. It is absolute, so that a signal or a spurious wake-up changes nothing.
#[derive(Clone, Copy)]
pub(crate) struct Deadline(pub(crate) Option<Instant>);

impl Deadline {
    pub(crate) const NEVER: Self = Self(None);

    /// A timeout too long for the clock never ends.
    pub(crate) fn after(timeout: Option<Duration>) -> Self {
        Self(timeout.and_then(|timeout| Instant::now().checked_add(timeout)))
    }

    /// This deadline, or the end of `timeout` if that comes first.
    pub(crate) fn within(self, timeout: Option<Duration>) -> Self {
        Self(self.0.into_iter().chain(Self::after(timeout).0).min())
    }
}
