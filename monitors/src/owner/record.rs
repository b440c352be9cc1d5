//! An owner's state: its ticket, its epoch, its lock stack and what rivals have left for it.

use std::ptr::NonNull;
use std::sync::Arc;

use barriers::safepoint::ThreadId;
use barriers::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use barriers::sync::{AtomicU32, AtomicU64, AtomicUsize, Mutex, MutexGuard};

use super::stack::{Entry, Hold, LockStack, summary_bit};
use super::waiter::Waiter;
use crate::policy::Backoff;
use crate::word::{Address, Epoch, MonitorId, OwnerId, State, Word};

/// The bit of a ticket that closes the fast paths. No closed ticket equals any word.
pub(crate) const CLOSED: u32 = 0b10;
/// A rival has been here, and the owner must read its shared state.
const REVOKED: Word = Word(0b0_1000 | CLOSED);
/// No rival has, but the owner takes the slow paths all the same.
const DETOUR: Word = Word(0b1_0000 | CLOSED);

/// Starts a cache line, or a pair of them where lines are fetched in pairs.
#[repr(C, align(128))]
struct Padded<T>(T);

#[repr(C)]
pub(crate) struct Record {
    /// The word of a lock that is biased to this owner in its present epoch, or a closed ticket.
    pub(crate) ticket: AtomicU32,
    /// The word of an unhashed thin lock that this owner holds.
    pub(crate) thin: Word,
    pub(crate) stack: LockStack,
    pub(crate) id: OwnerId,
    /// Counts new locks of classes that stopped biasing, to review such a class now and then.
    pub(crate) refusals: AtomicU32,
    /// The inflated monitors that this owner holds or is queued at, plus `monitors_lost`.
    monitors: AtomicUsize,
    monitors_lost: AtomicUsize,
    pub(crate) hash_seed: AtomicU64,
    /// For `Locker`, which knows its type. As a field of that, it would take a line of its own.
    pub(crate) instance: NonNull<()>,
    pub(crate) lock_backoff: Backoff,
    pub(crate) wait_backoff: Backoff,
    #[cfg(feature = "tracing")]
    pub(crate) in_subscriber: std::sync::atomic::AtomicBool,
    waiter: Padded<Waiter>,
    for_rivals: Padded<ForRivals>,
}

/// What rivals use, on a line that the owner's locking leaves alone.
#[derive(Default)]
struct ForRivals {
    epoch: AtomicU32,
    /// A summary of the locks that were held when the epoch began.
    carried: AtomicUsize,
    shared: Mutex<SharedState>,
}

/// The part of a record that is kept under its mutex.
#[derive(Default)]
pub(crate) struct SharedState {
    /// Oldest first.
    pub(crate) unsettled: Vec<Unsettled>,
    /// Whether the fast paths stay closed.
    pub(crate) detour: bool,
    pub(crate) tenancy: Tenancy,
    pub(crate) name: Arc<str>,
    pub(crate) tag: Option<u64>,
    pub(crate) participant: Option<ThreadId>,
}

/// A lock that was inflated or forgotten on the owner's behalf, whose holds are still on its stack.
pub(crate) struct Unsettled {
    /// The address in those entries.
    pub(crate) address: Address,
    /// Where the holds belong, unless the word was forgotten.
    pub(crate) monitor: Option<MonitorId>,
    /// Whether the word has left `address`, so that another may be there (`forget.departed`).
    pub(crate) departed: bool,
}

// SAFETY: the address is only compared.
unsafe impl Send for Unsettled {}

#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub(crate) enum Tenancy {
    #[default]
    Vacant,
    Live,
    /// Alive, but of no interest to a snapshot unless it holds a lock or waits.
    Unlisted,
    /// The owner was dropped while it held locks (`owner.end`).
    Ended,
}

impl SharedState {
    pub(crate) fn has_departed(&self, address: Address) -> bool {
        let mut unsettled = self.unsettled.iter();
        unsettled.any(|it| it.departed && it.address == address)
    }

    pub(crate) fn unsettled(&mut self, monitor: MonitorId) -> Option<&mut Unsettled> {
        let mut unsettled = self.unsettled.iter_mut();
        unsettled.find(|it| it.monitor == Some(monitor))
    }
}

