//! An owner's state, and the handshake by which a rival may change the words that it holds.

use std::ptr::NonNull;
use std::sync::Arc;

use barriers::fence::Mode;
use barriers::sync::Ordering::{Acquire, Relaxed, Release, SeqCst};
use barriers::sync::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Mutex, MutexGuard};

use crate::LockWord;
use crate::instance::Shared;
use crate::parker::Parker;
use crate::spin::Luck;
use crate::stack::{Address, Entry, LockStack, summary_bit};
use crate::stats::Event;
use crate::word::{Epoch, MonitorId, OwnerId, Word};

/// The bit of a ticket that closes the fast paths. No closed ticket equals any word.
pub(crate) const CLOSED: u32 = 0b10;
/// A rival has been here, and the owner must read its ledger.
const SUSPENDED: Word = Word(0b0_1000 | CLOSED);
/// No rival has, but the owner takes the slow paths all the same.
const DETOUR: Word = Word(0b1_0000 | CLOSED);

/// Starts a cache line, or a pair of them where lines are fetched in pairs.
#[repr(C, align(128))]
pub(crate) struct Padded<T>(pub(crate) T);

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
    /// How many inflated monitors this owner holds or waits on.
    pub(crate) monitors_held: AtomicUsize,
    pub(crate) hash_seed: AtomicU64,
    pub(crate) luck: Luck,
    #[cfg(feature = "tracing")]
    pub(crate) in_subscriber: AtomicBool,
    shared: NonNull<Shared>,
    expiry: Padded<Expiry>,
    pub(crate) inbox: Padded<Inbox>,
    pub(crate) ledger: Mutex<Ledger>,
}

// SAFETY: `shared` stands for a `&Shared`, which is `Send` and `Sync` like every other field.
unsafe impl Send for Record {}
// SAFETY: as above.
unsafe impl Sync for Record {}

/// What the takers of expired biases read, on a line that the owner's locking leaves alone.
struct Expiry {
    epoch: AtomicU32,
    /// A summary of the locks that were held when the epoch began.
    carried: AtomicUsize,
}

/// What other threads write to end a wait.
pub(crate) struct Inbox {
    pub(crate) parker: Parker,
    pub(crate) interrupted: AtomicBool,
    /// Written under the queues' mutex of the monitor that the owner waits on.
    pub(crate) notified: AtomicBool,
}

/// The part of a record that is kept under its mutex.
#[derive(Default)]
pub(crate) struct Ledger {
    /// Monitors inflated on the owner's behalf, whose holds are still on its lock stack.
    pub(crate) unsettled: Vec<MonitorId>,
    /// Whether the fast paths stay closed.
    pub(crate) detour: bool,
    /// Counts the owners that have had this record.
    pub(crate) tenant: u64,
    pub(crate) name: Arc<str>,
    pub(crate) tenancy: Tenancy,
}

#[derive(Clone, Copy, Default, Eq, PartialEq)]
pub(crate) enum Tenancy {
    #[default]
    Vacant,
    Live,
    /// The owner was dropped while it held locks (`owner.end`).
    Ended,
}

impl Record {
    /// # Safety
    /// `shared` must own the record, and never move.
    pub(crate) unsafe fn new(id: OwnerId, shared: &Shared) -> Self {
        Self {
            ticket: AtomicU32::new(SUSPENDED.0),
            thin: Word::thin(id),
            stack: LockStack::new(),
            id,
            refusals: AtomicU32::new(0),
            monitors_held: AtomicUsize::new(0),
            hash_seed: AtomicU64::new(fastrand::Rng::with_seed(id.get().into()).u64(..)),
            luck: Luck::default(),
            #[cfg(feature = "tracing")]
            in_subscriber: AtomicBool::new(false),
            shared: shared.into(),
            expiry: Padded(Expiry {
                epoch: AtomicU32::new(0),
                carried: AtomicUsize::new(0),
            }),
            inbox: Padded(Inbox {
                parker: Parker::new(),
                interrupted: AtomicBool::new(false),
                notified: AtomicBool::new(false),
            }),
            ledger: Mutex::new(Ledger::default()),
        }
    }

    #[inline]
    pub(crate) fn shared(&self) -> &Shared {
        // SAFETY: it owns this record, and does not move.
        unsafe { self.shared.as_ref() }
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
    pub(crate) fn is_suspended(&self) -> bool {
        self.ticket() == SUSPENDED
    }

    /// The word of a lock that is biased to this owner, even while its ticket is closed.
    #[inline]
    pub(crate) fn bias(&self) -> Word {
        Word::biased(self.id, Epoch(self.expiry.0.epoch.load(Relaxed)))
    }

    /// For a rival. While it has the guard, the owner finishes no exit and no biased enter, and
    /// its lock stack shows all that it holds (`suspend.fence`).
    pub(crate) fn suspend(&self) -> MutexGuard<'_, Ledger> {
        let ledger = self.ledger.lock();
        // An owner that sleeps through many revocations costs one fence (`suspend.once`).
        if !self.is_suspended() {
            self.ticket.store(SUSPENDED.0, Relaxed);
            // ORDERING: pairs with the light fence after each push and pop.
            barriers::fence::heavy();
            self.shared().counters.count(Event::HeavyFence);
        }
        ledger
    }

