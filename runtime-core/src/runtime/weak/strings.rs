//! The table of interned strings: weak keys with no values, found by their text.

use super::Address;
use super::hash::Shards;
use super::list::{Budget, Refused};
use alloc_point::Scope;
use foldhash::fast::RandomState;
use std::hash::{BuildHasher, Hash, Hasher};

/// A text's hash. It is seeded, since texts that share Java's `hashCode` are easy to write down.
#[derive(Clone, Copy)]
pub(crate) struct TextHash(u64);

impl TextHash {
    #[inline]
    fn shard(self) -> usize {
        (self.0 >> 32) as usize
    }

    #[inline]
    fn within_shard(self) -> u32 {
        self.0 as u32
    }
}

#[derive(Default)]
pub(crate) struct Strings {
    shards: Shards<Address>,
    seed: RandomState,
}

impl Strings {
    #[inline]
    pub(crate) fn hash<U: Hash>(&self, units: &[U]) -> TextHash {
        let mut hasher = self.seed.build_hasher();
        U::hash_slice(units, &mut hasher);
        TextHash(hasher.finish())
    }

    /// The string with this hash that `matches`.
    #[inline]
    pub(crate) fn find(
        &self,
        hash: TextHash,
        matches: impl Fn(Address) -> bool,
    ) -> Option<Address> {
        let table = self.shards.lock(hash.shard());
        let index = table.find(hash.within_shard(), |&string| matches(string))?;
        Some(*table.get(index))
    }

    /// As [`find`](Self::find), but adds `string` if there is none.
    #[inline]
    pub(crate) fn find_or_add(
        &self,
        hash: TextHash,
        matches: impl Fn(Address) -> bool,
        string: Address,
    ) -> Result<Option<Address>, Refused> {
        let mut table = self.shards.lock(hash.shard());
        match table.find(hash.within_shard(), |&string| matches(string)) {
            Some(index) => Ok(Some(*table.get(index))),
            None => table.insert(hash.within_shard(), string).map(|()| None),
        }
    }

    pub(super) fn rewind(&self, scope: Scope) {
        self.shards.rewind(scope);
    }

    /// Updates the next piece, and counts the strings that have died.
    pub(super) fn sweep(
        &self,
        budget: &mut Budget,
        survivor: impl Fn(Address) -> Option<Address>,
    ) -> usize {
        self.shards.sweep(budget, |string, hash| {
            *string = survivor(*string)?;
            Some(hash)
        })
    }
}
