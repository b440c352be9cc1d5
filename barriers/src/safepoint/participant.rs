//! A thread's side of the protocol.

use super::error::StopError;
use super::record::{Data, Place, Record, ThreadId};
use super::registry::{Request, Ring};
use super::stop::{Stop, Stopped};
use super::world::{NO_DEADLINE, World};
use crate::sync::Arc;
use core::any::Any;
use core::mem;
use core::task::{Context, Poll};
use core::time::Duration;
use std::boxed::Box;
use std::string::String;

impl World {
    /// Adds a running thread, called `name` in errors. During a stop, it waits for the end.
    pub fn attach(&self, name: impl Into<String>) -> Participant {
        let mut participant = self.attach_blocked(name);
        participant.park();
        participant
    }

    /// Adds a thread that starts inside a blocked region. It never waits for a stop, so it suits a
    /// task, and a thread that is attached by the one that spawns it.
    pub fn attach_blocked(&self, name: impl Into<String>) -> Participant {
        let record = Arc::new(Record::new(name.into()));
        self.0.lock().add(record.clone());
        let world = self.clone();
        Participant { record, world }
    }
}

/// A thread's membership of a [`World`]. Dropping it detaches the thread, and never waits for a
/// stop to end.
///
/// It is `Send`, so a green thread or a task can carry it from one system thread to another.
#[derive(Debug)]
pub struct Participant {
    record: Arc<Record>,
    world: World,
}

/// Identity and data.
impl Participant {
    /// The name of this thread for [`World::handshake`].
    pub fn id(&self) -> ThreadId {
        self.record.id
    }

    /// The world that this thread belongs to.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// Gives the thread a number of the host's, such as the id of its guest thread. It appears in
    /// [`World::threads`] and in [`StopError::Late`].
    pub fn set_tag(&self, tag: u64) {
        if let Some(member) = self.world.0.lock().member(self.id()) {
            member.tag = Some(tag);
        }
    }

    /// Gives the thread a value, such as its stack of frames, in place of any that it had. The
    /// thread can use it while it runs, and a [`Stop`] can while it holds the thread.
    ///
    /// # Panics
    /// Inside a blocked region, where a stop may be using the old value.
    pub fn set_data<T: Any + Send>(&mut self, value: T) {
        let data = self.own_data();
        *data.expect("set_data was called inside a blocked region") = Data::new(value);
    }

    /// The value from [`set_data`](Self::set_data), if it is a `T` and the thread is not inside a
    /// blocked region.
    #[inline]
    pub fn data<T: Any>(&mut self) -> Option<&mut T> {
        self.own_data()?.get()
    }

    #[inline(always)]
    fn own_data(&mut self) -> Option<&mut Data> {
        // SAFETY: no stop holds a running thread, and it cannot poll or block while it is borrowed
        // (stop.data).
        (!self.is_blocked()).then(|| unsafe { &mut *self.record.data() })
    }
}

/// Polls.
impl Participant {
    /// Waits here if a stop is requested. Otherwise it is one load and one branch.
    #[inline]
    pub fn poll(&mut self) {
        if self.is_poll_due() {
            self.poll_slow();
        }
    }

    #[cold]
    #[inline(never)]
    fn poll_slow(&mut self) {
        if self.record.begin_poll() && !self.is_blocked() {
            self.park();
        }
    }

    /// Whether [`poll`](Self::poll) may have anything to do. It is one load. Inside a blocked region
    /// the answer means nothing.
    #[inline]
    pub fn is_poll_due(&self) -> bool {
        self.record.is_poll_due()
    }

    /// Makes a poll due until this thread's next [`poll`](Self::poll), which alone clears the
    /// request. A host that checks [`is_poll_due`](Self::is_poll_due) can hang its own work on it.
    pub fn request_poll(&self) {
        self.record.request_poll();
    }

    /// Has each requester that waits for this thread call `ring`, once or twice. An allocator uses
    /// it to send the thread to a slow path that polls. If the thread undoes the effect, it runs a
    /// [light fence](crate::fence::light) and then checks [`is_poll_due`](Self::is_poll_due): the
    /// last call follows the requester's heavy fence.
    ///
    /// `ring` runs on the requester's thread, under the world's lock, and never after this thread
    /// has detached. It must be brief, and must not use the world.
    pub fn on_request(&mut self, ring: impl Fn() + Send + Sync + 'static) {
        let mut ring = Some(Box::new(ring) as Ring);
        if let Some(member) = self.world.0.lock().member(self.id()) {
            mem::swap(&mut member.ring, &mut ring);
        }
    }

    /// The word that generated code polls: it loads it atomically, and calls [`poll`](Self::poll)
    /// unless it is zero. The address holds until the thread detaches.
    pub fn poll_word(&self) -> *const u32 {
        self.record.poll_word()
    }
}

/// Blocked regions.
impl Participant {
    /// Whether the thread is inside a blocked region. [`World::thread`] tells the same of another.
    #[inline]
    pub fn is_blocked(&self) -> bool {
        !self.record.is_running()
    }

    /// Runs `work` while counting as stopped. `work` must not touch what stops protect.
    ///
    /// It leaves the thread as it found it, so it can be used inside another blocked region.
    #[inline]
    pub fn blocked<R>(&mut self, work: impl FnOnce() -> R) -> R {
        let _restore = Restore::after(self, Self::enter_blocked);
        work()
    }

