//! Arrays.

use super::allocate::{Allocator, new_sequence};
use super::class::Class;
use super::reference::Ref;
use super::slice::{Iter, Slice};
use super::value::{Primitive, Store, Value};
use crate::runtime::class::{Extends, Form, Managed, Object};
use crate::runtime::error::Error;
use crate::runtime::layout::{Header, Sequence, Type};
use crate::runtime::state::Mutator;
use intrinsics::PaddedRacy;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::ptr::NonNull;

/// An array of primitives, tagged values or nullable references.
///
/// Unlike Java's, an array of a subclass is not an array of its superclass, so a store needs no check.
#[derive(Debug)]
pub struct Array<T>(PhantomData<fn(T) -> T>);

// SAFETY: the elements are `T`s.
unsafe impl<T: Value> Managed for Array<T> {
    type Super = Object;
    const FORM: Form = Form::Array(T::TYPE);
}

// SAFETY: every object is an `Object`.
unsafe impl<T: Value> Extends<Object> for Array<T> {}

impl Mutator {
    /// Allocates an array of zeros or nulls. It may collect.
    ///
    /// ```
    /// use runtime_core::{Array, Config, Runtime, intrinsics};
    ///
    /// let runtime = Runtime::new(Config::default())?;
    /// let mut m = runtime.attach("main")?;
    /// let ints = m.new_array(&runtime.class::<Array<i32>>()?, 3)?;
    /// intrinsics::array::fill(ints.elements(), 7);
    /// ints.store(2, 9)?;
    /// assert!(intrinsics::array::equals(ints.elements(), &[7, 7, 9]));
    /// assert!(ints.load(3).is_err());
    /// # Ok::<(), runtime_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Heap`], [`Error::TooLong`] or [`Error::WrongRuntime`].
    #[inline]
    pub fn new_array<T: Value>(
        &mut self,
        class: &Class<Array<T>>,
        length: usize,
    ) -> Result<Ref<'_, Array<T>>, Error> {
        // SAFETY: the class is of arrays of `T`.
        unsafe {
            let object = allocate_array(&mut &mut *self, class, T::TYPE, length)?;
            Ok(Ref::new(object, self))
        }
    }

    /// Like [`new_array`](Self::new_array), but it never collects.
    ///
    /// # Errors
    /// Also [`Error::PollNeeded`], as for [`alloc`](Self::alloc).
    #[inline]
    pub fn alloc_array<T: Value>(
        &self,
        class: &Class<Array<T>>,
        length: usize,
    ) -> Result<Ref<'_, Array<T>>, Error> {
        // SAFETY: the class is of arrays of `T`.
        unsafe {
            Ok(Ref::new(
                allocate_array(&mut &*self, class, T::TYPE, length)?,
                self,
            ))
        }
    }
}

/// # Safety
/// `class` is of arrays of `element`.
#[inline(always)]
pub(crate) unsafe fn allocate_array<'m, T>(
    from: &mut impl Allocator<'m>,
    class: &Class<T>,
    element: Type,
    length: usize,
) -> Result<NonNull<Header>, Error> {
    if from.runtime != class.runtime {
        return Err(Error::WrongRuntime);
    }
    // SAFETY: the class is this runtime's, and zero is a valid element.
    unsafe { new_sequence(from, class.word, (length, element), length as u32, true) }
}

impl<'m, T: Value> Ref<'m, Array<T>> {
    /// The number of elements.
    #[inline(always)]
    pub fn len(self) -> usize {
        // SAFETY: it is an array.
        unsafe { Sequence::length(self.object) as usize }
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// All the elements, for [`fill`](Slice::fill) and [`copy_from`](Slice::copy_from).
    #[inline(always)]
    pub fn as_slice(self) -> Slice<'m, T> {
        // SAFETY: the elements are `T`s.
        unsafe { Slice::new(self.upcast(), Sequence::elements(self.object), self.len()) }
    }

    /// The elements in `range`.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`].
    #[inline]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Slice<'m, T>, Error> {
        self.as_slice().slice(range)
    }

    /// Reads an element.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`].
    #[inline(always)]
    pub fn load(self, index: usize) -> Result<T::Read<'m>, Error> {
        self.as_slice().load(index)
    }

    /// Writes an element.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`] or [`Error::WrongRuntime`].
    #[inline(always)]
    pub fn store(self, index: usize, value: impl Store<T>) -> Result<(), Error> {
        self.as_slice().store(index, value)
    }

    /// Reads each element in turn.
    #[inline]
    pub fn iter(self) -> Iter<'m, T> {
        self.as_slice().into_iter()
    }
}

impl<'m, T: Value> IntoIterator for Ref<'m, Array<T>> {
    type Item = T::Read<'m>;
    type IntoIter = Iter<'m, T>;

    #[inline]
    fn into_iter(self) -> Iter<'m, T> {
        self.iter()
    }
}

impl<'m, T: Primitive> Ref<'m, Array<T>> {
    /// The elements, for the kernels of [`intrinsics::array`]: equals, compare, hash, copy and fill.
    #[inline(always)]
    pub fn elements(self) -> PaddedRacy<'m, T> {
        // SAFETY: the elements are aligned to 8, stay in place for `'m`, and are only accessed
        // atomically. The heap keeps more than the padding readable after every object.
        unsafe { PaddedRacy::from_raw_parts(Sequence::elements(self.object), self.len()) }
    }
}
