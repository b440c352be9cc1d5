//! `Monitor` for async tasks.
//!
//! A task has no identity that we could find, so each guard borrows an owner of its own. Each thread
//! keeps a few spare ones, which makes that cheap and lets their biases last.

#![allow(
    clippy::missing_const_for_thread_local,
    reason = "it misreads `const` initialisers on Android"
)]

use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use super::monitor::Monitor;
use super::process;
use crate::inflated::Notify;
use crate::instance::Locker;
use crate::owner::{Kind, Tenancy, Wake};
use crate::time::Deadline;

struct Spares([Cell<Option<&'static Locker>>; 4]);

thread_local! {
    static SPARES: Spares = const { Spares([const { Cell::new(None) }; _]) };
}

impl Drop for Spares {
    fn drop(&mut self) {
        self.0
            .iter()
            .filter_map(Cell::take)
            .for_each(Locker::detach);
    }
}

/// An owner that held nothing when it was taken, and that nobody else uses.
struct Borrowed(&'static Locker);

impl Borrowed {
    #[inline]
    fn take() -> Self {
        #[cold]
        fn attach() -> &'static Locker {
            process::attach("task".into(), Tenancy::Unlisted)
        }
        let spare = SPARES.try_with(|spares| spares.0.iter().find_map(Cell::take));
        Self(spare.ok().flatten().unwrap_or_else(attach))
    }
}

impl Drop for Borrowed {
    #[inline]
    fn drop(&mut self) {
        let keep = |spares: &Spares| {
            let free = spares.0.iter().find(|slot| slot.get().is_none());
            free.map(|slot| slot.set(Some(self.0))).is_some()
        };
        if !self.0.holds_nothing() || SPARES.try_with(keep) != Ok(true) {
            self.0.detach();
        }
    }
}

impl<T: ?Sized> Monitor<T> {
    /// Waits for the lock without blocking the executor's thread. It works on any executor, and
    /// beside threads that call [`lock`](Self::lock).
    ///
    /// The guard is `Send`, and may be held across an `await`. Dropping the future gives up its
    /// place in the queue. A task that holds the lock already waits for ever.
    ///
    /// ```
    /// use runtime_core_monitors::Monitor;
    ///
    /// async fn take(jobs: &Monitor<Vec<u32>>) -> u32 {
    ///     let mut jobs = jobs.lock_async().await;
    ///     loop {
    ///         match jobs.pop() {
    ///             Some(job) => return job,
    ///             None => jobs = jobs.wait().await,
    ///         }
    ///     }
    /// }
    /// ```
    #[inline]
    pub async fn lock_async(&self) -> TaskGuard<'_, T> {
        let (owner, raw) = (Borrowed::take(), &self.raw);
        if !owner.0.try_enter(&raw.word, || raw.class()) {
            let host = &mut raw.host();
            owner
                .0
                .enter_contended(host, Deadline::NEVER, Kind::Task)
                .await;
        }
        TaskGuard {
            monitor: self,
            owner,
            value: PhantomData,
        }
    }
}

/// Holds a [`Monitor`] for a task until it is dropped.
#[must_use = "dropping the guard unlocks the monitor"]
pub struct TaskGuard<'a, T: ?Sized> {
    monitor: &'a Monitor<T>,
    owner: Borrowed,
    /// Sharing the guard shares the value, so it needs `T: Sync`.
    value: PhantomData<&'a mut T>,
}

impl<T: ?Sized> TaskGuard<'_, T> {
    /// Unlocks, waits for a notification, and locks again.
    ///
    /// If the future is dropped, the lock is not held, and a notification that had chosen it goes
    /// to the next waiter.
    pub async fn wait(self) -> Self {
        self.wait_for(None).await;
        self
    }

    /// Like [`wait`](Self::wait), but for at most `timeout` before it queues for the lock.
    ///
    /// In the child of a `fork`, poll an inherited future again, or its timeout may not wake it.
    pub async fn wait_timeout(self, timeout: Duration) -> (Self, Wake) {
        let wake = self.wait_for(Some(timeout)).await;
        (self, wake)
    }

    /// Ends the wait of the task or thread that has waited longest, if there is one.
    #[inline]
    pub fn notify(&self) {
        self.monitor.raw.notify(self.owner.0, Notify::One);
    }

    /// Ends every wait on this monitor.
    #[inline]
    pub fn notify_all(&self) {
        self.monitor.raw.notify(self.owner.0, Notify::All);
    }

    /// The caller owns the guard, so that nobody can use it if this is cut short. The future does
    /// not borrow it, and so is `Send` without `T: Sync`.
    fn wait_for(&self, timeout: Option<Duration>) -> impl Future<Output = Wake> + use<T> {
        let (me, deadline) = (self.owner.0, Deadline::after(timeout));
        let monitor = self.monitor.raw.inflate_to_wait(me);
        async move { me.wait_on(monitor, &mut (), deadline, Kind::Task).await }
    }
}

impl<T: ?Sized> Deref for TaskGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this guard holds the lock whenever it is outside a wait, which consumes it.
        unsafe { &*self.monitor.value.get() }
    }
}

impl<T: ?Sized> DerefMut for TaskGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as for `deref`, and its owner enters only once, so there is no other guard.
        unsafe { &mut *self.monitor.value.get() }
    }
}

impl<T: ?Sized> Drop for TaskGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // It fails if the guard is dropped with a pending wait.
        _ = self.owner.0.exit(&self.monitor.raw.word);
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for TaskGuard<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}
