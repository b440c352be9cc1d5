//! The one rule for spinning (`spin.backoff`).
//!
//! The pause between two tries doubles, and a lost race makes it the longest at once. Spinning
//! ends after about the time that sleeping and being woken would take, and that time halves after
//! each spin that fails. Nothing yields, because that gives the rest of a time slice to any busy
//! thread, whereas a sleeper runs as soon as it is woken.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::Duration;

use barriers::sync::{cores, spin_loop};

use crate::time::{since, uptime};

/// The most pause instructions between two tries: a few microseconds.
const LONGEST_PAUSE: u32 = 128;
/// Shorter pauses than this do not read the clock, which would take as long as they do.
const TIMED_PAUSE: u32 = 32;
/// The limit of a spin. It goes by the clock, because a pause instruction has no fixed length.
const LONGEST_SPIN: Duration = Duration::from_micros(32);
/// After this many failures in a row, the next spin has the full time again.
const RETRY_AFTER: u8 = 32;

/// The outcome of one try.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Try {
    Won,
    /// The lock is held, or the wake-up has not come.
    Busy,
    /// The lock was free, but another thread was quicker. They get more done in long turns.
    Lost,
}

/// Counts the spins that failed in a row. Only its owner uses it.
#[derive(Default)]
pub(crate) struct Backoff(AtomicU8);

impl Backoff {
    /// Spins until `attempt` wins, or for as long as that has lately been worth it.
    #[inline]
    pub(crate) fn spin(&self, attempt: impl FnMut() -> Try) -> bool {
        let failures = self.0.load(Relaxed);
        let won = Self::spin_for(LONGEST_SPIN / (1 << failures), attempt);
        let failures = if won { 0 } else { failures + 1 };
        self.0.store(failures % RETRY_AFTER, Relaxed);
        won
    }

    /// Even with no time at all, it tries for a few hundred nanoseconds.
    #[inline]
    pub(crate) fn spin_for(limit: Duration, mut attempt: impl FnMut() -> Try) -> bool {
        let (mut pause, mut start) = (0, None);
        loop {
            pause = match attempt() {
                Try::Won => return true,
                Try::Busy => (pause * 2).clamp(1, LONGEST_PAUSE),
                Try::Lost => LONGEST_PAUSE,
            };
            if cores() == 1
                || pause >= TIMED_PAUSE && since(*start.get_or_insert_with(uptime)) >= limit
            {
                return false;
            }
            (0..pause).for_each(|_| spin_loop());
        }
    }
}

/// Waits for a thread that is a few instructions from finishing, unless it was preempted.
#[derive(Default)]
pub(crate) struct Snooze(u32);

impl Snooze {
    /// Pauses double this many times, and then sleeps double from a microsecond to 16 ms.
    const SPINS: u32 = LONGEST_PAUSE.ilog2();
    const DOUBLINGS: u32 = 14;

    pub(crate) fn snooze(&mut self) {
        if let Some(sleep) = self.spin_or_sleep() {
            std::thread::sleep(sleep);
        }
    }

    /// Pauses, or says how long the caller should sleep.
    pub(crate) fn spin_or_sleep(&mut self) -> Option<Duration> {
        self.0 = self.0.saturating_add(1);
        match self.0.checked_sub(Self::SPINS) {
            _ if cfg!(loom) => barriers::sync::thread::yield_now(),
            None => (0..1 << self.0).for_each(|_| spin_loop()),
            Some(sleeps) => return Some(Duration::from_micros(1 << sleeps.min(Self::DOUBLINGS))),
        }
        None
    }

    /// Whether it has slept its longest sleep, and so about 30 ms in all.
    pub(crate) fn is_long(&self) -> bool {
        self.0 >= Self::SPINS + Self::DOUBLINGS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spins_that_keep_failing_shrink_to_a_few_tries() {
        let backoff = Backoff::default();
        let tries = [(); RETRY_AFTER as usize].map(|()| {
            let mut tries = 0;
            assert!(!backoff.spin(|| (tries += 1, Try::Busy).1));
            tries
        });
        assert!(tries[16..].iter().all(|&tries| tries <= 6), "{tries:?}");
        assert_eq!(backoff.0.load(Relaxed), 0);
    }
}
