//! `Monitor` for threads.

use std::cell::UnsafeCell;
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::panic::Location;
use std::time::Duration;

use barriers::sync::Instant;

use super::raw_mutex::{Holder, RawMutex, Site};
use crate::host::Blocking;
use crate::inflated::Notify;
use crate::owner::Wake;
use crate::time::Deadline;

/// A mutex and its condition variable in eight bytes, biased to the thread that uses it.
///
/// Monitors made by the same line of code share a [`Class`](crate::Class), so those that pass
/// between threads stop being biased and the others do not. A panic does not poison a monitor.
///
/// A thread that a collector may have to stop uses [`lock_in`](Self::lock_in), and an async task
/// uses [`lock_async`](Self::lock_async).
///
/// ```
/// use runtime_core_monitors::Monitor;
///
/// static READY: Monitor<bool> = Monitor::new(false);
///
/// std::thread::spawn(|| {
///     let mut ready = READY.lock();
///     *ready = true;
///     ready.notify_all();
/// });
///
/// let mut ready = READY.lock();
/// while !*ready {
///     ready.wait();
/// }
/// ```
#[repr(C)]
pub struct Monitor<T: ?Sized> {
    /// First, so that a snapshot names the monitor by its own address.
    pub(super) raw: RawMutex,
    pub(super) value: UnsafeCell<T>,
}

// SAFETY: one guard at a time reaches the value, so sharing a monitor only sends the value.
unsafe impl<T: ?Sized + Send> Sync for Monitor<T> {}

impl<T> Monitor<T> {
    /// An unlocked monitor with the default bias policy.
    #[track_caller]
    #[inline]
    pub const fn new(value: T) -> Self {
        Self {
            raw: RawMutex::new(Site::at(Location::caller())),
            value: UnsafeCell::new(value),
        }
    }

    /// An unlocked monitor that is never biased.
    pub const fn unbiased(value: T) -> Self {
        Self {
            raw: RawMutex::new(Site::UNBIASED),
            value: UnsafeCell::new(value),
        }
    }

    /// The value.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> Monitor<T> {
    /// Waits for the lock.
    ///
    /// # Panics
    /// If this thread holds it already, since the guard gives out `&mut T`.
    #[inline(always)]
    pub fn lock(&self) -> MonitorGuard<'_, T> {
        self.lock_in(&mut ())
    }

    /// Like [`lock`](Self::lock), but any waiting is done in a blocked region of `thread`, so that
    /// it holds up no stop.
    ///
    /// ```
    /// use barriers::safepoint::World;
    /// use runtime_core_monitors::{Monitor, Wake};
    /// use std::time::Duration;
    ///
    /// let (mut me, jobs) = (World::new().attach("worker"), Monitor::new(Vec::<u32>::new()));
    /// let mut jobs = jobs.lock_in(&mut me);
    /// assert_eq!(jobs.wait_in(&mut me, Some(Duration::from_millis(1))), Wake::TimedOut);
    /// ```
    ///
    /// # Panics
    /// If this thread holds the lock already.
    #[inline(always)]
    pub fn lock_in(&self, thread: &mut impl Blocking) -> MonitorGuard<'_, T> {
        self.guard(self.raw.acquire(thread))
    }

    /// Takes the lock unless some thread, even this one, holds it.
    #[inline]
    pub fn try_lock(&self) -> Option<MonitorGuard<'_, T>> {
        self.raw.try_acquire(None).map(|holder| self.guard(holder))
    }

    /// Waits for the lock until `deadline`. It fails at once if this thread holds it.
    pub fn try_lock_until(&self, deadline: Instant) -> Option<MonitorGuard<'_, T>> {
        let holder = self.raw.try_acquire(Some(Deadline(Some(deadline))));
        holder.map(|holder| self.guard(holder))
    }

    /// The value, which nobody else can reach.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    #[inline(always)]
    fn guard(&self, holder: Holder) -> MonitorGuard<'_, T> {
        MonitorGuard {
            monitor: self,
            holder,
        }
    }
}

impl<T: Default> Default for Monitor<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for Monitor<T> {
    #[track_caller]
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Monitor<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.try_lock() {
            Some(guard) => f.debug_tuple("Monitor").field(&guard).finish(),
            None => f.write_str("Monitor(<locked>)"),
        }
    }
}

/// Holds a [`Monitor`] until it is dropped.
#[must_use = "dropping the guard unlocks the monitor"]
pub struct MonitorGuard<'a, T: ?Sized> {
    monitor: &'a Monitor<T>,
    holder: Holder,
}

// SAFETY: a shared guard gives out `&T` and notifies, which changes nothing of its holder's.
unsafe impl<T: ?Sized + Sync> Sync for MonitorGuard<'_, T> {}

impl<T: ?Sized> MonitorGuard<'_, T> {
    /// Unlocks, waits for a notification or an interrupt, and locks again.
    pub fn wait(&mut self) -> Wake {
        self.wait_in(&mut (), None)
    }

    /// Like [`wait`](Self::wait), but for at most `timeout` before it queues for the lock.
    pub fn wait_timeout(&mut self, timeout: Duration) -> Wake {
        self.wait_in(&mut (), Some(timeout))
    }

    /// Either kind of wait, in a blocked region of `thread`, so that it holds up no stop.
    pub fn wait_in(&mut self, thread: &mut impl Blocking, timeout: Option<Duration>) -> Wake {
        self.monitor
            .raw
            .wait(self.holder, thread, Deadline::after(timeout))
    }

    /// Ends the wait of the thread that has waited longest, if there is one.
    #[inline]
    pub fn notify(&self) {
        self.monitor.raw.notify(self.holder.0, Notify::One);
    }

    /// Ends every wait on this monitor.
    #[inline]
    pub fn notify_all(&self) {
        self.monitor.raw.notify(self.holder.0, Notify::All);
    }
}

impl<T: ?Sized> Deref for MonitorGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this guard holds the lock, and `wait` borrows it mutably while it does not.
        unsafe { &*self.monitor.value.get() }
    }
}

impl<T: ?Sized> DerefMut for MonitorGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`, and the lock is not re-entrant, so there is no other guard.
        unsafe { &mut *self.monitor.value.get() }
    }
}

impl<T: ?Sized> Drop for MonitorGuard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.monitor.raw.release(self.holder);
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for MonitorGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}
