//! What an operation that may block needs from the runtime around it.

use barriers::safepoint::Participant;

use crate::policy::Class;
use crate::word::LockWord;

/// One object, rooted, as seen by one thread or task of the host.
///
/// The collector may run inside [`blocked`](Self::blocked), or while a future that has this host
/// is pending, and nowhere else. No reference to the word is kept across either.
pub trait Host {
    /// The object's lock word, at its present address.
    fn word(&self) -> &LockWord;

    /// The object's class.
    fn class(&self) -> &Class;

    /// Runs `wait` with this thread counted as stopped, and returns once it may run again.
    ///
    /// `wait` touches no lock word and takes no lock. If this method unwinds, the operation ends
    /// without the lock. Futures never call it.
    fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R;

    /// As [`Blocking::check_interrupt`].
    fn check_interrupt(&mut self, clear: bool) -> Option<bool> {
        _ = clear;
        None
    }
}

/// A thread that can wait without holding up a stop: a [`Host`] without an object.
///
/// It is implemented for [`Participant`], and for `()` in a program without safepoints.
pub trait Blocking {
    /// Runs `wait` with this thread counted as stopped, and returns once it may run again.
    fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R;

    /// For a host that keeps the interrupt flag itself: reads it, and clears it if `clear` is true.
    ///
    /// It is never called in a blocked region, so the flag may be in an object that moves. To
    /// interrupt, set the flag and then call [`Handle::interrupt`](crate::Handle::interrupt). The
    /// default, `None`, uses the owner's own flag.
    fn check_interrupt(&mut self, clear: bool) -> Option<bool> {
        _ = clear;
        None
    }
}

impl Blocking for () {
    #[inline]
    fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        wait()
    }
}

impl Blocking for Participant {
    #[inline]
    fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        Self::blocked(self, wait)
    }
}

/// The thread of a [`Host`].
pub(crate) struct ThreadOf<'a, H>(pub(crate) &'a mut H);

impl<H: Host> Blocking for ThreadOf<'_, H> {
    fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.0.blocked(wait)
    }

    fn check_interrupt(&mut self, clear: bool) -> Option<bool> {
        self.0.check_interrupt(clear)
    }
}

/// The [`Host`] of an object that never moves, in a program without safepoints.
#[derive(Clone, Copy, Debug)]
pub struct Stationary<'a>(pub &'a LockWord, pub &'a Class);

impl Host for Stationary<'_> {
    #[inline]
    fn word(&self) -> &LockWord {
        self.0
    }

    #[inline]
    fn class(&self) -> &Class {
        self.1
    }

    fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        wait()
    }
}
