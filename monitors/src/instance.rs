//! One runtime's owners and monitors, and its collector's hook.

use std::fmt;
use std::ptr::NonNull;
use std::sync::Arc;

use barriers::fence::{self, Mode};

use crate::inflated::Inflated;
use crate::ration::Ration;
use crate::record::Record;
use crate::slab::{Roster, Slab};
use crate::stack::Address;
use crate::stats::{Counters, Event};
use crate::word::{MonitorId, OwnerId};
use crate::{LockWord, Owner, Snapshot, Stats};

/// The owners and inflated monitors of one runtime. Clones refer to the same instance.
///
/// A [`LockWord`] belongs to the instance that first used it. Using it with another is a logic
/// error: it may panic, hang or fail to exclude, but it corrupts no memory.
///
/// ```
/// use runtime_core_monitors::{Class, LockWord, Monitors, NotOwner, Stationary};
///
/// let monitors = Monitors::new();
/// let mut main = monitors.attach("main")?;
/// let (word, class) = (LockWord::new(), Class::new());
///
/// main.enter(&mut Stationary(&word, &class));
/// assert!(main.holds(&word));
/// main.exit(&word)?;
/// assert_eq!(main.exit(&word), Err(NotOwner));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Monitors(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) records: Slab<Record>,
    pub(crate) monitors: Slab<Inflated>,
    pub(crate) counters: Counters,
    pub(crate) ration: Ration,
    pub(crate) mode: Mode,
}

impl Shared {
    #[inline]
    pub(crate) fn record(&self, id: OwnerId) -> &Record {
        self.records.find(id.index())
    }

    #[inline]
    pub(crate) fn monitor(&self, id: MonitorId) -> &Inflated {
        self.monitors.get(id.0)
    }
}

impl Monitors {
    /// An instance with no owners. It sets up the heavy fence, which is quickest done early.
    pub fn new() -> Self {
        Self(Arc::new(Shared {
            records: Slab::new(),
            monitors: Slab::new(),
            counters: Counters::default(),
            ration: Ration::default(),
            mode: fence::init(),
        }))
    }

    /// Makes the token for one thread of the host. The name appears in snapshots.
    ///
    /// # Errors
    /// If 1,048,575 owners exist already.
    pub fn attach(&self, name: impl AsRef<str>) -> Result<Owner, TooManyOwners> {
        Ok(Owner::new(self, self.attach_record(name.as_ref())?))
    }

    pub(crate) fn attach_record(&self, name: &str) -> Result<&Record, TooManyOwners> {
        let shared = &*self.0;
        // SAFETY: the record goes into `shared`, which stays in its `Arc`.
        let create = |index| unsafe { Record::new(OwnerId::from_index(index), shared) };
        let record = shared
            .records
            .take(OwnerId::MAX, create)
            .ok_or(TooManyOwners)?;
        record.move_in(name);
        Ok(record)
    }

    /// The collector's hook: follows held locks that moved, and forgets those that died.
    ///
    /// `forward` gets the old address of a lock word. It returns the new address, which may be
    /// the same, or `None` if the object is dead. It may get one address more than once, and must
    /// not use this instance. No word is read or written, so both copies may be in any state.
    ///
    /// The argument came from a `&LockWord`, so it gives no access to the object around the word.
    /// To reach that, put its address on a pointer to your heap with [`NonNull::with_addr`].
    ///
    /// Call it from any thread, once for each collection that moves or frees objects, while every
    /// owner is at a safepoint or inside [`Host::blocked`](crate::Host::blocked). Its cost follows
    /// the number of locks in use, not the size of the heap.
    pub fn relocate(&self, forward: impl FnMut(NonNull<LockWord>) -> Option<NonNull<LockWord>>) {
        self.relocate_some(Roster::take_tracked, forward);
    }

    /// Like [`relocate`](Self::relocate), for a minor collection that promotes all its survivors.
    ///
    /// It visits only the monitors made since the last relocation of either kind, and the owners
    /// that have locked or unlocked since. `forward` answers an old object's address with that
    /// address. A collector that may move an object in two minor collections calls `relocate`.
    pub fn relocate_recent(
        &self,
        forward: impl FnMut(NonNull<LockWord>) -> Option<NonNull<LockWord>>,
    ) {
        self.relocate_some(Roster::take_recent, forward);
    }

