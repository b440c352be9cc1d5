//! Which threads may be running, and whose turn it is to stop them.

use super::info::{ThreadInfo, ThreadState};
use super::record::{Place, Record, ThreadId};
use crate::sync::{Arc, Condvar};
use core::fmt;
use core::mem;
use core::task::Waker;
use std::boxed::Box;
use std::collections::{BTreeMap, VecDeque};
use std::vec::Vec;

/// Who asks for a stop, and of whom.
#[derive(Clone, Copy, Debug)]
pub(super) struct Request {
    /// `None` if it is not attached.
    pub(super) requester: Option<ThreadId>,
    /// `None` for every thread but the requester.
    pub(super) target: Option<ThreadId>,
}

impl Request {
    /// A subscriber is the host's code, so this is entered outside the lock.
    #[cfg(feature = "tracing")]
    pub(super) fn span(self) -> tracing::span::EnteredSpan {
        tracing::debug_span!("stop", request = ?self).entered()
    }

    fn covers(self, thread: ThreadId) -> bool {
        match self.target {
            None => self.requester != Some(thread),
            Some(target) => target == thread,
        }
    }
}

pub(super) type Ring = Box<dyn Fn() + Send + Sync>;

/// An attached thread. Dropping it runs the host's code, so that is done outside the lock.
pub(super) struct Member {
    pub(super) record: Arc<Record>,
    pub(super) tag: Option<u64>,
    pub(super) ring: Option<Ring>,
    /// Where it waits for its turn as a requester.
    turn: Arc<Condvar>,
}

impl fmt::Debug for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.record.fmt(f)
    }
}

/// A requester that waits for its turn.
#[derive(Debug)]
struct Queued {
    requester: Option<ThreadId>,
    turn: Arc<Condvar>,
}

#[derive(Debug, Default)]
pub(super) struct Registry {
    members: BTreeMap<ThreadId, Member>,
    /// The threads that may be running. A stop looks at no others (stop.dormant).
    active: Vec<Arc<Record>>,
    current: Option<Request>,
    /// Oldest first (stop.turns).
    queue: VecDeque<Queued>,
    /// How many threads a stop has held up that have not run since (stop.progress).
    parked: usize,
    /// The tasks that wait for the current stop to end.
    wakers: BTreeMap<ThreadId, Waker>,
}

/// Membership.
impl Registry {
    pub(super) fn add(&mut self, record: Arc<Record>) {
        let member = Member {
            record,
            tag: None,
            ring: None,
            turn: Arc::default(),
        };
        self.members.insert(member.record.id, member);
        // A thread that parks or resumes must not allocate: a signal may hold `malloc`'s owner.
        let inactive = self.members.len().saturating_sub(self.active.len());
        self.active.reserve(inactive);
        // Nor must one that queues, since a collector asks for a stop when memory is short.
        self.queue.reserve(self.members.len());
    }

    /// Forgets a thread that is not active.
    pub(super) fn remove(&mut self, thread: ThreadId) -> (Option<Member>, Option<Waker>) {
        if self.active.capacity() / 4 > self.members.len() {
            self.active.shrink_to(2 * self.members.len());
            self.queue.shrink_to(self.queue.len() + self.members.len());
        }
        (self.members.remove(&thread), self.wakers.remove(&thread))
    }

    pub(super) fn member(&mut self, thread: ThreadId) -> Option<&mut Member> {
        self.members.get_mut(&thread)
    }

    pub(super) fn threads(&self) -> Vec<ThreadInfo> {
        self.members.values().map(|it| self.describe(it)).collect()
    }

    pub(super) fn thread(&self, thread: ThreadId) -> Option<ThreadInfo> {
        self.members.get(&thread).map(|it| self.describe(it))
    }

    fn describe(&self, Member { record, tag, .. }: &Member) -> ThreadInfo {
        let queued = self.queue.iter().map(|queued| queued.requester);
        let mut requesters = queued.chain(self.current.map(|request| request.requester));
        let state = match record.place() {
            _ if requesters.any(|it| it == Some(record.id)) => ThreadState::Requesting,
            Place::Parked => ThreadState::Stopped,
            Place::Active(_) if record.is_running() && self.holds(record) => ThreadState::Late,
            Place::Active(_) if record.is_running() => ThreadState::Running,
            _ => ThreadState::Blocked,
        };
        ThreadInfo {
            id: record.id,
            name: record.name.clone(),
            tag: *tag,
            state,
        }
    }
}

/// A thread's own moves.
impl Registry {
    /// Whether the current stop covers the thread.
    pub(super) fn holds(&self, record: &Record) -> bool {
        self.current.is_some_and(|it| it.covers(record.id))
    }

    /// Lets a thread run that no stop holds.
    pub(super) fn activate(&mut self, record: &Arc<Record>) {
        let place = record.place();
        if !matches!(place, Place::Active(_)) {
            record.set_place(Place::Active(self.active.len()));
            self.active.push(record.clone());
        }
        record.disarm();
        record.set_running(true);
        if place == Place::Parked {
            self.parked -= 1;
            self.pass_turn();
        }
    }

    /// Takes a thread off the active list. It is armed, or is detaching.
    pub(super) fn deactivate(&mut self, record: &Record, place: Place) {
        if let Place::Active(index) = record.place() {
            self.active.swap_remove(index);
            if let Some(moved) = self.active.get(index) {
                moved.set_place(Place::Active(index));
            }
        }
        record.set_place(place);
        self.parked += usize::from(place == Place::Parked);
    }

