//! The two ways to hold an object.

use crate::runtime::class::ClassData;
use crate::runtime::error::{Error, wrong_runtime};
use crate::runtime::layout::{ClassWord, Header};
use crate::runtime::object::Class;
use crate::runtime::object::{Managed, Object};
use crate::runtime::roots::RootSlot;
use crate::runtime::state::Mutator;
use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;
use std::ptr::NonNull;

/// An object's address, good until the thread next does anything that could collect.
///
/// It borrows the [`Mutator`], and all such calls take that mutably, so this compiles:
///
/// ```
/// # use runtime_core::{Config, Runtime};
/// # let mut m = Runtime::new(Config::default())?.attach("main")?;
/// let kept = m.new_string("kept")?.root();
/// m.collect()?;
/// assert_eq!(kept.get(&m).to_string(), "kept");
/// # Ok::<(), runtime_core::Error>(())
/// ```
///
/// Without the root, a reference cannot be kept across a collection,
///
/// ```compile_fail,E0499
/// # fn stale(m: &mut runtime_core::Mutator) -> Result<String, runtime_core::Error> {
/// let stale = m.new_string("stale")?;
/// m.collect()?;
/// Ok(stale.to_string())
/// # }
/// ```
///
/// an allocation,
///
/// ```compile_fail,E0502
/// # use runtime_core::{Error, Mutator, Root, Str};
/// # fn stale(m: &mut Mutator, root: &Root<Str>) -> Result<String, Error> {
/// let stale = root.get(m);
/// m.new_string("may collect")?;
/// Ok(stale.to_string())
/// # }
/// ```
///
/// or a poll, and nor can a view of the object's contents.
///
/// ```compile_fail,E0502
/// # use runtime_core::{Mutator, Root, Str};
/// # fn stale(m: &mut Mutator, root: &Root<Str>) -> usize {
/// let stale = root.get(m).text();
/// m.poll();
/// stale.len()
/// # }
/// ```
///
/// It cannot enter a blocked region either.
///
/// ```compile_fail,E0502
/// # use runtime_core::{Mutator, Root, Str};
/// # fn stale(m: &mut Mutator, root: &Root<Str>) -> String {
/// let stale = root.get(m);
/// m.blocked(|| stale.to_string())
/// # }
/// ```
pub struct Ref<'m, T = Object> {
    pub(crate) object: NonNull<Header>,
    pub(crate) mutator: &'m Mutator,
    /// Invariant, since subtypes such as `fn` pointers have different `TypeId`s.
    kind: PhantomData<fn(T) -> T>,
}

impl<'m, T: Managed> Ref<'m, T> {
    /// # Safety
    /// `object` is the present address of a `T` in `mutator`'s runtime.
    #[inline(always)]
    pub(crate) unsafe fn new(object: NonNull<Header>, mutator: &'m Mutator) -> Self {
        Self {
            object,
            mutator,
            kind: PhantomData,
        }
    }

    /// Keeps the object alive, and follows it when it moves.
    #[inline(always)]
    pub fn root(self) -> Root<T> {
        Root {
            slot: self.mutator.lease.fill(self.object),
            kind: PhantomData,
        }
    }

    /// The mutator that it borrows, for reading roots while a new object holds the mutable borrow.
    #[inline(always)]
    pub fn mutator(self) -> &'m Mutator {
        self.mutator
    }

    /// Forgets the object's type.
    #[inline(always)]
    pub fn upcast(self) -> Ref<'m> {
        // SAFETY: every object is an `Object`.
        unsafe { Ref::new(self.object, self.mutator) }
    }

    /// The same object as a `U`.
    ///
    /// # Errors
    /// [`Error::WrongClass`] if it is not one.
    #[inline]
    pub fn cast<U: Managed>(self) -> Result<Ref<'m, U>, Error> {
        self.check(TypeId::of::<U>())?;
        // SAFETY: just checked.
        Ok(unsafe { Ref::new(self.object, self.mutator) })
    }

    /// The object's class.
    pub fn class(self) -> Class<T> {
        // SAFETY: the word is from this runtime, and its objects are `T`s.
        unsafe { Class::new(self.mutator.runtime().clone(), self.class_word()) }
    }

    /// Whether both are the same object: Java's `==`.
    #[inline]
    pub fn is<U>(self, other: Ref<'_, U>) -> bool {
        self.object == other.object
    }

    #[inline(always)]
    pub(crate) fn header(self) -> &'m Header {
        // SAFETY: the object stays in place for `'m`, and only its atomic lock word changes.
        unsafe { self.object.as_ref() }
    }

    #[inline(always)]
    pub(crate) fn class_word(self) -> ClassWord {
        self.header().class
    }

    #[inline]
    pub(crate) fn class_data(self) -> &'m ClassData {
        // SAFETY: the object is from this runtime.
        unsafe { self.mutator.model().classes.get(self.class_word()) }
    }

    #[inline]
    pub(crate) fn check(self, target: TypeId) -> Result<(), Error> {
        if target == TypeId::of::<Object>() || self.class_data().rust_type == target {
            Ok(())
        } else {
            Err(self.wrong_class())
        }
    }

    #[cold]
    pub(crate) fn wrong_class(self) -> Error {
        Error::WrongClass(self.class_data().name.clone())
    }

    /// # Safety
    /// The offset lies within the object.
    #[inline(always)]
    pub(crate) unsafe fn slot(self, offset: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { self.object.cast::<u8>().add(offset).as_ptr() }
    }
}

impl<T> Clone for Ref<'_, T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<'_, T> {}

impl<T: Managed> fmt::Debug for Ref<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{:p}", self.class_data().name, self.object)
    }
}

/// Keeps an object alive across collections.
///
/// It is one word, costs a few plain instructions to make and drop, and can be shared with, sent to
/// and dropped on any thread. [`Ref`] has an example.
pub struct Root<T = Object> {
    pub(crate) slot: RootSlot,
    kind: PhantomData<fn(T) -> T>,
}

impl<T: Managed> Root<T> {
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
}

impl<T> fmt::Debug for Root<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Root<{}>", std::any::type_name::<T>())
    }
}
