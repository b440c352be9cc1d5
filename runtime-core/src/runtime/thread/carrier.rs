//! The mutators that tasks borrow while they are polled.
//!
//! There are only as many as tasks have run at once. One that is not borrowed is in a blocked
//! region, so that a task which is pending is nothing to the collector but its roots.

use crate::runtime::error::Error;
use crate::runtime::state::{Identity, Mutator, Runtime};
use barriers::safepoint::Participant;
use barriers::sync::Mutex;
use std::any::Any;
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};
use std::task::{Context, Poll, Wake, Waker};

/// A mutator in a blocked region.
///
/// Its waker is that of the pool's [`Delayed`].
pub(super) struct Carrier(Option<Box<Mutator>>, Waker);

impl Carrier {
    /// It waits for a pause that is under way, but not for other threads to stop.
    fn attach(runtime: &Runtime, delayed: &Arc<Delayed>) -> Result<Self, Error> {
        let owner = runtime.model().monitors.attach_unlisted("task");
        let identity = owner.map_err(|_| Error::TooManyThreads)?.into();
        // SAFETY: a carrier leaves the region before it is used or dropped.
        let heap = unsafe { runtime.heap.attach_blocked("task") };
        let mutator = Box::new(Mutator::new(runtime, heap, identity));
        Ok(Self(Some(mutator), delayed.clone().into()))
    }

    fn mutator(&mut self) -> &mut Mutator {
        self.0
            .as_mut()
            .expect("it has a mutator until it is dropped")
    }

    #[cfg(unix)]
    pub(super) fn id(&mut self) -> barriers::safepoint::ThreadId {
        self.mutator().heap.participant().id()
    }

    fn try_run(&mut self) -> bool {
        let context = &mut Context::from_waker(&self.1);
        let participant = self.0.as_deref_mut().map(participant);
        participant.is_some_and(|it| it.poll_leave_blocked(context).is_ready())
    }
}

fn participant(mutator: &mut Mutator) -> &mut Participant {
    // SAFETY: it is not replaced, and only `Running` and `Retired` use the mutator.
    unsafe { mutator.heap.participant_mut() }
}

/// Dropping a mutator releases its locks, for which it must be running.
struct Retired(Box<Mutator>);

impl Drop for Retired {
    fn drop(&mut self) {
        let participant = participant(&mut self.0);
        // Outside a region this would be a poll, and wait for a stop that has just been asked for.
        if participant.is_blocked() {
            participant.leave_blocked();
        }
    }
}

/// During a stop, it leaves the work to a short-lived thread. This one may be an executor's, or
/// may have another mutator that the stop is waiting for.
impl Drop for Carrier {
    fn drop(&mut self) {
        let can_run = self.try_run();
        let retired = self.0.take().map(Retired);
        if !can_run {
            _ = std::thread::Builder::new().spawn(move || drop(retired));
        }
    }
}

/// The tasks that a stop is keeping from running. A participant has room for one waker only.
#[derive(Default)]
struct Delayed(Mutex<Vec<Waiter>>);

enum Waiter {
    Pending(Waker),
    /// A task that was dropped while it held locks.
    Ended(Identity, Arc<Pool>),
}

impl Wake for Delayed {
    fn wake(self: Arc<Self>) {
        let tasks = mem::take(&mut *self.0.lock());
        for task in tasks {
            // One executor's panic must not leave the other tasks asleep, or their locks held.
            _ = catch_unwind(AssertUnwindSafe(|| match task {
                Waiter::Pending(waker) => waker.wake(),
                Waiter::Ended(identity, pool) => pool.retire(identity),
            }));
        }
    }
}

/// The carriers of one runtime. Its tasks own it, since each carrier keeps the runtime alive.
pub(super) struct Pool {
    pub(super) runtime: Runtime,
    idle: Mutex<Vec<Carrier>>,
    delayed: Arc<Delayed>,
}

impl Pool {
    pub(super) fn of(runtime: &Runtime) -> Result<Arc<Self>, Error> {
        let published = &runtime.model().carriers;
        if let Some(pool) = { Self::upgrade(&published.lock()) } {
            return Ok(pool);
        }
        let delayed = Arc::new(Delayed::default());
        let pool = Arc::new(Self {
            runtime: runtime.clone(),
            idle: Mutex::new(vec![Carrier::attach(runtime, &delayed)?]),
            delayed,
        });
        // A fork must find every pool that is in use, so of two that are made at once, one is dropped.
        let mut published = published.lock();
        Ok(Self::upgrade(&published).unwrap_or_else(|| {
            *published = Some(Arc::downgrade(&pool) as _);
            pool.clone()
        }))
    }

    pub(super) fn upgrade(pool: &Option<Weak<dyn Any + Send + Sync>>) -> Option<Arc<Self>> {
        pool.as_ref()?.upgrade()?.downcast().ok()
    }

    /// The idle carriers, with every mutex of the pool held.
    #[cfg(unix)]
    pub(super) fn freeze(&self) -> (impl std::ops::DerefMut<Target = Vec<Carrier>>, impl Sized) {
        (self.idle.lock(), self.delayed.0.lock())
    }

    fn take(&self) -> Option<Carrier> {
        let idle = self.idle.lock().pop();
        idle.or_else(|| Carrier::attach(&self.runtime, &self.delayed).ok())
    }

    /// A running mutator, or else a wake-up when the stop has ended.
    pub(super) fn poll_running(&self, context: &mut Context<'_>) -> Poll<Running<'_>> {
        let Some(mut carrier) = self.take() else {
            // No owner can be added, so it is this task's turn when another has finished its own.
            context.waker().wake_by_ref();
            return Poll::Pending;
        };
        if carrier.try_run() {
            return Poll::Ready(Running(self, Some(carrier)));
        }
        self.delay(carrier, Waiter::Pending(context.waker().clone()));
        Poll::Pending
    }

    /// Releases the locks of a task that has ended. During a stop, the thread that ends it does so.
    pub(super) fn retire(self: &Arc<Self>, mut identity: Identity) {
        let Some(mut carrier) = self.take() else {
            return;
        };
        if carrier.try_run() {
            let _running = Running(self, Some(carrier));
            // SAFETY: the collector relocates or forgets every held lock, and the carrier keeps it away.
            unsafe { identity.owner.get_mut().exit_all() };
        } else {
            self.delay(carrier, Waiter::Ended(identity, self.clone()));
        }
    }

    /// Keeps `task` until the end of the stop that has just refused `carrier`.
    fn delay(&self, mut carrier: Carrier, task: Waiter) {
        self.delayed.0.lock().push(task);
        // The stop may have ended before the task was on the list.
        if carrier.try_run() {
            drop(Running(self, Some(carrier)));
            self.delayed.wake_by_ref();
        } else {
            self.idle.lock().push(carrier);
        }
    }
}

/// A borrowed carrier, outside its blocked region.
pub(super) struct Running<'a>(&'a Pool, Option<Carrier>);

impl Running<'_> {
    /// Safe code may swap it for any other running mutator.
    pub(super) fn mutator(&mut self) -> &mut Mutator {
        self.1
            .as_mut()
            .expect("it has a carrier until it is dropped")
            .mutator()
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let pool = self.0;
        if self.mutator().runtime == pool.runtime {
            participant(self.mutator()).enter_blocked();
            pool.idle.lock().extend(self.1.take());
        }
    }
}