    pub(super) fn parked(&self) -> usize {
        self.parked
    }

    /// Has the end of the current stop wake a task. Returns the waker that it had before.
    pub(super) fn wake_later(&mut self, thread: ThreadId, waker: Waker) -> Option<Waker> {
        self.wakers.insert(thread, waker)
    }
}

/// A requester's moves.
impl Registry {
    fn is_idle(&self) -> bool {
        self.current.is_none() && self.parked == 0
    }

    /// Whether a new request could begin at once.
    pub(super) fn is_free(&self) -> bool {
        self.is_idle() && self.queue.is_empty()
    }

    /// Returns what the requester waits on until [`is_turn_of`](Self::is_turn_of) it.
    pub(super) fn enqueue(&mut self, requester: Option<ThreadId>) -> Arc<Condvar> {
        let turn = match requester.and_then(|id| self.members.get(&id)) {
            Some(member) => member.turn.clone(),
            None => {
                self.queue.reserve(self.members.len() + 1);
                Arc::default()
            }
        };
        let theirs = turn.clone();
        self.queue.push_back(Queued { requester, turn });
        theirs
    }

    pub(super) fn is_turn_of(&self, turn: &Arc<Condvar>) -> bool {
        let oldest = self.queue.front();
        self.is_idle() && oldest.is_some_and(|it| Arc::ptr_eq(&it.turn, turn))
    }

    pub(super) fn dequeue(&mut self, turn: &Arc<Condvar>) {
        if let Some(at) = self.queue.iter().position(|it| Arc::ptr_eq(&it.turn, turn)) {
            self.queue.remove(at);
        }
    }

    /// Wakes the oldest requester if its turn has come. Waking them all would be quadratic.
    pub(super) fn pass_turn(&self) {
        if let Some(oldest) = self.queue.front()
            && self.is_idle()
        {
            oldest.turn.notify_one();
        }
    }

    pub(super) fn begin(&mut self, request: Request) {
        self.current = Some(request);
        self.awaited().for_each(|record| record.arm());
    }

    /// The threads that the current stop covers and that may still be running.
    pub(super) fn awaited(&self) -> impl Iterator<Item = &Arc<Record>> {
        let candidates = match self.current.and_then(|request| request.target) {
            None => &self.active[..],
            Some(target) => match self.members.get(&target).map(|it| it.record.place()) {
                Some(Place::Active(index)) => &self.active[index..=index],
                _ => &[],
            },
        };
        candidates.iter().filter(|record| self.holds(record))
    }

    pub(super) fn all_arrived(&self) -> bool {
        self.awaited().next().is_none()
    }

    pub(super) fn ring_awaited(&self) {
        let members = self.awaited().filter_map(|it| self.members.get(&it.id));
        members.flat_map(|it| &it.ring).for_each(|ring| ring());
    }

    /// Checks off the awaited threads that are blocked. A heavy fence has followed `begin`.
    pub(super) fn pass_over_blocked(&mut self) {
        // From the end, since taking a thread out moves the last one.
        for index in (0..self.active.len()).rev() {
            let record = &self.active[index];
            if self.holds(record) && record.has_blocked() {
                self.deactivate(&record.clone(), Place::Dormant);
            }
        }
    }

    /// The threads that the current stop covers, in the order in which they attached.
    pub(super) fn covered(&self) -> impl Iterator<Item = &Member> {
        let candidates = match self.current.and_then(|request| request.target) {
            None => self.members.range(..),
            Some(target) => self.members.range(target..=target),
        };
        let members = candidates.map(|(_, member)| member);
        members.filter(|member| self.holds(&member.record))
    }

    /// Ends the current stop, and returns the tasks to wake. Each thread disarms itself.
    pub(super) fn end(&mut self) -> BTreeMap<ThreadId, Waker> {
        self.current = None;
        // If any thread is parked, the last to wake does this instead (stop.progress).
        self.pass_turn();
        mem::take(&mut self.wakers)
    }

    /// Forgets the threads that a child of `fork` does not have. What they owned is leaked, because
    /// its destructors may need their locks.
    pub(super) fn forget_others(&mut self, mut keep: impl FnMut(ThreadId) -> bool) {
        let dormant = self.covered().map(|member| &member.record);
        let gone = dormant.filter(|it| it.place() == Place::Parked || !keep(it.id));
        for thread in gone.map(|record| record.id).collect::<Vec<_>>() {
            mem::forget(self.remove(thread));
        }
        self.queue.drain(..).for_each(mem::forget);
        self.parked = 0;
    }
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn a_stop_takes_blocked_threads_off_the_list_that_later_stops_walk() {
        let mut registry = Registry::default();
        let records = [(); 5].map(|()| Arc::new(Record::new("thread".into())));
        for record in &records {
            registry.add(record.clone());
            registry.activate(record);
        }
        records[1..].iter().for_each(|it| it.set_running(false));
        let (requester, target) = (Some(records[0].id), None);
        registry.begin(Request { requester, target });
        registry.pass_over_blocked();
        registry.end();
        assert_eq!(registry.active.len(), 1);
        assert!(records[1..].iter().all(|it| it.announce(true)));
    }
}