    /// Forgets the locks of dead objects a piece at a time, for a collector that moves nothing.
    ///
    /// Each call asks `is_live` about roughly `limit` addresses, under the rules of
    /// [`relocate`](Self::relocate), and owners may run between calls. It returns true when the
    /// pass is complete, and only then may dead objects' memory be reused. The next call starts
    /// a new pass, as does the first call after a `relocate`.
    #[must_use]
    pub fn sweep(&self, limit: usize, mut is_live: impl FnMut(NonNull<LockWord>) -> bool) -> bool {
        let (records, monitors) = (&self.0.records, &self.0.monitors);
        let mut forward = |address| is_live(address).then_some(address);
        let mut work = 0;
        while work < limit.max(1) {
            work += 1;
            if let Some(index) = { records.roster().next_unswept() } {
                work += records.get(index).stack.entries().count();
                Self::relocate_owner(records.get(index), &mut forward);
            } else if let Some(index) = { monitors.roster().next_unswept() } {
                self.relocate_monitor(monitors.get(index), &mut forward);
            } else {
                records.roster().restart_sweep();
                monitors.roster().restart_sweep();
                return true;
            }
        }
        false
    }

    fn relocate_some(
        &self,
        select: fn(&mut Roster) -> Vec<u32>,
        mut forward: impl FnMut(Address) -> Option<Address>,
    ) {
        let (records, monitors) = (&self.0.records, &self.0.monitors);
        let owners = select(&mut records.roster());
        for index in owners {
            let record = records.get(index);
            Self::relocate_owner(record, &mut forward);
            let _ledger = record.ledger.lock();
            if !record.stack.mark_idle() {
                records.roster().track(index);
            } else if record.stack.is_empty() {
                records.roster().untrack(index);
            }
        }
        let inflated = select(&mut monitors.roster());
        for index in inflated {
            self.relocate_monitor(monitors.get(index), &mut forward);
        }
    }

    fn relocate_owner(record: &Record, mut forward: impl FnMut(Address) -> Option<Address>) {
        let mut ledger = record.ledger.lock();
        record.settle(&mut ledger);
        record
            .stack
            .rewrite(|entry| Some(entry.moved_to(forward(entry.address()?)?)));
        record.summarise();
        record.vacate_if_done(&mut ledger);
    }

    fn relocate_monitor(
        &self,
        monitor: &Inflated,
        forward: impl FnMut(Address) -> Option<Address>,
    ) {
        let address = monitor.address().and_then(forward);
        monitor.set_address(address);
        if address.is_none() {
            self.free_dead(monitor);
        }
    }

    fn free_dead(&self, monitor: &Inflated) {
        let queues = monitor.queues();
        // A host roots the objects that its threads wait for. If it did not, they wait for ever.
        if !queues.is_empty() {
            return;
        }
        let holder = monitor.holder();
        monitor.retire();
        drop(queues);
        self.0.monitors.give_back(monitor.id.0);
        self.0.counters.count(Event::Deflation);
        if let Some(holder) = holder.map(|id| self.0.record(id)) {
            let mut ledger = holder.ledger.lock();
            holder.count_monitors(-1);
            holder.vacate_if_done(&mut ledger);
        }
    }

    /// Who holds, is blocked on and waits for which lock. It stops nobody and touches no word.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::take(&self.0)
    }

    /// Reads the counters.
    pub fn stats(&self) -> Stats {
        self.0.counters.read(self.0.monitors.len())
    }
}

impl Default for Monitors {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Monitors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Monitors").field(&self.stats()).finish()
    }
}

/// A lock word has no room to name another owner.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct TooManyOwners;

impl fmt::Display for TooManyOwners {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "more than {} lock owners exist at once", OwnerId::MAX)
    }
}

impl std::error::Error for TooManyOwners {}
