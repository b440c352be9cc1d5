//! Sleeping, parking and interrupts, and the two ways to wait that every operation shares.

use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use crate::host::Blocking;
use crate::instance::Locker;
use crate::owner::{Kind, Parker, ThreadState, Wake};
use crate::policy::Try;
use crate::time::Deadline;

/// Runs an operation of [`Kind::Thread`] to its end.
#[inline]
pub(crate) fn block<R>(operation: impl Future<Output = R>) -> R {
    match pin!(operation).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("a thread's operation waits inside its poll"),
    }
}

/// Shows an owner in one state for a whole operation, however that ends.
pub(super) struct InState<'a>(&'a Locker, ThreadState);

impl<'a> InState<'a> {
    #[inline]
    pub(super) fn new(me: &'a Locker, state: ThreadState) -> Self {
        let before = me.waiter().state();
        me.waiter().set_state(state);
        Self(me, before)
    }

    pub(super) fn waiting(me: &'a Locker, deadline: Deadline) -> Self {
        match deadline.0 {
            Some(_) => Self::new(me, ThreadState::TimedWaiting),
            None => Self::new(me, ThreadState::Waiting),
        }
    }
}

impl Drop for InState<'_> {
    #[inline]
    fn drop(&mut self) {
        let waiter = self.0.waiter();
        waiter.set_state(self.1);
        // We ran inside the blocked region of another operation, and may have used its wake-up.
        if waiter.monitor().is_some() {
            waiter.parker.unpark();
        }
    }
}

impl Locker {
    /// Waits until the parker is woken, or the deadline, or for no reason.
    pub(super) async fn pause(&self, host: &mut impl Blocking, deadline: Deadline, kind: Kind) {
        match kind {
            Kind::Thread => _ = host.blocked(|| self.waiter().parker.park(deadline)),
            Kind::Task => self.pend(deadline).await,
        }
    }

    /// Like `pause`, for a wake-up that may come soon enough for a thread to spin.
    pub(super) async fn await_wake(
        &self,
        host: &mut impl Blocking,
        deadline: Deadline,
        kind: Kind,
    ) {
        let parker = &self.waiter().parker;
        let woken = || {
            if parker.is_woken() {
                Try::Won
            } else {
                Try::Busy
            }
        };
        match kind {
            Kind::Thread => host.blocked(|| {
                self.wait_backoff.spin(woken);
                parker.park(deadline);
            }),
            Kind::Task => self.pend(deadline).await,
        }
    }

    /// A task's `pause`. It is pending once at most.
    pub(super) async fn pend(&self, deadline: Deadline) {
        struct Registered<'a>(&'a Parker);

        impl Drop for Registered<'_> {
            fn drop(&mut self) {
                self.0.unregister();
            }
        }

        let parker = &self.waiter().parker;
        let (_registered, mut alarm) = (Registered(parker), None);
        poll_fn(|context| {
            if alarm.is_some() || !parker.register(context.waker()) {
                return Poll::Ready(());
            }
            // A model has no clock.
            let end = deadline.0.filter(|_| !cfg!(loom));
            alarm = Some(end.map(|end| self.instance().timer.set(end, context.waker())));
            Poll::Pending
        })
        .await;
    }

    /// Reads the host's flag if it has one. Ours has then only served to wake us.
    pub(crate) fn check_interrupt(&self, host: &mut impl Blocking, clear: bool) -> bool {
        match host.check_interrupt(clear) {
            Some(interrupted) => {
                self.waiter().check_interrupt(true);
                interrupted
            }
            None => self.waiter().check_interrupt(clear),
        }
    }

    /// `Thread.sleep`. It leaves the permit alone.
    pub(crate) async fn sleep(&self, host: &mut impl Blocking, end: Deadline, kind: Kind) -> Wake {
        let _state = InState::new(self, ThreadState::TimedWaiting);
        loop {
            if self.check_interrupt(host, true) {
                return Wake::Interrupted;
            } else if self.waiter().parker.has_passed(end) {
                return Wake::TimedOut;
            }
            self.pause(host, end, kind).await;
        }
    }

    /// `LockSupport.park`. It leaves an interrupt pending.
    pub(crate) async fn park(&self, host: &mut impl Blocking, end: Deadline, kind: Kind) -> Wake {
        let _state = InState::waiting(self, end);
        loop {
            if self.waiter().take_permit() {
                return Wake::Notified;
            } else if self.check_interrupt(host, false) {
                return Wake::Interrupted;
            } else if self.waiter().parker.has_passed(end) {
                return Wake::TimedOut;
            }
            self.await_wake(host, end, kind).await;
        }
    }

    /// Undoes what a leaked future of this owner left behind.
    pub(crate) fn abandon_wait(&self) {
        self.withdraw();
        self.waiter().set_state(ThreadState::Runnable);
    }
}
