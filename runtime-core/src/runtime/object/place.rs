//! One field or element. Every load and store goes through here, and so through the write barrier.

use super::reference::Ref;
use super::value::Value;
use crate::runtime::class::ClassData;
use crate::runtime::layout::Header;
use crate::runtime::state::Mutator;
use barriers::{Scalar, Volatile};
use std::ptr::{self, NonNull};

/// # Safety
/// `slot` is a field of type `T` that stays in place for `'a`.
#[inline(always)]
pub(super) unsafe fn cell<'a, T: Scalar>(slot: *mut u8) -> &'a Volatile<T> {
    // SAFETY: fields are aligned to their size, and every access to one is atomic.
    unsafe { Volatile::from_ptr(slot.cast()).unwrap_unchecked() }
}

/// What a slot is part of.
#[derive(Clone, Copy)]
enum Holder<'m> {
    Object(NonNull<Header>),
    Class(&'m ClassData),
}

/// A slot that holds a `T`. The values given to it are of its mutator's runtime.
pub(crate) struct Place<'m, T: Value> {
    /// Not a reference, since the barrier's log keeps it for the collector.
    slot: NonNull<T::Raw>,
    is_volatile: bool,
    holder: Holder<'m>,
    mutator: &'m Mutator,
}

impl<'m, T: Value> Place<'m, T> {
    /// # Safety
    /// `slot` lies in `object` and holds a `T`. The caller stores only values that the slot accepts,
    /// from the same runtime.
    #[inline(always)]
    pub(crate) unsafe fn new(object: Ref<'m>, slot: *mut u8, is_volatile: bool) -> Self {
        Self {
            // SAFETY: it lies in an object.
            slot: unsafe { NonNull::new_unchecked(slot.cast()) },
            is_volatile,
            holder: Holder::Object(object.object),
            mutator: object.mutator,
        }
    }

    /// # Safety
    /// As for [`new`](Self::new), of the static field at `offset` in a class of `mutator`'s runtime.
    #[inline(always)]
    pub(super) unsafe fn of_class(
        mutator: &'m Mutator,
        class: &'m ClassData,
        offset: usize,
        is_volatile: bool,
    ) -> Self {
        Self {
            // SAFETY: the field exists.
            slot: unsafe { NonNull::new_unchecked(class.statics.as_ptr().add(offset).cast()) },
            is_volatile,
            holder: Holder::Class(class),
            mutator,
        }
    }

    #[inline(always)]
    fn cell(&self) -> &'m Volatile<T::Raw> {
        // SAFETY: promised to the constructor, and nothing moves for `'m`.
        unsafe { cell(self.slot.as_ptr().cast()) }
    }

    /// `raw` has just been read from the slot.
    #[inline(always)]
    fn decode(&self, raw: T::Raw) -> T::Read<'m> {
        // SAFETY: the slot holds a `T` of this runtime (object.type, object.runtime).
        unsafe { T::decode(raw, self.mutator) }
    }

    #[inline(always)]
    pub(super) fn load(&self) -> T::Read<'m> {
        self.decode(match (self.is_volatile, T::TYPE.is_traced()) {
            (true, _) => self.cell().load(),
            // ORDERING: Acquire pairs with the Release in `store_unwatched` (object.publish).
            (false, true) => self.cell().load_acquire(),
            (false, false) => self.cell().load_plain(),
        })
    }

    #[inline(always)]
    pub(super) fn store(&self, value: T::Read<'m>) {
        self.barrier(value);
        // SAFETY: the barrier has run.
        unsafe { self.store_unwatched(value) }
    }

    /// # Safety
    /// The store needs no barrier, or has had it.
    #[inline(always)]
    pub(super) unsafe fn store_unwatched(&self, value: T::Read<'m>) {
        match (self.is_volatile, T::TYPE.is_traced()) {
            (true, _) => self.cell().store(T::encode(value)),
            // ORDERING: Release pairs with the Acquire in `load` (object.publish).
            (false, true) => self.cell().store_release(T::encode(value)),
            (false, false) => self.cell().store_plain(T::encode(value)),
        }
    }

    #[inline(always)]
    pub(super) fn swap(&self, value: T::Read<'m>) -> T::Read<'m> {
        self.barrier(value);
        self.decode(self.cell().swap(T::encode(value)))
    }

    #[inline(always)]
    pub(super) fn compare_and_set(
        &self,
        expected: T::Read<'m>,
        new: T::Read<'m>,
    ) -> Result<T::Read<'m>, T::Read<'m>> {
        self.barrier(new);
        let found = self
            .cell()
            .compare_and_set(T::encode(expected), T::encode(new));
        found
            .map(|raw| self.decode(raw))
            .map_err(|raw| self.decode(raw))
    }

    /// Tells the collector that `value` is about to be stored, if it is a reference (object.barrier).
    #[inline(always)]
    pub(crate) fn barrier(&self, value: T::Read<'m>) {
        let Some(new) = T::referent(value) else {
            return;
        };
        let (slot, mutator) = (self.slot.cast::<u8>(), self.mutator);
        match self.holder {
            // SAFETY: the slot lies in the object, and the store follows with no poll.
            Holder::Object(object) => unsafe {
                let old = move || {
                    let old = T::referent(T::decode(
                        cell::<T::Raw>(slot.as_ptr()).load_acquire(),
                        mutator,
                    ));
                    old.map_or(ptr::null_mut(), |old| old.object.as_ptr().cast())
                };
                mutator.write_barrier(object, (slot, T::TYPE), old, new.object.as_ptr().cast());
            },
            Holder::Class(class) => mutator.model().classes.mark_written(class),
        }
    }
}
