//! A monitor's lock.
//!
//! A monitor exists while somebody holds it, queues for it or waits on it. The exit that finds
//! nobody else there deflates it (`monitor.deflate`).

use std::ptr::{self, NonNull};

use barriers::sync::Ordering::{Acquire, Relaxed, Release};
use barriers::sync::{AtomicBool, AtomicPtr, AtomicU64, Mutex, MutexGuard};

use super::queues::{Notify, Queues};
use crate::owner::{Kind, Place, Waiter};
use crate::policy::Try;
use crate::word::{Address, LockWord, MonitorId, OwnerId, Word};

/// The holder's id, or zero, in [`Inflated::state`].
const HOLDER: u64 = OwnerId::MAX as u64;
/// The next release has work to do under the mutex (`monitor.slow`).
const SLOW_EXIT: u64 = HOLDER + 1;
/// Nobody holds the lock, and for now only the head of the entry queue may take it.
const RESERVED: u64 = SLOW_EXIT << 1;
/// The monitor belongs to no word.
const RETIRED: u64 = RESERVED << 1;
/// The remaining bits count the words that it has belonged to.
const GENERATION: u64 = RETIRED << 1;

/// The fields that a holder needs when nobody sleeps come first, and share a cache line.
#[repr(C, align(64))]
pub(crate) struct Inflated {
    state: AtomicU64,
    /// The holder's own. It cannot overflow in centuries.
    depth: AtomicU64,
    pub(crate) id: MonitorId,
    /// False only if the wait set is empty. Only a holder joins that, so this too is the holder's own.
    may_have_waiters: AtomicBool,
    /// What was its holder's `newest_held` before it. Loom need not see a hint.
    held_before: std::sync::atomic::AtomicU32,
    address: AtomicPtr<LockWord>,
    queues: Mutex<Queues>,
}

/// The outcome of an enter by an owner that is not queued.
pub(crate) enum Attempt {
    Entered,
    Reentered,
    Held,
    /// The word or the monitor changed meanwhile.
    Changed,
}

/// What an entrant is to do next.
pub(crate) enum Turn {
    /// Nothing: it has the lock and has left the queue.
    Entered,
    Sleep,
    /// Sleep, but check now and then whether the lock is free (`entry.stopped`).
    SleepAndRecheck,
}

impl Inflated {
    pub(crate) fn new(id: MonitorId) -> Self {
        Self {
            state: AtomicU64::new(RETIRED),
            depth: AtomicU64::new(0),
            id,
            may_have_waiters: AtomicBool::new(false),
            held_before: 0.into(),
            address: AtomicPtr::new(ptr::null_mut()),
            queues: Mutex::new(Queues::default()),
        }
    }

    /// Makes this retired monitor the one of `word`, which `holder` holds.
    pub(crate) fn install(&self, holder: OwnerId, word: &LockWord, seen: Word) -> bool {
        let mut queues = self.queues();
        if !word.replace(seen, Word::inflated(self.id)) {
            return false;
        }
        queues.reset(seen.hash());
        self.set_address(Some(word.into()));
        let generation = self.generation().wrapping_add(GENERATION);
        // ORDERING: pairs with `holder` and `try_enter`, which go on to read the address and the word.
        self.state
            .swap(generation | SLOW_EXIT | u64::from(holder.get()), Release);
        true
    }

    fn generation(&self) -> u64 {
        self.state.load(Relaxed) & !(GENERATION - 1)
    }

    /// Nobody else can take the lock.
    pub(crate) fn retire(&self, _: &Queues) {
        // ORDERING: a `try_enter` that sees this takes the mutex before it reads the word again.
        self.state.swap(self.generation() | RETIRED, Relaxed);
    }

    pub(crate) fn holder(&self) -> Option<OwnerId> {
        // ORDERING: pairs with `install`, so the word read next is no older.
        OwnerId::new((self.state.load(Acquire) & HOLDER) as u32)
    }

    pub(crate) fn address(&self) -> Option<Address> {
        NonNull::new(self.address.load(Relaxed))
    }

    pub(crate) fn set_address(&self, address: Option<Address>) {
        self.address
            .store(address.map_or(ptr::null_mut(), NonNull::as_ptr), Relaxed);
    }