    /// For the owner, at the start of each slow path: catches up with what rivals did.
    #[inline]
    pub(crate) fn resume(&self, word: &LockWord) {
        if self.stack.top() == Entry::IDLE {
            self.shared().records.roster().track(self.id.index());
            self.stack.pop();
        }
        if self.is_suspended() {
            self.resume_slow(word);
        }
    }

    #[cold]
    fn resume_slow(&self, word: &LockWord) {
        let mut ledger = self.ledger.lock();
        let phantom = self.settle(&mut ledger);
        self.open(&ledger);
        drop(ledger);
        if let Some(id) = phantom.filter(|&id| word.load() == Word::inflated(id)) {
            self.release(self.shared().monitor(id), word);
        }
    }

    fn open(&self, ledger: &Ledger) {
        let ticket = if ledger.detour { DETOUR } else { self.bias() };
        self.ticket.store(ticket.0, Relaxed);
    }

    /// Moves the holds of newly inflated locks from the stack into their monitors.
    ///
    /// Returns a monitor that had none: a rival saw the push of an enter that then failed. The
    /// owner comes straight from that enter, so the monitor is its word's (`suspend.phantom`).
    pub(crate) fn settle(&self, ledger: &mut Ledger) -> Option<MonitorId> {
        let mut phantom = None;
        for id in ledger.unsettled.drain(..) {
            let monitor = self.shared().monitor(id);
            let depth = monitor
                .address()
                .map_or(0, |address| self.stack.remove_all(address));
            monitor.set_depth(depth as u64);
            self.count_monitors(1);
            if depth == 0 {
                phantom = Some(id);
            }
        }
        phantom
    }

    /// Only the owner calls this, or the collector while the owner is stopped.
    pub(crate) fn count_monitors(&self, change: isize) {
        let held = self.monitors_held.load(Relaxed);
        self.monitors_held
            .store(held.wrapping_add_signed(change), Relaxed);
    }

    pub(crate) fn holds_nothing(&self) -> bool {
        self.stack.is_empty() && self.monitors_held.load(Relaxed) == 0
    }

    /// Starts a new epoch. The owner is suspended.
    pub(crate) fn expire_biases(&self, _suspended: &Ledger) {
        self.summarise();
        let epoch = &self.expiry.0.epoch;
        // ORDERING: pairs with `has_abandoned`, which then sees the summary.
        epoch.store(Epoch(epoch.load(Relaxed)).next().0, Release);
        // ORDERING: pairs with `LockWord::claim`. Either the taker sees that its epoch has come
        // round again, or the owner sees the claim (`epoch.claim`).
        barriers::sync::fence(SeqCst);
    }

    pub(crate) fn summarise(&self) {
        // ORDERING: pairs with `has_abandoned`, passing on the exits that the scan saw.
        self.expiry.0.carried.store(self.stack.summary(), Release);
    }

    /// Whether a bias from `epoch` has expired and is not held (`epoch.expired`).
    #[inline]
    pub(crate) fn has_abandoned(&self, address: Address, epoch: Epoch) -> bool {
        let expiry = &self.expiry.0;
        // ORDERING: both loads pair with `expire_biases`.
        expiry.epoch.load(SeqCst) != epoch.0
            && (expiry.carried.load(Acquire) & summary_bit(address) == 0
                || !self.stack.contains(address))
    }

    /// Gives a vacant record to a new owner.
    pub(crate) fn move_in(&self, name: &str) {
        let mut ledger = self.ledger.lock();
        ledger.tenant += 1;
        ledger.name = name.into();
        ledger.tenancy = Tenancy::Live;
        // Without a free light fence, a bias costs more than it saves (`fallback`).
        ledger.detour = self.shared().mode != Mode::Asymmetric;
        self.inbox.0.interrupted.store(false, Relaxed);
        self.open(&ledger);
    }

    /// Marks an owner as ended although it may still lock, and sends its exits to the slow path.
    #[cfg(not(loom))]
    pub(crate) fn linger(&self) {
        let mut ledger = self.ledger.lock();
        ledger.tenancy = Tenancy::Ended;
        ledger.detour = true;
        if !self.is_suspended() {
            self.open(&ledger);
        }
    }

    /// Ends the owner. It touches no word, so a blocked thread may do it.
    pub(crate) fn move_out(&self) {
        let mut ledger = self.ledger.lock();
        self.ticket.store(SUSPENDED.0, Relaxed);
        self.expire_biases(&ledger);
        ledger.tenancy = Tenancy::Ended;
        self.vacate_if_done(&mut ledger);
    }

    /// A record that holds a lock is never reused, so nobody inherits one (`owner.end`).
    pub(crate) fn vacate_if_done(&self, ledger: &mut Ledger) {
        if ledger.tenancy == Tenancy::Ended && self.holds_nothing() {
            ledger.tenancy = Tenancy::Vacant;
            self.shared().records.give_back(self.id.index());
        }
    }
}
