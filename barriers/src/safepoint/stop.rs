//! The requester's side of the protocol.

use super::participant::{Record, ThreadId};
use super::spin;
use super::world::{Registry, World};
use crate::fence;
use crate::sync::{Arc, Condvar, Instant, MutexGuard};
use core::fmt;
use std::string::String;
use std::time::Duration;
use std::vec::Vec;

/// Whom a stop covers.
#[derive(Clone, Copy, Debug)]
pub(super) enum Scope {
    AllBut(Option<ThreadId>),
    Only(ThreadId),
}

impl Scope {
    pub(super) fn covers(self, thread: ThreadId) -> bool {
        match self {
            Self::AllBut(requester) => requester != Some(thread),
            Self::Only(target) => target == thread,
        }
    }

    fn records(self, registry: &Registry) -> impl Iterator<Item = &Arc<Record>> {
        let candidates = match self {
            Self::AllBut(_) => registry.threads.range(..),
            Self::Only(target) => registry.threads.range(target..=target),
        };
        let records = candidates.map(|(_, record)| record);
        records.filter(move |record| self.covers(record.id))
    }
}

/// Holds threads stopped until it is dropped, on any thread, or by a panic.
///
/// What they did before stopping is visible to its holder, and what the holder does is visible to
/// them when they resume.
#[derive(Debug)]
#[must_use = "dropping the stop resumes the threads at once"]
pub struct Stop {
    world: World,
}

impl Stop {
    pub(super) fn unbounded(world: &World, requester: Option<ThreadId>) -> Self {
        Self::request(world, Scope::AllBut(requester), Duration::MAX)
            .expect("a stop with no deadline cannot time out")
    }

    pub(super) fn request(
        world: &World,
        scope: Scope,
        timeout: Duration,
    ) -> Result<Self, StopError> {
        #[cfg(feature = "tracing")]
        let _span = tracing::debug_span!("stop", ?scope).entered();
        let deadline = Instant::now().checked_add(timeout);
        let mut registry = await_turn(world, deadline)?;
        registry.scope = Some(scope);
        let mut awaited: Vec<_> = scope.records(&registry).cloned().collect();
        awaited.iter().for_each(|record| record.set_armed(true));
        drop(registry);

        // From here on, an early return resumes the threads.
        let stop = Self {
            world: world.clone(),
        };
        if matches!(scope, Scope::Only(_)) && awaited.is_empty() {
            return Err(StopError::Detached);
        }
        if all_park_soon(&awaited) {
            return Ok(stop);
        }
        // ORDERING: pairs with the light fence in `Participant::announce` (stop.handshake).
        fence::heavy();

        let mut registry = world.0.registry.lock();
        let running = awaited.iter().filter(|record| record.is_running());
        running.for_each(|record| record.ring());
        // A thread seen blocked stays stopped, so each is checked off once (stop.arrival).
        while let Some(record) = awaited.last() {
            if !record.is_running() {
                awaited.pop();
            } else if has_passed(deadline) {
                let (last, rest) = (record, &awaited[..awaited.len() - 1]);
                let late = rest.iter().filter(|record| record.is_running());
                let names = late.chain([last]).map(|record| record.name.clone());
                return Err(StopError::Late(names.collect()));
            } else {
                registry = world.0.arrived.wait_until(registry, deadline);
            }
        }
        Ok(stop)
    }
}

/// A thread that has parked has seen the request, and needs no fence (`stop.spin`).
fn all_park_soon(awaited: &[Arc<Record>]) -> bool {
    // A thread that is blocked will not poll.
    let may_park = |record: &Arc<Record>| record.is_running() || record.is_parked();
    awaited.iter().all(may_park)
        && spin::until(spin::FOR_POLLS, awaited.len(), || {
            awaited.iter().all(|record| record.is_parked())
        })
}

fn await_turn(
    world: &World,
    deadline: Option<Instant>,
) -> Result<MutexGuard<'_, Registry>, StopError> {
    let mut registry = world.0.registry.lock();
    if registry.is_idle() && registry.queue.is_empty() {
        return Ok(registry);
    }
    let turn = Arc::new(Condvar::new());
    registry.queue.push_back(turn.clone());
    while !(registry.is_idle() && Arc::ptr_eq(&registry.queue[0], &turn)) {
        if has_passed(deadline) {
            registry.queue.retain(|other| !Arc::ptr_eq(other, &turn));
            registry.pass_turn();
            return Err(StopError::Busy);
        }
        registry = turn.wait_until(registry, deadline);
    }
    registry.queue.pop_front();
    Ok(registry)
}

fn has_passed(deadline: Option<Instant>) -> bool {
    deadline.is_some_and(|deadline| Instant::now() >= deadline)
}

impl Drop for Stop {
    fn drop(&mut self) {
        let shared = &*self.world.0;
        let mut registry = shared.registry.lock();
        if let Some(scope) = registry.scope.take() {
            let stopped = scope.records(&registry);
            stopped.for_each(|record| record.set_armed(false));
        }
        // If any thread is parked, the last to wake does this instead (stop.progress).
        registry.pass_turn();
        let any_parked = registry.parked > 0;
        drop(registry);
        if any_parked {
            shared.resumed.notify_all();
        }
    }
}

/// Why a stop or handshake did not happen.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopError {
    /// The threads with these names neither polled nor blocked in time.
    Late(Vec<String>),
    /// Earlier stops took up all the time.
    Busy,
    /// The thread is not attached to this world.
    Detached,
    /// A thread asked for a handshake with itself.
    OwnThread,
}

impl fmt::Display for StopError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Late(names) => write!(f, "threads {names:?} did not reach a safepoint in time"),
            Self::Busy => f.write_str("an earlier stop did not end in time"),
            Self::Detached => f.write_str("the thread is not attached to this world"),
            Self::OwnThread => f.write_str("a thread cannot handshake with itself"),
        }
    }
}

impl core::error::Error for StopError {}
