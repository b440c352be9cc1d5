//! Maps with weak keys.

use crate::runtime::roots::TableId;
use crate::runtime::weak::{Held, Map, Tables};
use crate::{Error, Managed, Mutator, Object, Ref, Runtime, Store, Value};
use std::fmt;
use std::marker::PhantomData;

/// Finds values by the identity of their keys, and keeps each value only while its key is alive.
///
/// It acts as one more field of type `V` on every object, so `V` is a managed type,
/// [`Tagged`](crate::Tagged) or a primitive. A value does not keep its own key alive: the entries are
/// ephemerons.
///
/// Threads can share a map. It does not keep its runtime alive, so it can be put in a
/// [`Data`](crate::Data). Once it is dropped, it keeps no values.
///
/// ```
/// use runtime_core::{Config, Runtime, Str, WeakMap};
///
/// let runtime = Runtime::new(Config::default())?;
/// let (mut m, uses) = (runtime.attach("main")?, WeakMap::<Str, u32>::new(&runtime));
/// let key = m.alloc_string("key")?;
/// uses.insert(key, 7)?;
/// assert_eq!(uses.get(key), 7);
/// m.collect()?;
/// assert!(uses.is_empty());
/// # Ok::<(), runtime_core::Error>(())
/// ```
pub struct WeakMap<K = Object, V = Object> {
    map: Map,
    runtime: TableId,
    types: PhantomData<fn(&mut K, &mut V)>,
}

impl<K: Managed, V: Value> WeakMap<K, V> {
    /// An empty map for the objects of `runtime`.
    pub fn new(runtime: &Runtime) -> Self {
        Self {
            map: Map::new(V::TYPE),
            runtime: runtime.model().roots.id,
            types: PhantomData,
        }
    }

    /// Gives the key this value, in place of any other.
    ///
    /// # Errors
    /// [`Error::WrongRuntime`], or [`Error::Heap`] if the system has no memory for the entry.
    pub fn insert(&self, key: Ref<'_, K>, value: impl Store<V>) -> Result<(), Error> {
        let (mutator, model) = (key.mutator, key.mutator.model());
        let value = value
            .resolve(mutator)
            .filter(|_| self.runtime == model.roots.id);
        let value = Held::new(V::encode(value.ok_or(Error::WrongRuntime)?));
        // SAFETY: the value has the map's type, and is of this runtime.
        let former = unsafe {
            model
                .weak
                .ephemerons
                .insert(&self.map, key.object.into(), value)
        }?;
        // A replaced entry is young again, so it must bring the next minor collection on too.
        mutator.charge(Tables::ENTRY_COST);
        model.weak.count_removed(former.is_some().into());
        Ok(())
    }

    /// The key's value. With no entry it is what a new field holds: `None`, constant 0 or zero.
    #[inline]
    pub fn get<'m>(&self, key: Ref<'m, K>) -> V::Read<'m> {
        // SAFETY: it has just come from this map.
        unsafe { Self::decode(self.find(key), key.mutator) }
    }

    /// Whether the key has an entry.
    #[inline]
    pub fn contains_key(&self, key: Ref<'_, K>) -> bool {
        self.find(key).is_some()
    }

    /// Removes the key's entry, and gives what [`get`](Self::get) would have.
    pub fn remove<'m>(&self, key: Ref<'m, K>) -> V::Read<'m> {
        let tables = &key.mutator.model().weak;
        let value = tables.ephemerons.remove(&self.map, key.object.into());
        tables.count_removed(value.is_some().into());
        // SAFETY: it has just come from this map.
        unsafe { Self::decode(value, key.mutator) }
    }

    /// The number of entries, with those whose keys have died but have not been collected yet.
    pub fn len(&self) -> usize {
        self.map.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A key of another runtime leads to that runtime's table, where this map has no entries.
    #[inline]
    fn find(&self, key: Ref<'_, K>) -> Option<Held> {
        let ephemerons = &key.mutator.model().weak.ephemerons;
        ephemerons.get(&self.map, key.object.into())
    }

    /// # Safety
    /// `value` is that of a live key in this map and in `mutator`'s runtime, which has not polled since.
    #[inline]
    unsafe fn decode(value: Option<Held>, mutator: &Mutator) -> V::Read<'_> {
        // SAFETY: `insert` encoded it, and collections keep it while its key lives. Zero is a value
        // of every type.
        unsafe { V::decode(value.unwrap_or(Held::ZERO).raw(), mutator) }
    }
}

impl<K, V> fmt::Debug for WeakMap<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WeakMap")
            .field("len", &self.map.len())
            .finish_non_exhaustive()
    }
}