    /// Puts it at the head of its new holder's chain of monitors (`owner.chain`).
    #[inline]
    pub(crate) fn chain(&self, holder: &Waiter) {
        // ORDERING: Relaxed has no partner, here or in `unchain`; the chain is only a hint.
        self.held_before
            .store(holder.newest_held.load(Relaxed), Relaxed);
        holder.newest_held.store(self.id.0, Relaxed);
    }

    /// Comes before a release. One that is out of order leaves a break in the chain.
    #[inline]
    pub(crate) fn unchain(&self, holder: &Waiter) {
        if holder.newest_held.load(Relaxed) == self.id.0 {
            holder
                .newest_held
                .store(self.held_before.load(Relaxed), Relaxed);
        }
    }

    pub(crate) fn depth(&self) -> u64 {
        self.depth.load(Relaxed)
    }

    pub(crate) fn set_depth(&self, depth: u64) {
        self.depth.store(depth, Relaxed);
    }

    pub(crate) fn queues(&self) -> MutexGuard<'_, Queues> {
        self.queues.lock()
    }

    /// The queues, if this is still the monitor of `word`. It stays so while they are locked.
    pub(crate) fn queues_of(&self, word: &LockWord) -> Option<MutexGuard<'_, Queues>> {
        let queues = self.queues();
        (word.load() == Word::inflated(self.id)).then_some(queues)
    }

    /// Enters without the mutex, although the index that led here may be stale.
    #[inline]
    pub(crate) fn try_enter(&self, me: OwnerId, word: &LockWord) -> Attempt {
        // ORDERING: pairs with `install`, so the word read next is no older.
        let state = self.state.load(Acquire);
        if state & RETIRED != 0 {
            // If it is being installed, that happens under the mutex.
            drop(self.queues());
            return Attempt::Changed;
        }
        // The generation in `state` ties this check to the CAS below (`monitor.generation`).
        if word.load() != Word::inflated(self.id) {
            Attempt::Changed
        } else if state & HOLDER == u64::from(me.get()) {
            self.set_depth(self.depth() + 1);
            Attempt::Reentered
        } else if state & HOLDER != 0
            || state & RESERVED != 0 && !self.queues().reservation_has_lapsed()
        {
            Attempt::Held
        } else if self.acquire(state, me) {
            self.set_depth(1);
            Attempt::Entered
        } else {
            Attempt::Changed
        }
    }

    fn acquire(&self, free: u64, id: OwnerId) -> bool {
        let held = free & !RESERVED | u64::from(id.get());
        // ORDERING: pairs with `release_or_deflate` and `release`.
        let acquired = self.state.compare_exchange(free, held, Acquire, Relaxed);
        acquired.is_ok()
    }

    /// Brings [`SLOW_EXIT`] up to date with the queues, and returns the state.
    fn update_slow_exit(&self, queues: &Queues) -> u64 {
        let state = self.state.load(Relaxed);
        // Only a thread with the mutex changes the bit.
        if (state & SLOW_EXIT != 0) == (queues.is_empty() || queues.owes_wakeups()) {
            return state;
        }
        self.state.fetch_xor(SLOW_EXIT, Relaxed)
    }

    /// Joins the entry queue, unless the monitor has been deflated. `take_turn` must follow.
    pub(crate) fn join(&self, me: &Waiter, kind: Kind, word: &LockWord) -> Option<&Self> {
        let mut queues = self.queues_of(word)?;
        me.arrive(self.id, kind);
        queues.put(me, Place::Entering);
        self.update_slow_exit(&queues);
        Some(self)
    }

    /// For an entrant, whose place in the queue keeps the monitor from being deflated.
    pub(crate) fn take_turn(&self, me: &Waiter) -> Turn {
        let mut queues = self.queues();
        let is_head = queues.is_head(me);
        loop {
            let state = self.state.load(Relaxed);
            if state & HOLDER == 0
                && (state & RESERVED == 0 || is_head || queues.reservation_has_lapsed())
            {
                if self.acquire(state, me.id) {
                    self.leave(me, &mut queues);
                    return Turn::Entered;
                }
                continue;
            }
            if is_head {
                queues.head_failed();
            }
            // The holder may have left before its exit was made slow.
            if self.update_slow_exit(&queues) & (HOLDER | RESERVED) != 0 {
                return match queues.must_recheck(me) {
                    true => Turn::SleepAndRecheck,
                    false => Turn::Sleep,
                };
            }
        }
    }

    /// For an entrant that spins, since the mutex would make it lose every race.
    pub(crate) fn try_overtake(&self, me: &Waiter) -> Try {
        let state = self.state.load(Relaxed);
        if state & (HOLDER | RESERVED) != 0 {
            Try::Busy
        } else if self.acquire(state, me.id) {
            self.leave(me, &mut self.queues());
            Try::Won
        } else {
            Try::Lost
        }
    }

    /// Whether an owner that spins should keep off. It is only a hint.
    pub(crate) fn is_taken(&self) -> bool {
        self.state.load(Relaxed) & (HOLDER | RESERVED) != 0
    }

    pub(crate) fn is_reserved(&self) -> bool {
        self.state.load(Relaxed) & RESERVED != 0
    }

    fn leave(&self, me: &Waiter, queues: &mut Queues) {
        queues.put(me, Place::Nowhere);
        self.update_slow_exit(queues);
    }

    /// Leaves the queues without the lock, and passes on whatever was meant for us (`entry.cancel`).
    ///
    /// It touches no word. If it leaves the monitor unused, the next exit deflates it.
    pub(crate) fn withdraw(&self, me: &Waiter) {
        let mut queues = self.queues();
        if queues.is_head(me) {
            self.state.fetch_and(!RESERVED, Relaxed);
        }
        let was_notified = me.place() == Place::NotifiedAlone;
        queues.put(me, Place::Nowhere);
        if was_notified {
            queues.notify(Notify::One);
        }
        // Whoever holds the lock after this makes a slow exit. If nobody does, its work is ours.
        if self.update_slow_exit(&queues) & HOLDER == 0 {
            let wakeups = queues.take_wakeups();
            self.update_slow_exit(&queues);
            drop(queues);
            wakeups.send();
        }
    }

    /// For the holder: releases the lock and joins the wait set.
    pub(crate) fn start_waiting(&self, me: &Waiter, kind: Kind) {
        self.unchain(me);
        let mut queues = self.queues();
        me.arrive(self.id, kind);
        queues.put(me, Place::WaitSet);
        self.may_have_waiters.store(true, Relaxed);
        self.release(queues);
    }

    /// Moves a waiter to the entry queue. False if a notification did that first (`wait.decide`).
    pub(crate) fn stop_waiting(&self, me: &Waiter) -> bool {
        let mut queues = self.queues();
        let waiting = me.place() == Place::WaitSet;
        if waiting {
            queues.put(me, Place::Entering);
            self.update_slow_exit(&queues);
        }
        waiting
    }

    /// For the holder.
    pub(crate) fn notify(&self, whom: Notify) {
        // ORDERING: the lock orders one holder's accesses before the next one's.
        if !self.may_have_waiters.load(Relaxed) {
            return;
        }
        let mut queues = self.queues();
        queues.notify(whom);
        let has_waiters = queues.waiters().next().is_some();
        self.may_have_waiters.store(has_waiters, Relaxed);
        self.update_slow_exit(&queues);
    }

    /// Releases the lock. Returns whether that deflated the monitor, which is then to be freed.
    #[inline]
    pub(crate) fn release_or_deflate(&self, word: &LockWord) -> bool {
        let state = self.state.load(Relaxed);
        // ORDERING: pairs with `acquire`.
        if state & SLOW_EXIT == 0
            && self
                .state
                .compare_exchange(state, state & !HOLDER, Release, Relaxed)
                .is_ok()
        {
            return false;
        }
        let queues = self.queues();
        if queues.is_empty() {
            word.store(Word::unlocked(queues.hash));
            self.retire(&queues);
            return true;
        }
        self.release(queues);
        false
    }

    /// Releases the lock of a monitor that somebody still needs.
    fn release(&self, mut queues: MutexGuard<'_, Queues>) {
        let reserved = if queues.reserve() { RESERVED } else { 0 };
        let wakeups = queues.take_wakeups();
        // ORDERING: pairs with `acquire`.
        self.state.swap(self.generation() | reserved, Release);
        drop(queues);
        wakeups.send();
    }
}