    /// Runs `work` outside any blocked region, first waiting out any stop, and then leaves the
    /// thread as it found it. This is how foreign code calls back into managed code.
    #[inline]
    pub fn unblocked<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let restore = Restore::after(self, Self::leave_blocked);
        work(restore.thread)
    }

    /// Starts a blocked region. These do not nest: entering twice is the same as once.
    #[inline]
    pub fn enter_blocked(&mut self) {
        if self.record.announce(false) {
            self.go_dormant();
        }
    }

    /// Ends the blocked region, first waiting out any stop. Outside a region it is a poll.
    #[inline]
    pub fn leave_blocked(&mut self) {
        if self.record.announce(true) {
            self.park();
        }
    }

    /// [`leave_blocked`](Self::leave_blocked) for a task, which must not block its thread.
    ///
    /// If a stop holds it, the task is inside a blocked region afterwards, even if it was not
    /// before, and is woken when that stop ends. It need not ask again. With
    /// [`Waker::noop`](core::task::Waker::noop) this is a plain attempt.
    #[inline]
    pub fn poll_leave_blocked(&mut self, context: &mut Context<'_>) -> Poll<()> {
        if self.record.announce(true) {
            self.try_activate(context)
        } else {
            Poll::Ready(())
        }
    }

    #[cold]
    #[inline(never)]
    fn go_dormant(&self) {
        self.world.0.lock().arrive(&self.record, Place::Dormant);
    }

    #[cold]
    #[inline(never)]
    fn park(&mut self) {
        self.world.0.lock().park(&self.record);
    }

    #[cold]
    #[inline(never)]
    fn try_activate(&mut self, context: &mut Context<'_>) -> Poll<()> {
        // A waker is the host's code, so it is cloned and dropped outside the lock. The clone may
        // panic, which must not leave the thread marked as running.
        self.record.set_running(false);
        let waker = context.waker().clone();
        let mut registry = self.world.0.lock();
        if !registry.holds(&self.record) {
            registry.activate(&self.record);
            return Poll::Ready(());
        }
        registry.arrive(&self.record, Place::Dormant);
        let _previous = registry.wake_later(self.id(), waker);
        drop(registry);
        Poll::Pending
    }
}

/// Puts a thread back inside or outside a blocked region, on unwinding too.
struct Restore<'a> {
    thread: &'a mut Participant,
    was_blocked: bool,
}

impl<'a> Restore<'a> {
    #[inline(always)]
    fn after(thread: &'a mut Participant, change: impl FnOnce(&mut Participant)) -> Self {
        let was_blocked = thread.is_blocked();
        change(thread);
        Self {
            thread,
            was_blocked,
        }
    }
}

impl Drop for Restore<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.was_blocked {
            self.thread.enter_blocked();
        } else {
            self.thread.leave_blocked();
        }
    }
}

/// Stopping others.
impl Participant {
    /// Stops every other thread. This one counts as blocked while it waits for its turn, so another
    /// requester's stop may come and go first.
    ///
    /// Like a mutex, a stop is not reentrant: drop it before asking for the next.
    pub fn stop_others(&mut self) -> Stop {
        self.stop_others_within(Duration::MAX).expect(NO_DEADLINE)
    }

    /// [`World::stop_within`] for every other thread.
    ///
    /// # Errors
    /// As that method. [`StopError::Busy`] arrives only when the other stop lets this thread run.
    pub fn stop_others_within(&mut self, timeout: Duration) -> Result<Stop, StopError> {
        self.request(None, timeout)
    }

    /// [`World::handshake`] from an attached thread. Two threads may ask for each other at once.
    ///
    /// # Errors
    /// As that method, and [`StopError::OwnThread`].
    pub fn handshake(&mut self, thread: ThreadId, timeout: Duration) -> Result<Stop, StopError> {
        if thread == self.id() {
            return Err(StopError::OwnThread);
        }
        self.request(Some(thread), timeout)
    }

    /// [`World::run_for`] from an attached thread.
    ///
    /// # Errors
    /// As [`handshake`](Self::handshake). `work` has then not run.
    pub fn run_for<R>(
        &mut self,
        thread: ThreadId,
        timeout: Duration,
        work: impl FnOnce(Stopped<'_>) -> R,
    ) -> Result<R, StopError> {
        self.handshake(thread, timeout)?.run(work)
    }

    fn request(&mut self, target: Option<ThreadId>, timeout: Duration) -> Result<Stop, StopError> {
        let requester = Some(self.id());
        let request = Request { requester, target };
        #[cfg(feature = "tracing")]
        let _span = request.span();
        let registry = self.world.0.lock();
        if registry.is_free() {
            return Stop::request(&self.world.0, registry, request, timeout);
        }
        drop(registry);
        let world = self.world.0.clone();
        self.blocked(|| Stop::request(&world, world.lock(), request, timeout))
    }
}

impl Drop for Participant {
    fn drop(&mut self) {
        let mut registry = self.world.0.lock();
        registry.arrive(&self.record, Place::Dormant);
        let _hosts = registry.remove(self.id());
        drop(registry);
    }
}
