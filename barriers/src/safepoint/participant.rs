//! A thread's side of the protocol.

use super::spin;
use super::stop::{Scope, Stop, StopError};
use super::world::World;
use crate::fence;
use crate::sync::{Arc, AtomicBool, AtomicU32, Mutex, Ordering, cores};
use std::boxed::Box;
use std::string::String;
use std::time::Duration;

/// Names an attached thread. It is never reused, in this world or another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(u64);

impl ThreadId {
    fn next() -> Self {
        static NEXT: portable_atomic::AtomicU64 = portable_atomic::AtomicU64::new(0);
        // ORDERING: Relaxed has no partner; only uniqueness matters.
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// In the poll word: a stop covers the thread. Changed only under the registry's lock.
const ARMED: u32 = 1;
/// In the poll word: the thread has asked itself to poll.
const REQUESTED: u32 = 2;

struct Ring(Box<dyn Fn() + Send + Sync>);

impl core::fmt::Debug for Ring {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str("Ring")
    }
}

/// What a thread shares with stoppers, on cache lines of its own.
#[derive(Debug)]
#[repr(C, align(128))]
pub(super) struct Record {
    /// The poll word.
    armed: AtomicU32,
    /// Written only by the thread.
    running: AtomicBool,
    /// Set while the thread waits for a stop to end. Written only under the registry's lock.
    parked: AtomicBool,
    pub(super) id: ThreadId,
    pub(super) name: String,
    ring: Mutex<Option<Ring>>,
}

impl Record {
    pub(super) fn set_armed(&self, armed: bool) {
        // ORDERING: Release pairs with the Acquire in `is_armed`: a thread that leaves a blocked
        // region without the lock sees what was done during the stop (stop.publish).
        if armed {
            self.armed.fetch_or(ARMED, Ordering::Release);
        } else {
            self.armed.fetch_and(!ARMED, Ordering::Release);
        }
    }

    pub(super) fn ring(&self) {
        if let Some(Ring(ring)) = &*self.ring.lock() {
            ring();
        }
    }

    #[inline(always)]
    fn is_armed(&self) -> bool {
        // ORDERING: Acquire pairs with the Release in `set_armed`.
        self.armed.load(Ordering::Acquire) & ARMED != 0
    }

    #[inline(always)]
    fn set_running(&self, running: bool) {
        // ORDERING: Release pairs with the Acquire in `is_running`: the stopper sees what the
        // thread did before it blocked (stop.publish).
        self.running.store(running, Ordering::Release);
    }

    pub(super) fn is_running(&self) -> bool {
        // ORDERING: Acquire pairs with the Release in `set_running`.
        self.running.load(Ordering::Acquire)
    }

    pub(super) fn is_parked(&self) -> bool {
        // ORDERING: Acquire pairs with the Release in `Participant::park` (stop.publish).
        self.parked.load(Ordering::Acquire)
    }
}

/// A thread's membership of a [`World`]. Dropping it detaches the thread, and never waits for a
/// stop to end.
///
/// It is `Send`, so a green thread can carry it from one system thread to another.
#[derive(Debug)]
pub struct Participant {
    record: Arc<Record>,
    world: World,
}

impl Participant {
    pub(super) fn attach(world: World, name: String) -> Self {
        let id = ThreadId::next();
        let mut registry = world.0.registry.lock();
        let armed = registry.scope.is_some_and(|scope| scope.covers(id));
        let record = Arc::new(Record {
            armed: AtomicU32::new(armed.into()),
            running: AtomicBool::new(false),
            parked: AtomicBool::new(false),
            id,
            name,
            ring: Mutex::new(None),
        });
        registry.threads.insert(id, record.clone());
        drop(registry);
        let mut participant = Self { record, world };
        participant.leave_blocked();
        participant
    }

    /// The name of this thread for [`World::handshake`].
    pub fn id(&self) -> ThreadId {
        self.record.id
    }

    /// The world that this thread belongs to.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// Waits here if a stop is requested. Otherwise it is one load and one branch.
    #[inline]
    pub fn poll(&mut self) {
        if self.is_poll_due() {
            self.poll_slow();
        }
    }

    /// Whether [`poll`](Self::poll) has anything to do. It is one load.
    #[inline]
    pub fn is_poll_due(&self) -> bool {
        // ORDERING: Relaxed has no partner. It is a hint, and the slow path takes the lock.
        self.record.armed.load(Ordering::Relaxed) != 0
    }

    /// Makes a poll due until this thread's next [`poll`](Self::poll), which alone clears the
    /// request. A host that checks [`is_poll_due`](Self::is_poll_due) can hang its own work on it.
    pub fn request_poll(&self) {
        // ORDERING: Relaxed has no partner; only this thread acts on the bit.
        self.record.armed.fetch_or(REQUESTED, Ordering::Relaxed);
    }

