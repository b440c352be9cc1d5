//! References that borrow a mutator, and type tests.

use crate::runtime::class::{ClassData, Extends, Form, Managed, Object, RustType};
use crate::runtime::error::{ClassName, Error};
use crate::runtime::layout::{ClassWord, Header};
use crate::runtime::state::Mutator;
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
/// an allocation that may collect,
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

    /// The same object as one of its superclasses.
    #[inline(always)]
    pub fn upcast_to<A: Managed>(self) -> Ref<'m, A>
    where
        T: Extends<A>,
    {
        // SAFETY: every `T` is an `A`.
        unsafe { Ref::new(self.object, self.mutator) }
    }

    /// The same object as a `U`, if it is one. It takes constant time.
    ///
    /// ```
    /// use runtime_core::{Config, Runtime, Str, class};
    ///
    /// class! {
    ///     struct Animal {}
    ///     struct Dog: Animal {}
    /// }
    ///
    /// let runtime = Runtime::new(Config::default())?;
    /// let m = runtime.attach("main")?;
    /// let object = m.alloc(&runtime.class::<Dog>()?)?.upcast();
    /// assert!(object.downcast::<Animal>().is_some());
    /// assert!(object.downcast::<Str>().is_none());
    /// # Ok::<(), runtime_core::Error>(())
    /// ```
    #[inline(always)]
    pub fn downcast<U: Managed>(self) -> Option<Ref<'m, U>> {
        let is_one = match const { &U::FORM } {
            Form::Str => self.class_word() == ClassWord::STR,
            _ => self.class_data().is_a(const { &RustType::of::<U>() }),
        };
        // SAFETY: just checked.
        is_one.then(|| unsafe { Ref::new(self.object, self.mutator) })
    }

    /// Like [`downcast`](Self::downcast), with an error. Neither allocates.
    ///
    /// # Errors
    /// [`Error::WrongClass`] if it is not a `U`.
    #[inline]
    pub fn cast<U: Managed>(self) -> Result<Ref<'m, U>, Error> {
        let expected = ClassName::Rust(std::any::type_name::<U>);
        self.downcast()
            .ok_or_else(|| self.class_data().is_not(expected))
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

    #[inline(always)]
    pub(crate) fn class_data(self) -> &'m ClassData {
        // SAFETY: the object is from this runtime.
        unsafe { self.mutator.model().classes.get(self.class_word()) }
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
