//! Values that are reused but never moved or freed, so that a stale index is safe to follow.

use append_only_vec::AppendOnlyVec;
use barriers::sync::Ordering::{Acquire, Release};
use barriers::sync::{AtomicU32, Mutex, MutexGuard};

pub(crate) struct Slab<T> {
    values: AppendOnlyVec<T>,
    /// The length of `values`, which loom cannot see.
    created: AtomicU32,
    roster: Mutex<Roster>,
}

/// Which values are in use, and which of them the collector must visit (`relocate.recent`).
#[derive(Default)]
pub(crate) struct Roster {
    free: Vec<u32>,
    in_use: IndexSet,
    /// The values that may hold the address of a lock word.
    tracked: IndexSet,
    /// Those that may have gained an address since the last relocation.
    recent: IndexSet,
    /// How many of `tracked`, from its start, the sweep under way has yet to visit.
    unswept: Option<usize>,
    /// The values that the relocation under way has yet to visit.
    selected: Vec<u32>,
}

/// A set of small numbers, whose listing does not cost its peak size.
#[derive(Default)]
struct IndexSet {
    members: Vec<u32>,
    /// Where each member stands in `members`.
    places: Vec<u32>,
}

impl IndexSet {
    fn place(&self, index: u32) -> Option<usize> {
        let place = *self.places.get(index as usize)? as usize;
        (self.members.get(place) == Some(&index)).then_some(place)
    }

    fn insert(&mut self, index: u32) {
        if self.place(index).is_none() {
            let needed = self.places.len().max(index as usize + 1);
            self.places.resize(needed, 0);
            self.places[index as usize] = self.members.len() as u32;
            self.members.push(index);
        }
    }

    /// Members only move towards the start, so a sweep from the end misses none.
    fn remove(&mut self, index: u32) -> bool {
        let Some(place) = self.place(index) else {
            return false;
        };
        self.members.swap_remove(place);
        if let Some(&moved) = self.members.get(place) {
            self.places[moved as usize] = place as u32;
        }
        true
    }
}

impl Roster {
    pub(crate) fn track(&mut self, index: u32) {
        self.tracked.insert(index);
        self.recent.insert(index);
    }

    pub(crate) fn untrack(&mut self, index: u32) {
        self.tracked.remove(index);
        self.recent.remove(index);
    }

    /// Makes room for `count` values in each list that a collection adds to, so that none allocates.
    fn reserve(&mut self, count: usize) {
        let (tracked, recent) = (&mut self.tracked.members, &mut self.recent.members);
        for list in [&mut self.free, &mut self.selected, tracked, recent] {
            list.reserve(count - list.len());
        }
    }

    /// Selects the recent values, which are then recent no longer.
    pub(crate) fn select_recent(&mut self) {
        self.selected.clone_from(&self.recent.members);
        self.recent.members.clear();
    }

    /// Selects all the tracked values. None is recent afterwards, and the next sweep starts afresh.
    pub(crate) fn select_tracked(&mut self) {
        self.selected.clone_from(&self.tracked.members);
        self.recent.members.clear();
        self.restart_sweep();
    }

    pub(crate) fn next_selected(&mut self) -> Option<u32> {
        self.selected.pop()
    }

    /// The next tracked value of a sweep. After the last, it gives none until `restart_sweep`.
    pub(crate) fn next_unswept(&mut self) -> Option<u32> {
        let members = &self.tracked.members;
        let left = self.unswept.unwrap_or(usize::MAX).min(members.len());
        self.unswept = Some(left.saturating_sub(1));
        members[..left].last().copied()
    }

    pub(crate) fn restart_sweep(&mut self) {
        self.unswept = None;
    }
}

impl<T> Slab<T> {
    pub(crate) fn new() -> Self {
        Self {
            values: AppendOnlyVec::new(),
            created: AtomicU32::new(0),
            roster: Mutex::new(Roster::default()),
        }
    }

    /// No other mutex is taken while this one is held.
    pub(crate) fn roster(&self) -> MutexGuard<'_, Roster> {
        self.roster.lock()
    }

    /// Reuses a value or creates one, unless `limit` are in use. It starts as tracked and recent.
    pub(crate) fn take(&self, limit: u32, create: impl FnOnce(u32) -> T) -> Option<&T> {
        let mut roster = self.roster();
        let index = roster.free.pop().or_else(|| {
            let index = Some(self.values.len() as u32).filter(|&index| index < limit)?;
            roster.reserve(index as usize + 1);
            self.values.push(create(index));
            // ORDERING: pairs with `find`.
            self.created.store(index + 1, Release);
            Some(index)
        })?;
        roster.in_use.insert(index);
        roster.track(index);
        Some(self.get(index))
    }

    pub(crate) fn give_back(&self, index: u32) {
        let mut roster = self.roster();
        assert!(roster.in_use.remove(index), "given back twice");
        roster.untrack(index);
        roster.free.push(index);
    }

    /// The value's creation must happen before this call.
    #[inline]
    pub(crate) fn get(&self, index: u32) -> &T {
        &self.values[index as usize]
    }

    /// For an index that may have arrived ahead of its value, as an owner's does in a lock word.
    #[inline]
    pub(crate) fn find(&self, index: u32) -> &T {
        // ORDERING: pairs with `take`.
        if index >= self.created.load(Acquire) {
            self.catch_up();
        }
        self.get(index)
    }

    #[cold]
    #[inline(never)]
    fn catch_up(&self) {
        drop(self.roster());
    }

    /// Every value so far, free ones too, in order of index.
    pub(crate) fn all(&self) -> impl ExactSizeIterator<Item = &T> {
        // ORDERING: pairs with `take`.
        (0..self.created.load(Acquire)).map(|index| self.get(index))
    }

    /// The values that were in use at the time of the call.
    pub(crate) fn in_use(&self) -> Vec<&T> {
        self.look_up(&self.roster().in_use)
    }

    /// The values that were tracked at the time of the call.
    pub(crate) fn tracked(&self) -> Vec<&T> {
        self.look_up(&self.roster().tracked)
    }

    fn look_up(&self, set: &IndexSet) -> Vec<&T> {
        set.members.iter().map(|&index| self.get(index)).collect()
    }

    pub(crate) fn len(&self) -> usize {
        self.roster().in_use.members.len()
    }
}