    /// Has each requester call `ring` if this thread is still running after the requester's heavy
    /// fence. An allocator uses it to send the thread to a slow path that polls.
    ///
    /// `ring` runs on the requester's thread, under the world's lock, and never after this thread
    /// has detached. It must be brief, and must not use the world.
    pub fn on_request(&mut self, ring: impl Fn() + Send + Sync + 'static) {
        *self.record.ring.lock() = Some(Ring(Box::new(ring)));
    }

    #[cold]
    #[inline(never)]
    fn poll_slow(&mut self) {
        // ORDERING: Relaxed has no partner; `park` takes the lock.
        let word = self.record.armed.fetch_and(!REQUESTED, Ordering::Relaxed);
        if word & ARMED != 0 && self.record.is_running() {
            self.park();
        }
    }

    /// The word that generated code polls: it loads it atomically, and calls [`poll`](Self::poll)
    /// unless it is zero. The address holds until the thread detaches.
    pub fn poll_word(&self) -> *const u32 {
        (&raw const self.record.armed).cast()
    }

    /// Runs `work` while counting as stopped. `work` must not touch what stops protect.
    #[inline]
    pub fn blocked<R>(&mut self, work: impl FnOnce() -> R) -> R {
        /// Leaves on unwinding too, so that the caller's destructors run outside the region.
        struct Region<'a>(&'a mut Participant);

        impl Drop for Region<'_> {
            #[inline(always)]
            fn drop(&mut self) {
                self.0.leave_blocked();
            }
        }

        self.enter_blocked();
        let _region = Region(self);
        work()
    }

    /// Starts a blocked region. Regions do not nest: entering twice is the same as once.
    #[inline]
    pub fn enter_blocked(&mut self) {
        if self.announce(false) {
            self.wake_stopper();
        }
    }

    /// Ends the blocked region, first waiting out any stop. Outside a region it is a poll.
    #[inline]
    pub fn leave_blocked(&mut self) {
        if self.announce(true) {
            self.park();
        }
    }

    /// Publishes the thread's state and says whether a stop may have missed it (stop.handshake).
    #[inline(always)]
    fn announce(&self, running: bool) -> bool {
        let record = &*self.record;
        record.set_running(running);
        // ORDERING: pairs with the heavy fence in `Stop::request`.
        fence::light();
        record.is_armed()
    }

    #[cold]
    #[inline(never)]
    fn wake_stopper(&self) {
        // The stopper holds the lock from its check until it sleeps.
        drop(self.world.0.registry.lock());
        self.world.0.arrived.notify_one();
    }

    #[cold]
    #[inline(never)]
    fn park(&mut self) {
        let shared = &*self.world.0;
        let mut registry = shared.registry.lock();
        // ORDERING: Release pairs with the Acquire in `is_parked`.
        self.record.parked.store(true, Ordering::Release);
        self.record.set_running(false);
        registry.parked += 1;
        shared.arrived.notify_one();
        // The stopper needs a core, and so may each thread that parked earlier.
        let busy = registry.parked;
        if busy < cores() && self.record.is_armed() {
            drop(registry);
            spin::until(spin::FOR_RESUME, busy, || !self.record.is_armed());
            registry = shared.registry.lock();
        }
        while self.record.is_armed() {
            registry = shared.resumed.wait(registry);
        }
        // ORDERING: Relaxed has no partner; the next stop begins under the lock.
        self.record.parked.store(false, Ordering::Relaxed);
        self.record.set_running(true);
        registry.parked -= 1;
        registry.pass_turn();
    }

    /// Stops every other thread. This one counts as blocked until then, so another requester's
    /// stop may come and go first.
    ///
    /// Like a mutex, a stop is not reentrant: drop it before asking for the next.
    pub fn stop_others(&mut self) -> Stop {
        self.while_blocked(|world, me| Stop::unbounded(world, Some(me)))
    }

    /// [`World::stop_within`] for every other thread.
    ///
    /// # Errors
    /// As that method. [`StopError::Busy`] arrives only when the other stop lets this thread run.
    pub fn stop_others_within(&mut self, timeout: Duration) -> Result<Stop, StopError> {
        self.while_blocked(|world, me| Stop::request(world, Scope::AllBut(Some(me)), timeout))
    }

    /// [`World::handshake`] from an attached thread. Two threads may ask for each other at once.
    ///
    /// # Errors
    /// As that method, and [`StopError::OwnThread`].
    pub fn handshake(&mut self, thread: ThreadId, timeout: Duration) -> Result<Stop, StopError> {
        if thread == self.id() {
            return Err(StopError::OwnThread);
        }
        self.while_blocked(|world, _| world.handshake(thread, timeout))
    }

    fn while_blocked<R>(&mut self, request: impl FnOnce(&World, ThreadId) -> R) -> R {
        let (world, me) = (self.world.clone(), self.id());
        if self.record.is_running() {
            self.blocked(|| request(&world, me))
        } else {
            request(&world, me)
        }
    }
}

impl Drop for Participant {
    fn drop(&mut self) {
        let mut registry = self.world.0.registry.lock();
        registry.threads.remove(&self.record.id);
        self.record.set_running(false);
        self.world.0.arrived.notify_one();
    }
}
