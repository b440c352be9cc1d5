//! A hash table that grows and shrinks by one bucket at a time (linear hashing).
//!
//! An ordinary table rehashes all at once, which with millions of entries would hold up a stop, and
//! allocates to shrink or to rehash, which a hook must not do.

use super::list::{Budget, List, Refused, Segments};
use alloc_point::Scope;
use barriers::{Microlock, MicrolockGuard};
use std::mem;

/// The index of an entry, or [`END`].
type Link = u32;

const END: Link = Link::MAX;

struct Entry<E> {
    hash: u32,
    next: Link,
    item: E,
}

/// The first entry of each chain.
#[derive(Default)]
struct Buckets(Segments<Link>);

impl Buckets {
    /// There is at least one bucket.
    #[inline]
    fn of(&self, hash: u32) -> usize {
        let mask = usize::MAX >> self.0.len().leading_zeros();
        match hash as usize & mask {
            bucket if bucket < self.0.len() => bucket,
            // That bucket has yet to be split off.
            bucket => bucket & (mask >> 1),
        }
    }

    #[inline]
    fn link<E>(&mut self, entry: &mut Entry<E>, index: Link) {
        let bucket = self.of(entry.hash);
        entry.next = mem::replace(&mut self.0[bucket], index);
    }

    /// Makes the link that leads to the entry `from` lead to `to`.
    #[inline]
    fn redirect<E>(&mut self, entries: &mut Segments<Entry<E>>, from: usize, to: Link) {
        let bucket = self.of(entries[from].hash);
        let mut link = &mut self.0[bucket];
        while *link as usize != from {
            let index = *link as usize;
            link = &mut entries[index].next;
        }
        *link = to;
    }

    #[inline]
    fn unlink<E>(&mut self, entries: &mut Segments<Entry<E>>, index: usize) {
        self.redirect(entries, index, entries[index].next);
    }

    /// Links each entry of a detached chain into the bucket where it now belongs.
    #[inline]
    fn scatter<E>(&mut self, entries: &mut Segments<Entry<E>>, mut chain: Link) {
        while chain != END {
            let entry = &mut entries[chain as usize];
            let index = mem::replace(&mut chain, entry.next);
            self.link(entry, index);
        }
    }
}

pub(super) struct Table<E> {
    entries: List<Entry<E>>,
    buckets: Buckets,
}

