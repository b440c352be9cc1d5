//! The bias policy. It only steers: no choice made here can break mutual exclusion.
//!
//! So it takes no mutex, which a fork could leave locked, and a race may lose a strike.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use portable_atomic::AtomicU64;

use crate::time::uptime;

/// When a [`Class`] gives up on its biases. Each revocation is a strike against the class.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Policy {
    /// From this many strikes on, a revocation is a bulk rebias: all the biases of the same owner
    /// expire, and whoever comes next takes each one with a single atomic instruction.
    pub rebias_after: u32,
    /// At this many strikes the class stops biasing. Zero never biases. An owner that has made
    /// 1,024 unbiased locks lets it start again, if all its strikes have decayed by then.
    pub revoke_after: u32,
    /// One strike is forgiven each time this passes.
    pub decay: Duration,
}

impl Policy {
    /// The default, which holds a class to twenty revocations a second in the long run.
    pub const ADAPTIVE: Self = Self {
        rebias_after: 4,
        revoke_after: 16,
        decay: Duration::from_millis(50),
    };

    /// Thin locks from the start.
    pub const NEVER_BIAS: Self = Self {
        revoke_after: 0,
        ..Self::ADAPTIVE
    };
}

impl Default for Policy {
    fn default() -> Self {
        Self::ADAPTIVE
    }
}

/// Decides whether objects of one kind get biased locks, from how such biases have fared.
///
/// Keep one for each class or allocation site. Only an object's first lock and a revocation read
/// it, so the host finds it lazily. Passing the wrong class costs speed and nothing else.
///
/// ```
/// use runtime_core_monitors::{Class, Policy};
///
/// static STRING_BUFFER: Class = Class::new();
/// static MESSAGE: Class = Class::with_policy(Policy::NEVER_BIAS);
/// assert!(STRING_BUFFER.is_biasing() && !MESSAGE.is_biasing());
/// ```
#[derive(Debug)]
pub struct Class {
    biasing: AtomicBool,
    policy: Policy,
    strikes: AtomicU32,
    /// The [`uptime`], in nanoseconds, from which the next strike decays.
    decay_from: AtomicU64,
}

/// What a revocation takes away.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Verdict {
    /// This object's bias.
    Revoke,
    /// All the biases of its owner.
    BulkRebias,
    /// Those, and the class has just stopped biasing.
    BulkRevoke,
}

impl Class {
    /// A class with the default policy.
    pub const fn new() -> Self {
        Self::with_policy(Policy::ADAPTIVE)
    }

    /// A class with the given policy.
    pub const fn with_policy(policy: Policy) -> Self {
        Self {
            biasing: AtomicBool::new(policy.revoke_after > 0),
            policy,
            strikes: AtomicU32::new(0),
            decay_from: AtomicU64::new(0),
        }
    }

    /// Whether the policy now allows new biases. None is given where heavy fences are emulated.
    #[inline]
    pub fn is_biasing(&self) -> bool {
        self.biasing.load(Relaxed)
    }

    /// Counts a revocation.
    pub(crate) fn strike(&self) -> Verdict {
        let strikes = self.decay().saturating_add(1);
        if !self.is_biasing() {
            return Verdict::BulkRebias;
        }
        self.strikes.store(strikes, Relaxed);
        if strikes >= self.policy.revoke_after {
            self.biasing.store(false, Relaxed);
            Verdict::BulkRevoke
        } else if strikes >= self.policy.rebias_after {
            Verdict::BulkRebias
        } else {
            Verdict::Revoke
        }
    }

    /// Lets a class that stopped biasing start again, if its strikes have decayed.
    #[cold]
    pub(crate) fn review(&self) {
        if self.policy.revoke_after > 0 && self.decay() == 0 {
            self.biasing.store(true, Relaxed);
        }
    }

    /// Forgives the strikes that are due, and returns the number left.
    fn decay(&self) -> u32 {
        let (now, strikes) = (uptime(), self.strikes.load(Relaxed));
        let from = Duration::from_nanos(self.decay_from.load(Relaxed));
        let elapsed = now.saturating_sub(from).as_nanos();
        let forgiven = elapsed.checked_div(self.policy.decay.as_nanos());
        let (left, from) = match forgiven.map(u32::try_from) {
            Some(Ok(forgiven)) if forgiven < strikes => {
                (strikes - forgiven, from + self.policy.decay * forgiven)
            }
            _ => (0, now),
        };
        self.strikes.store(left, Relaxed);
        self.decay_from.store(from.as_nanos() as u64, Relaxed);
        left
    }
}

impl Default for Class {
    fn default() -> Self {
        Self::new()
    }
}