impl Record {
    pub(crate) fn new(id: OwnerId, instance: NonNull<()>) -> Self {
        Self {
            instance,
            ticket: AtomicU32::new(REVOKED.0),
            thin: Word::thin(id),
            stack: LockStack::default(),
            id,
            refusals: AtomicU32::new(0),
            monitors: AtomicUsize::new(0),
            monitors_lost: AtomicUsize::new(0),
            hash_seed: AtomicU64::new(fastrand::Rng::with_seed(id.get().into()).u64(..)),
            lock_backoff: Backoff::default(),
            wait_backoff: Backoff::default(),
            #[cfg(feature = "tracing")]
            in_subscriber: false.into(),
            waiter: Padded(Waiter::new(id)),
            for_rivals: Padded(ForRivals::default()),
        }
    }

    #[inline]
    pub(crate) fn waiter(&self) -> &Waiter {
        &self.waiter.0
    }

    /// A thread that has it may lock a monitor's queues and a slab, and never a second record.
    pub(crate) fn shared(&self) -> MutexGuard<'_, SharedState> {
        self.for_rivals.0.shared.lock()
    }

    #[inline]
    pub(crate) fn ticket(&self) -> Word {
        // ORDERING: only the owner opens its ticket, under the mutex that rivals close it under.
        Word(self.ticket.load(Relaxed))
    }

    #[inline]
    pub(crate) fn is_open(&self) -> bool {
        self.ticket().0 & CLOSED == 0
    }

    #[inline]
    pub(crate) fn is_ticket_revoked(&self) -> bool {
        self.ticket() == REVOKED
    }

    pub(crate) fn close(&self, _: &SharedState) {
        self.ticket.store(REVOKED.0, Relaxed);
    }

    pub(crate) fn open(&self, shared: &SharedState) {
        let ticket = if shared.detour { DETOUR } else { self.bias() };
        self.ticket.store(ticket.0, Relaxed);
    }

    /// The word of a lock that is biased to this owner, even while its ticket is closed.
    #[inline]
    pub(crate) fn bias(&self) -> Word {
        Word::biased(self.id, Epoch(self.for_rivals.0.epoch.load(Relaxed)))
    }

    /// Whether the stack holds the lock at `address`, whose word is `seen` and is not inflated.
    pub(crate) fn stack_holds(&self, shared: &SharedState, address: Address, seen: Word) -> bool {
        match seen.state() {
            State::Biased(owner, _) => {
                owner == self.id && self.stack.contains(address) && !shared.has_departed(address)
            }
            State::Thin(Some(owner)) => {
                owner == self.id && self.stack.contains_exactly(Entry::thin(address))
            }
            State::Thin(None) => self.holds_hashed(address, seen),
            _ => false,
        }
    }

    pub(crate) fn holds_hashed(&self, address: Address, seen: Word) -> bool {
        self.stack.contains_exactly(Hold::hashed(address, seen))
    }

    /// Only the owner calls this, or the collector while the owner is stopped.
    pub(crate) fn count_monitors(&self, change: isize) {
        let count = self.monitors.load(Relaxed).wrapping_add_signed(change);
        self.monitors.store(count, Relaxed);
    }

    /// Like `count_monitors(-1)`, from any thread at any time.
    pub(crate) fn lose_monitor(&self) {
        // ORDERING: a stale count only keeps a record longer, and the last check has the mutex.
        self.monitors_lost.fetch_add(1, Relaxed);
    }

    #[inline]
    pub(crate) fn holds_nothing(&self) -> bool {
        self.stack.is_empty() && self.monitors.load(Relaxed) == self.monitors_lost.load(Relaxed)
    }

    /// Starts a new epoch. The caller has made a handshake with the owner.
    pub(crate) fn expire_biases(&self, _handshake: &SharedState) {
        self.summarise();
        let epoch = &self.for_rivals.0.epoch;
        // ORDERING: pairs with `has_abandoned`, which then sees the summary.
        epoch.store(Epoch(epoch.load(Relaxed)).next().0, Release);
        // ORDERING: pairs with `LockWord::claim`. Either the taker sees that its epoch has come
        // round again, or the owner sees the claim (`epoch.claim`).
        barriers::sync::fence(SeqCst);
    }

    pub(crate) fn summarise(&self) {
        let carried = &self.for_rivals.0.carried;
        // ORDERING: pairs with `has_abandoned`, passing on the exits that the scan saw.
        carried.store(self.stack.summary(), Release);
    }

    /// Whether a bias from `epoch` has expired and is not held (`epoch.expired`).
    #[inline]
    pub(crate) fn has_abandoned(&self, address: Address, epoch: Epoch) -> bool {
        let line = &self.for_rivals.0;
        // ORDERING: both loads pair with `expire_biases`.
        line.epoch.load(SeqCst) != epoch.0
            && (line.carried.load(Acquire) & summary_bit(address) == 0
                || !self.stack.contains(address))
    }
}
