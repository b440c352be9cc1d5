//! The entries of every weak map of a runtime, in one table.
//!
//! So a collection has no list of maps to go through, and a map that is dropped takes no lock.
//! Keys are hashed by address, which leaves their lock words alone. An entry is rehashed when its
//! key moves, and that happens only in a collection that visits the entry anyway.

use super::Address;
use super::hash::Shards;
use super::list::{Budget, Refused};
use super::slot::{self, Held};
use crate::runtime::layout::Type;
use alloc_point::Scope;
use barriers::sync::{Arc, AtomicBool, Ordering::Relaxed};
use foldhash::fast::FixedState;
use std::hash::BuildHasher;

/// A map's identity, which the map and each of its entries share.
struct Identity {
    value_type: Type,
    // ORDERING: Relaxed has no partner. A collection that misses the store keeps the entries once
    // more, and no later pass can see the flag go back.
    dropped: AtomicBool,
}

/// A map's claim on its entries, which collections remove once it has been dropped.
pub(crate) struct Map(Arc<Identity>);

impl Map {
    pub(crate) fn new(value_type: Type) -> Self {
        let dropped = AtomicBool::new(false);
        Self(Arc::new(Identity {
            value_type,
            dropped,
        }))
    }

    pub(crate) fn len(&self) -> usize {
        Arc::strong_count(&self.0) - 1
    }

    #[inline]
    fn shard(&self) -> usize {
        FixedState::default().hash_one(Arc::as_ptr(&self.0)) as usize
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        self.0.dropped.store(true, Relaxed);
    }
}

struct Entry {
    map: Arc<Identity>,
    key: Address,
    value: Held,
}

impl Entry {
    /// The key and the value, if the one keeps the other alive.
    fn edge(&self) -> Option<(Address, Address)> {
        let mut copy = self.value;
        // SAFETY: `insert` was promised its type.
        let value = unsafe { slot::referent(copy.slot(), self.map.value_type) }?;
        (!self.map.dropped.load(Relaxed)).then_some((self.key, value))
    }

    #[inline]
    fn is(&self, map: &Map, key: Address) -> bool {
        self.key == key && Arc::ptr_eq(&self.map, &map.0)
    }
}

#[inline]
fn hash(map: &Arc<Identity>, key: Address) -> u32 {
    FixedState::default().hash_one((Arc::as_ptr(map), key)) as u32
}

#[derive(Default)]
pub(crate) struct Ephemerons(Shards<Entry>);

impl Ephemerons {
    #[inline]
    pub(crate) fn get(&self, map: &Map, key: Address) -> Option<Held> {
        let table = self.0.lock(map.shard());
        let index = table.find(hash(&map.0, key), |it| it.is(map, key))?;
        Some(table.get(index).value)
    }

    /// Gives the former value. The entry is a new one in any case, so the next pause visits it:
    /// that is the table's write barrier.
    ///
    /// # Safety
    /// `value` has the map's type.
    pub(crate) unsafe fn insert(
        &self,
        map: &Map,
        key: Address,
        value: Held,
    ) -> Result<Option<Held>, Refused> {
        let (mut table, hash) = (self.0.lock(map.shard()), hash(&map.0, key));
        let former = table.find(hash, |it| it.is(map, key));
        let map = map.0.clone();
        table.insert(hash, Entry { map, key, value })?;
        Ok(former.map(|index| table.remove(index).value))
    }

    pub(crate) fn remove(&self, map: &Map, key: Address) -> Option<Held> {
        let mut table = self.0.lock(map.shard());
        let index = table.find(hash(&map.0, key), |it| it.is(map, key))?;
        Some(table.remove(index).value)
    }

    /// Passes `visit` each key, and the object that it keeps alive.
    pub(crate) fn edges(&self, mut visit: impl FnMut(Address, Address)) {
        for table in self.0.tables() {
            let edges = table.iter().filter_map(Entry::edge);
            edges.for_each(|(key, value)| visit(key, value));
        }
    }

    pub(super) fn rewind(&self, scope: Scope) {
        self.0.rewind(scope);
    }

    /// Like [`edges`](Self::edges), for the next piece.
    pub(super) fn trace(&self, budget: &mut Budget, mut trace_if: impl FnMut(Address, Address)) {
        self.0.visit(budget, |entry| {
            if let Some((key, value)) = entry.edge() {
                trace_if(key, value);
            }
        });
    }

    /// Updates the next piece, and counts the entries whose key or map has died.
    pub(super) fn sweep(
        &self,
        budget: &mut Budget,
        survivor: impl Fn(Address) -> Option<Address>,
    ) -> usize {
        self.0.sweep(budget, |entry, _| {
            if entry.map.dropped.load(Relaxed) {
                return None;
            }
            entry.key = survivor(entry.key)?;
            let follow = |value| survivor(value).expect("a live key keeps its value");
            // SAFETY: `insert` was promised its type.
            unsafe { slot::update(entry.value.slot(), entry.map.value_type, follow) };
            Some(hash(&entry.map, entry.key))
        })
    }
}