impl<E> Table<E> {
    /// The index of the item, among those with this hash, that `matches`.
    #[inline]
    pub(super) fn find(&self, hash: u32, mut matches: impl FnMut(&E) -> bool) -> Option<usize> {
        if self.buckets.0.len() == 0 {
            return None;
        }
        let mut link = self.buckets.0[self.buckets.of(hash)];
        while link != END {
            let entry = &self.entries.items[link as usize];
            if entry.hash == hash && matches(&entry.item) {
                return Some(link as usize);
            }
            link = entry.next;
        }
        None
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> &E {
        &self.entries.items[index].item
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &E> {
        (0..self.entries.items.len()).map(|index| self.get(index))
    }

    /// Adds a young item. No other changes its index.
    #[inline]
    pub(super) fn insert(&mut self, hash: u32, item: E) -> Result<(), Refused> {
        let index = self.entries.items.len();
        if index >= END as usize {
            return Err(Refused(size_of::<Entry<E>>()));
        }
        if self.buckets.0.len() <= index {
            self.split()?;
        }
        let next = END;
        self.entries.push(Entry { hash, next, item })?;
        self.buckets
            .link(&mut self.entries.items[index], index as Link);
        Ok(())
    }

    fn split(&mut self) -> Result<(), Refused> {
        let new = self.buckets.0.len();
        self.buckets.0.reserve()?;
        self.buckets.0.push(END);
        if let Some(top_bit) = new.checked_ilog2() {
            let chain = mem::replace(&mut self.buckets.0[new ^ (1 << top_bit)], END);
            self.buckets.scatter(&mut self.entries.items, chain);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn remove(&mut self, index: usize) -> E {
        let Self { entries, buckets } = self;
        buckets.unlink(&mut entries.items, index);
        let entry = entries.remove(index, |items, from, to| {
            buckets.redirect(items, from, to as Link);
        });
        entry.item
    }

    /// Merges buckets until there are at most four for each entry.
    fn shrink(&mut self, budget: &mut Budget) {
        let Self { entries, buckets } = self;
        for _ in 0..budget.take(buckets.0.len().saturating_sub(4 * entries.items.len())) {
            let chain = buckets.0.pop().expect("there are spare buckets");
            buckets.scatter(&mut entries.items, chain);
        }
    }
}

/// Tables with a lock each, so that threads seldom meet.
///
/// Only a running mutator takes a lock, and it does not poll meanwhile. So a hook finds them free.
pub(super) struct Shards<E>([Shard<E>; SHARDS]);

const SHARDS: usize = if cfg!(miri) { 2 } else { 16 };

#[repr(align(128))]
struct Shard<E>(Microlock<Table<E>>);

impl<E> Default for Shards<E> {
    fn default() -> Self {
        Self(std::array::from_fn(|_| {
            Shard(Microlock::new(Table {
                entries: List::default(),
                buckets: Buckets::default(),
            }))
        }))
    }
}

impl<E> Shards<E> {
    /// The table for `selector`, which must not change when objects move.
    #[inline]
    pub(super) fn lock(&self, selector: usize) -> MicrolockGuard<'_, Table<E>> {
        self.0[selector % SHARDS].0.lock()
    }

    pub(super) fn tables(&self) -> impl Iterator<Item = MicrolockGuard<'_, Table<E>>> {
        self.0.iter().map(|shard| shard.0.lock())
    }

    pub(super) fn rewind(&self, scope: Scope) {
        if scope == Scope::Old {
            self.tables().for_each(|mut it| it.entries.rewind(scope));
        }
    }

    /// Visits the pass's next piece.
    pub(super) fn visit(&self, budget: &mut Budget, mut visit: impl FnMut(&E)) {
        for mut table in self.tables() {
            let piece = table.entries.piece(budget);
            piece.for_each(|index| visit(table.get(index)));
        }
    }

    /// Visits the pass's next piece, with each item's hash, and promotes it. `update` gives the hash
    /// from now on, or `None` to remove the item. The answer is how many were removed.
    pub(super) fn sweep(
        &self,
        budget: &mut Budget,
        mut update: impl FnMut(&mut E, u32) -> Option<u32>,
    ) -> usize {
        let mut removed = 0;
        for mut table in self.tables() {
            let table = &mut *table;
            for index in table.entries.piece(budget).rev() {
                let items = &mut table.entries.items;
                let entry = &mut items[index];
                match update(&mut entry.item, entry.hash) {
                    Some(hash) if hash == entry.hash => {}
                    Some(hash) => {
                        table.buckets.unlink(items, index);
                        items[index].hash = hash;
                        table.buckets.link(&mut items[index], index as Link);
                    }
                    None => {
                        table.remove(index);
                        removed += 1;
                    }
                }
            }
            table.entries.promote(budget.scope());
            // The buckets that young entries leave will soon be needed by the next.
            if budget.scope() != Scope::Young {
                table.shrink(budget);
            }
        }
        removed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    /// Few hashes, so that chains are long.
    fn hash(item: u32) -> u32 {
        (item % 3001).wrapping_mul(0x9E37_79B9)
    }

    #[test]
    fn a_pass_visits_every_old_entry_whatever_happens_between_its_pieces() {
        let (shards, mut rng) = (Shards::default(), fastrand::Rng::with_seed(1));
        let (mut present, most) = (
            BTreeSet::new(),
            20 * Budget::new(Scope::Old).take(usize::MAX) as u32,
        );
        let mut toggle = |present: &mut BTreeSet<u32>| {
            let (item, mut table) = (rng.u32(..most), shards.lock(0));
            match table.find(hash(item), |&it| it == item) {
                Some(index) => assert!(present.remove(&table.remove(index))),
                None => assert!(table.insert(hash(item), item).is_ok() && present.insert(item)),
            }
            item
        };
        let minor = || {
            let mut visited = BTreeSet::new();
            shards.sweep(&mut Budget::new(Scope::Young), |item, hash| {
                visited.insert(*item).then_some(hash)
            });
            visited
        };
        (0..most).for_each(|_| _ = toggle(&mut present));
        assert_eq!(minor(), present);

        let mut unvisited = present.clone();
        shards.rewind(Scope::Old);
        loop {
            let (budget, mut visits) = (&mut Budget::new(Scope::Old), 0);
            shards.visit(budget, |item| {
                unvisited.remove(item);
                visits += 1;
            });
            assert!(visits <= most / 20);
            if !budget.is_spent() {
                break;
            }
            let changed = BTreeSet::from_iter((0..most / 20).map(|_| toggle(&mut present)));
            assert_eq!(
                minor(),
                &changed & &present,
                "a minor visits just the new entries"
            );
            unvisited.retain(|item| !changed.contains(item));
        }
        assert_eq!(unvisited, BTreeSet::new());

        let removed = shards.sweep(&mut Budget::new(Scope::Whole), |_, _| None);
        assert_eq!(removed, present.len());
        assert_eq!(shards.lock(0).buckets.0.len(), 0);
    }
}
