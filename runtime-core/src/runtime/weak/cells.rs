//! The cells behind weak references.

use super::Address;
use super::list::{Budget, List, Refused};
use crate::runtime::roots::TableId;
use alloc_point::Scope;
use barriers::Microlock;
use barriers::sync::{Arc, AtomicPtr, AtomicU64, Ordering::Relaxed};
use std::ptr::{self, NonNull};

// ORDERING: Relaxed has no partner in this file. A hook's stores are published by the end of its
// stop, and the only store that a mutator makes is null, which leads nowhere.

/// Shared by the table and by a weak reference and its clones.
pub(crate) struct Cell {
    object: AtomicPtr<u8>,
    /// [`Cells::epoch`] when it was made.
    born: u64,
    pub(crate) runtime: TableId,
}

impl Cell {
    fn object(&self) -> Option<Address> {
        NonNull::new(self.object.load(Relaxed)).map(Address)
    }

    fn set(&self, object: Option<Address>) {
        let object = object.map_or(ptr::null_mut(), |it| it.0.as_ptr());
        self.object.store(object, Relaxed);
    }
}

#[derive(Default)]
pub(crate) struct Cells {
    /// Only running mutators take the lock. Dropping a weak reference just leaves its cell unshared.
    list: Microlock<List<Arc<Cell>>>,
    /// How many times marking has begun to clear cells.
    epoch: AtomicU64,
    /// The read barrier: a cell born before this is as good as cleared, unless marking has reached
    /// its object.
    judged_before: AtomicU64,
}

impl Cells {
    pub(crate) fn add(&self, object: Address, runtime: TableId) -> Result<Arc<Cell>, Refused> {
        let cell = Arc::new(Cell {
            object: AtomicPtr::new(object.0.as_ptr()),
            born: self.epoch.load(Relaxed),
            runtime,
        });
        let shared = cell.clone();
        self.list.lock().push(shared)?;
        Ok(cell)
    }

    /// The cell's object. `is_reached` is asked only while marking is in progress.
    #[inline]
    pub(crate) fn read(
        &self,
        cell: &Cell,
        is_reached: impl FnOnce(Address) -> bool,
    ) -> Option<Address> {
        let object = cell.object()?;
        if self.is_judged(cell) && !is_reached(object) {
            // Or the answer would change if the object were kept for the queue after all.
            cell.set(None);
            return None;
        }
        Some(object)
    }

    #[inline]
    fn is_judged(&self, cell: &Cell) -> bool {
        cell.born < self.judged_before.load(Relaxed)
    }

    /// Marking has found all that is strongly reachable: turns the barrier on for the cells that
    /// exist now. Later ones are exempt, since a mutator may yet take an object from the queue, or
    /// an interned string, and downgrade it before marking comes to it.
    pub(super) fn judge_existing(&self) {
        let epoch = self.epoch.fetch_add(1, Relaxed) + 1;
        self.judged_before.store(epoch, Relaxed);
    }

    /// Marking is complete, so what it has not reached is dead.
    pub(super) fn judge_all(&self) {
        self.judged_before.store(u64::MAX, Relaxed);
    }

    /// Whether [`judge_all`](Self::judge_all) is in force.
    #[inline]
    pub(super) fn is_judging_all(&self) -> bool {
        self.judged_before.load(Relaxed) == u64::MAX
    }

    pub(super) fn judge_none(&self) {
        self.judged_before.store(0, Relaxed);
    }

    pub(super) fn rewind(&self, scope: Scope) {
        self.list.lock().rewind(scope);
    }

    /// Clears the next piece's cells whose objects have not been reached so far.
    pub(super) fn clear(&self, budget: &mut Budget, is_reached: impl Fn(Address) -> bool) {
        let mut list = self.list.lock();
        for index in list.piece(budget) {
            let cell = &list.items[index];
            cell.set(cell.object().filter(|&object| is_reached(object)));
        }
    }

    /// Updates the next piece, and forgets the cells that are cleared or unshared, which it counts.
    pub(super) fn sweep(
        &self,
        budget: &mut Budget,
        survivor: impl Fn(Address) -> Option<Address>,
    ) -> usize {
        let (mut list, mut removed) = (self.list.lock(), 0);
        let keep = |cell: &mut Arc<Cell>| {
            let object = cell.object().and_then(&survivor);
            cell.set(object);
            object.is_some() && Arc::strong_count(cell) > 1
        };
        list.retain(budget, keep, |_| removed += 1);
        list.promote(budget.scope());
        removed
    }
}
