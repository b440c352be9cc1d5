//! The requester's side of the protocol.

use super::error::StopError;
use super::record::{Place, Record, ThreadId};
use super::registry::Request;
use super::rendezvous::{Locked, Rendezvous, SPIN_BEFORE_SLEEP, SPIN_FOR_POLLS};
use crate::fence;
use crate::sync::{Arc, Instant};
use core::any::Any;
use core::time::Duration;
use std::string::ToString;
use std::vec::Vec;

/// Holds threads stopped until it is dropped, on any thread, or by a panic.
///
/// What they did before stopping is visible to its holder, and what the holder does is visible to
/// them when they resume.
#[derive(Debug)]
#[must_use = "dropping the stop resumes the threads at once"]
pub struct Stop {
    world: Arc<Rendezvous>,
    request: Request,
    /// What `threads` last listed. It keeps the data of a blocked thread that detaches meanwhile.
    listed: Vec<Listed>,
}

#[derive(Debug)]
struct Listed {
    record: Arc<Record>,
    tag: Option<u64>,
}

impl Stop {
    /// Waits for the request's turn, and then for its threads. `registry` is that of `world`.
    pub(super) fn request(
        world: &Arc<Rendezvous>,
        registry: Locked<'_>,
        request: Request,
        timeout: Duration,
    ) -> Result<Self, StopError> {
        let deadline = match timeout {
            Duration::MAX => None,
            _ => Instant::now().checked_add(timeout),
        };
        let registry = registry.await_turn(request, deadline);
        let registry = registry.ok_or(StopError::Busy)?;
        // From here on, an error or a panic resumes the threads.
        let stop = Self {
            world: world.clone(),
            request,
            listed: Vec::new(),
        };
        stop.gather(registry, deadline)?;
        Ok(stop)
    }

    fn gather<'a>(
        &'a self,
        mut registry: Locked<'a>,
        deadline: Option<Instant>,
    ) -> Result<(), StopError> {
        registry.begin(self.request);
        // A thread that comes by itself needs no fence, but a blocked one will not come (stop.spin).
        if !registry.all_arrived() && registry.awaited().all(|record| record.is_running()) {
            registry = registry.prompt(SPIN_FOR_POLLS);
        }
        if !registry.all_arrived() {
            drop(registry);
            // ORDERING: pairs with the light fence in `Record::announce` (stop.handshake).
            fence::heavy();
            registry = self.world.lock();
            registry.pass_over_blocked();
        }
        if !registry.all_arrived() {
            registry = registry.prompt(SPIN_BEFORE_SLEEP).await_arrivals(deadline);
        }
        if !registry.all_arrived() {
            let mut late: Vec<_> = registry.awaited().map(|record| record.id).collect();
            late.sort_unstable();
            let late = late.into_iter().filter_map(|id| registry.thread(id));
            return Err(StopError::Late(late.map(|it| it.to_string()).collect()));
        }
        match self.request.target {
            Some(target) if registry.member(target).is_none() => Err(StopError::Detached),
            _ => Ok(()),
        }
    }

    /// The threads that are stopped, oldest first, each with access to its data.
    ///
    /// A requester that is attached is not among them, and has its own
    /// [`data`](super::Participant::data).
    pub fn threads(&mut self) -> impl ExactSizeIterator<Item = Stopped<'_>> {
        let registry = self.world.lock();
        let list = registry.covered().map(|member| Listed {
            record: member.record.clone(),
            tag: member.tag,
        });
        let list = list.collect();
        // Dropping the previous list may drop the host's data.
        drop(registry);
        self.listed = list;
        self.listed.iter_mut().map(Stopped)
    }

    /// Runs `work` for the thread that this handshake holds, and resumes it.
    pub(super) fn run<R>(mut self, work: impl FnOnce(Stopped<'_>) -> R) -> Result<R, StopError> {
        let thread = self.threads().next().ok_or(StopError::Detached)?;
        Ok(work(thread))
    }

    /// Keeps all other threads out of the world's own state, so that the process can `fork`.
    ///
    /// Fork on the thread that asked for the stop. In the parent, drop the guard. In the child, call
    /// [`ForkGuard::finish_in_child`]. Then drop the stop in both. While the guard lives, any other
    /// use of the world or its participants may wait for it.
    ///
    /// # Panics
    /// If this is a handshake, which leaves other threads running.
    pub fn prepare_fork(&mut self) -> ForkGuard<'_> {
        let is_whole = self.request.target.is_none();
        assert!(is_whole, "a fork needs a stop of every thread");
        ForkGuard(self.world.lock())
    }
}

impl Drop for Stop {
    fn drop(&mut self) {
        self.world.lock().resume();
    }
}

/// A thread that a [`Stop`] holds.
#[derive(Debug)]
pub struct Stopped<'a>(&'a mut Listed);

impl Stopped<'_> {
    /// Its participant's [`id`](super::Participant::id).
    pub fn id(&self) -> ThreadId {
        self.0.record.id
    }

    /// The name that it attached with.
    pub fn name(&self) -> &str {
        &self.0.record.name
    }

    /// What the host gave to [`set_tag`](super::Participant::set_tag).
    pub fn tag(&self) -> Option<u64> {
        self.0.tag
    }

    /// Whether it is still inside a blocked region, and not waiting at a poll or at a region's end.
    pub fn is_blocked(&self) -> bool {
        self.0.record.place() == Place::Dormant
    }

    /// What the thread gave to [`set_data`](super::Participant::set_data), if that was a `T`.
    pub fn data<T: Any>(&mut self) -> Option<&mut T> {
        // SAFETY: the thread cannot run while the stop lives. There is one stop at a time, and it
        // is borrowed for this, its only handle on the thread (stop.data).
        unsafe { &mut *self.0.record.data() }.get()
    }
}

/// Holds a stopped world still across a `fork`. [`Stop::prepare_fork`] makes one.
#[derive(Debug)]
#[must_use = "the guard must live until the process has forked"]
pub struct ForkGuard<'a>(Locked<'a>);

impl ForkGuard<'_> {
    /// Removes the threads that the child does not have, and their pending requests. Their data is
    /// leaked, not dropped.
    ///
    /// The requester stays. So does each blocked participant that `keep` accepts: one that the
    /// forking thread can still reach, such as a green thread's. `keep` must not use the world.
    pub fn finish_in_child(mut self, keep: impl FnMut(ThreadId) -> bool) {
        self.0.forget_others(keep);
        self.0.forget_sleepers();
    }
}
