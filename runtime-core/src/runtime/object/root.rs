//! References that last across collections.

use super::reference::Ref;
use crate::runtime::class::{Extends, Managed, Object};
use crate::runtime::error::{Error, wrong_runtime};
use crate::runtime::roots::{Lease, RootSlot};
use crate::runtime::state::Mutator;
use std::fmt;
use std::marker::PhantomData;

/// Keeps an object alive across collections.
///
/// It is one word, and costs a few plain instructions to make and drop. Any thread can share, send,
/// clone and drop it. [`Ref`] has an example.
pub struct Root<T = Object> {
    pub(crate) slot: RootSlot,
    kind: PhantomData<fn(T) -> T>,
}

impl<T: Managed> Root<T> {
    /// # Safety
    /// The slot follows a `T`.
    #[inline(always)]
    unsafe fn new(slot: RootSlot) -> Self {
        Self {
            slot,
            kind: PhantomData,
        }
    }

    /// The object, at its present address.
    ///
    /// # Panics
    /// If `mutator` is attached to another runtime.
    #[inline(always)]
    #[track_caller]
    pub fn get<'m>(&self, mutator: &'m Mutator) -> Ref<'m, T> {
        let Some(object) = self.try_get(mutator) else {
            wrong_runtime()
        };
        object
    }

    /// The object, or `None` if `mutator` is attached to another runtime.
    #[inline(always)]
    pub fn try_get<'m>(&self, mutator: &'m Mutator) -> Option<Ref<'m, T>> {
        // SAFETY: a mutator that can be borrowed is running, and the slot follows a `T`.
        unsafe { Some(Ref::new(self.slot.borrow().get(&mutator.lease)?, mutator)) }
    }

    /// Holds `object` from now on. Clones keep the object that they had.
    #[inline]
    pub fn set(&mut self, object: Ref<'_, impl Extends<T>>) {
        *self = object.upcast_to().root();
    }

    /// Forgets the object's type.
    #[inline]
    pub fn upcast(self) -> Root {
        // SAFETY: every object is an `Object`.
        unsafe { Root::new(self.slot) }
    }

    /// The same root, typed as one of its superclasses.
    #[inline]
    pub fn upcast_to<A: Managed>(self) -> Root<A>
    where
        T: Extends<A>,
    {
        // SAFETY: every `T` is an `A`.
        unsafe { Root::new(self.slot) }
    }
}

/// It counts references, as an `Arc` does, and so needs no mutator.
impl<T> Clone for Root<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self {
            slot: self.slot.clone(),
            kind: PhantomData,
        }
    }
}

impl<T> fmt::Debug for Root<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Root<{}>", std::any::type_name::<T>())
    }
}

impl<T: Managed> Ref<'_, T> {
    /// Keeps the object alive, and follows it when it moves.
    ///
    /// # Panics
    /// Where [`try_root`](Self::try_root) fails.
    #[inline(always)]
    pub fn root(self) -> Root<T> {
        #[cold]
        fn refused() -> ! {
            panic!("the system refused memory for a root")
        }
        self.try_root().unwrap_or_else(|_| refused())
    }

    /// Like [`root`](Self::root), for a program that must survive the system's running out of memory.
    ///
    /// # Errors
    /// [`Error::Heap`] if there is no room for a root, and the system refuses more. Roots lie outside
    /// the heap, and do not count towards its limit.
    #[inline(always)]
    pub fn try_root(self) -> Result<Root<T>, Error> {
        match self.mutator.lease.fill(self.object) {
            // SAFETY: the object is a `T`.
            Some(slot) => Ok(unsafe { Root::new(slot) }),
            None => Err(Error::refused(Lease::CHUNK_SIZE)),
        }
    }
}
