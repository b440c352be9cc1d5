//! A monitor's entry queue and wait set, and who is to be woken next.

use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::time::Duration;

use crate::owner::{Place, ThreadState, Waiter};
use crate::time::{since, uptime};
use crate::word::{Hash, OwnerId};

/// How long the head of the entry queue may be overtaken before the lock is reserved for it.
const PATIENCE: Duration = Duration::from_micros(if cfg!(loom) { 0 } else { 500 });
/// How long a reservation lasts, in case the head has been stopped (`entry.stopped`).
const RESERVATION: Duration = Duration::from_millis(4);

/// A waiter of the instance that these queues belong to.
#[derive(Clone, Copy)]
struct Link(NonNull<Waiter>);

// SAFETY: it stands for a `&Waiter`, and a waiter is `Sync`.
unsafe impl Send for Link {}

impl Link {
    fn load(link: &AtomicPtr<Waiter>) -> Option<Self> {
        NonNull::new(link.load(Relaxed)).map(Self)
    }

    fn store(link: &AtomicPtr<Waiter>, to: Option<Self>) {
        link.store(to.map_or(ptr::null_mut(), |it| it.0.as_ptr()), Relaxed);
    }
}

impl Deref for Link {
    type Target = Waiter;

    fn deref(&self) -> &Waiter {
        // SAFETY: an instance frees its waiters only together with its monitors, and no link
        // outlasts a borrow of its monitor.
        unsafe { self.0.as_ref() }
    }
}

/// A list through the waiters themselves, so that any of them leaves in constant time.
#[derive(Default)]
struct List {
    first: Option<Link>,
    last: Option<Link>,
}

impl List {
    fn push(&mut self, waiter: &Waiter) {
        let link = Some(Link(waiter.into()));
        Link::store(&waiter.previous, self.last);
        Link::store(&waiter.next, None);
        match std::mem::replace(&mut self.last, link) {
            Some(last) => Link::store(&last.next, link),
            None => self.first = link,
        }
    }

    fn remove(&mut self, waiter: &Waiter) {
        let (previous, next) = (Link::load(&waiter.previous), Link::load(&waiter.next));
        match previous {
            Some(previous) => Link::store(&previous.next, next),
            None => self.first = next,
        }
        match next {
            Some(next) => Link::store(&next.previous, previous),
            None => self.last = previous,
        }
    }

    fn ids(&self) -> impl Iterator<Item = OwnerId> {
        std::iter::successors(self.first, |it| Link::load(&it.next)).map(|it| it.id)
    }
}

/// What the first entrant needs from the next release.
#[derive(Clone, Copy, Default, Eq, PartialEq)]
enum Head {
    #[default]
    Asleep,
    /// Nothing: it has been woken and will try for itself.
    Awake,
    /// A reservation.
    Starving,
}

/// Whom a notification is for.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) enum Notify {
    One,
    All,
}

#[derive(Default)]
pub(crate) struct Queues {
    /// An entrant stays here until it has the lock or gives up.
    entrants: List,
    waiters: List,
    head: Head,
    /// The [`uptime`] at which the head was first overtaken, or the lock was reserved for it.
    head_since: Option<Duration>,
    /// How many entrants are threads.
    threads: usize,
    /// Notified waiters that must learn that they are behind a thread (`entry.stopped`).
    unaware: Vec<Link>,
    pub(crate) hash: Option<Hash>,
}

/// Owners to wake once the mutex has been released.
#[must_use]
pub(super) struct Wakeups(Option<Link>, Vec<Link>);

impl Wakeups {
    pub(super) fn send(self) {
        let owners = self.0.into_iter().chain(self.1);
        owners.for_each(|owner| owner.parker.unpark());
    }
}

impl Queues {
    pub(crate) fn is_empty(&self) -> bool {
        self.entrants.first.is_none() && self.waiters.first.is_none()
    }

    pub(crate) fn entrants(&self) -> impl Iterator<Item = OwnerId> {
        self.entrants.ids()
    }

    pub(crate) fn waiters(&self) -> impl Iterator<Item = OwnerId> {
        self.waiters.ids()
    }

    pub(super) fn is_head(&self, waiter: &Waiter) -> bool {
        self.entrants.first.is_some_and(|it| it.id == waiter.id)
    }

    /// Whether this entrant may be behind a thread, which can be stopped before it passes the
    /// wake-up on.
    pub(super) fn must_recheck(&self, waiter: &Waiter) -> bool {
        self.threads > 0 && !self.is_head(waiter)
    }

    /// Moves `waiter` out of its queue, if any, and to the end of the queue of `place`, if any.
    pub(super) fn put(&mut self, waiter: &Waiter, place: Place) {
        let threads = usize::from(!waiter.is_task());
        match waiter.place() {
            Place::Nowhere => {}
            Place::WaitSet => self.waiters.remove(waiter),
            _ => {
                if self.is_head(waiter) {
                    (self.head, self.head_since) = (Head::Asleep, None);
                }
                self.entrants.remove(waiter);
                self.threads -= threads;
            }
        }
        match place {
            Place::Nowhere => return waiter.depart(),
            Place::WaitSet => self.waiters.push(waiter),
            _ => {
                self.entrants.push(waiter);
                self.threads += threads;
                waiter.set_state(ThreadState::Blocked);
            }
        }
        waiter.set_place(place);
    }

    /// Moves waiters to the entry queue. The next release wakes them.
    pub(super) fn notify(&mut self, whom: Notify) {
        while let Some(waiter) = self.waiters.first {
            let place = match whom {
                Notify::One => Place::NotifiedAlone,
                Notify::All => Place::NotifiedWithAll,
            };
            self.put(&waiter, place);
            if self.must_recheck(&waiter) {
                self.unaware.push(waiter);
            }
            if whom == Notify::One {
                break;
            }
        }
    }

    /// For a head that has found the lock taken, and is about to sleep.
    pub(super) fn head_failed(&mut self) {
        if self.head == Head::Awake {
            let starving = since(*self.head_since.get_or_insert_with(uptime)) >= PATIENCE;
            self.head = if starving {
                Head::Starving
            } else {
                Head::Asleep
            };
        }
    }

    /// Says whether the lock is to be reserved for the head, and notes the time.
    pub(super) fn reserve(&mut self) -> bool {
        let starving = self.head == Head::Starving;
        if starving {
            self.head_since = Some(uptime());
        }
        starving
    }

    pub(super) fn reservation_has_lapsed(&self) -> bool {
        self.head_since
            .is_none_or(|start| since(start) >= RESERVATION)
    }

    pub(super) fn owes_wakeups(&self) -> bool {
        self.entrants.first.is_some() && self.head != Head::Awake || !self.unaware.is_empty()
    }

    pub(super) fn take_wakeups(&mut self) -> Wakeups {
        let head = self.entrants.first.filter(|_| self.head != Head::Awake);
        if head.is_some() {
            self.head = Head::Awake;
        }
        Wakeups(head, std::mem::take(&mut self.unaware))
    }

    /// Forgets what the monitor's last word left behind.
    pub(super) fn reset(&mut self, hash: Option<Hash>) {
        self.unaware.clear();
        self.hash = hash;
    }
}
