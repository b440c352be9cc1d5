//! Runs of elements, in arrays and tails.

use super::place::Place;
use super::reference::Ref;
use super::value::{Store, Value};
use crate::runtime::error::Error;
use intrinsics::{Element, Racy, array};
use std::fmt;
use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};

/// Some adjacent elements of an [`Array`](crate::Array), or of an instance's [tail](Ref::tail). It
/// borrows the mutator, as a [`Ref`] does.
///
/// Another thread may be writing the elements. Each one is read and written whole.
///
/// ```
/// use runtime_core::{Array, Config, Runtime, Str};
///
/// let runtime = Runtime::new(Config::default())?;
/// let m = runtime.attach("main")?;
/// let names = m.alloc_array(&runtime.class::<Array<Str>>()?, 4)?;
/// names.slice(..2)?.fill(m.alloc_string("x")?)?;
/// names.slice(1..)?.copy_from(names.slice(..3)?)?;
/// assert_eq!(names.iter().flatten().count(), 3);
/// # Ok::<(), runtime_core::Error>(())
/// ```
pub struct Slice<'m, T> {
    object: Ref<'m>,
    first: *mut u8,
    length: usize,
    element: PhantomData<fn(T) -> T>,
}

/// Evaluates `$body` with `$U` as an integer as wide as a `$T`.
macro_rules! with_integer {
    ($T:ty as $U:ident => $body:expr) => {
        match <$T>::TYPE.size() {
            1 => {
                type $U = u8;
                $body
            }
            2 => {
                type $U = u16;
                $body
            }
            4 => {
                type $U = i32;
                $body
            }
            _ => {
                type $U = i64;
                $body
            }
        }
    };
}

impl<'m, T: Value> Slice<'m, T> {
    /// # Safety
    /// `object` has `length` elements from `first`, which hold and accept every `T`.
    #[inline(always)]
    pub(crate) unsafe fn new(object: Ref<'m>, first: *mut u8, length: usize) -> Self {
        Self {
            object,
            first,
            length,
            element: PhantomData,
        }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.length
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.length == 0
    }

    /// Reads an element, or gives `None` if there is none at `index`.
    #[inline(always)]
    pub fn get(self, index: usize) -> Option<T::Read<'m>> {
        // SAFETY: in bounds.
        (index < self.length).then(|| unsafe { self.place_unchecked(index) }.load())
    }

    /// Like [`get`](Self::get), with an error.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`].
    #[inline(always)]
    pub fn load(self, index: usize) -> Result<T::Read<'m>, Error> {
        Ok(self.place(index)?.load())
    }

    /// Writes an element.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`] or [`Error::WrongRuntime`].
    #[inline(always)]
    pub fn store(self, index: usize, value: impl Store<T>) -> Result<(), Error> {
        let value = self.resolve(value)?;
        self.place(index)?.store(value);
        Ok(())
    }

    /// Like [`Ref::swap`], for an element.
    ///
    /// # Errors
    /// As for [`store`](Self::store).
    #[inline]
    pub fn swap(self, index: usize, value: impl Store<T>) -> Result<T::Read<'m>, Error> {
        Ok(self.place(index)?.swap(self.resolve(value)?))
    }

    /// Like [`Ref::compare_and_set`], for an element.
    ///
    /// # Errors
    /// As for [`store`](Self::store). The inner result says whether the values matched.
    #[inline]
    pub fn compare_and_set(
        self,
        index: usize,
        expected: impl Store<T>,
        new: impl Store<T>,
    ) -> Result<Result<T::Read<'m>, T::Read<'m>>, Error> {
        Ok(self
            .place(index)?
            .compare_and_set(self.resolve(expected)?, self.resolve(new)?))
    }

    /// The elements in `range`.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`].
    #[inline]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self, Error> {
        let range = bounds(range, self.length)?;
        // SAFETY: they are some of these.
        Ok(unsafe {
            Self::new(
                self.object,
                self.first.add(range.start * T::TYPE.size()),
                range.len(),
            )
        })
    }

    /// Sets every element to `value`.
    ///
    /// No other thread can collect meanwhile, so fill many megabytes in pieces, and poll in between.
    ///
    /// # Errors
    /// [`Error::WrongRuntime`].
    #[inline]
    pub fn fill(self, value: impl Store<T>) -> Result<(), Error> {
        let value = self.resolve(value)?;
        if T::TYPE.is_traced() {
            self.store_each(T::referent(value).is_some(), 0..self.length, |_| value);
        } else {
            // SAFETY: a primitive is as wide as `U`, and the bits are a `T`.
            with_integer!(T as U => unsafe {
                array::fill(self.racy::<U>(), std::mem::transmute_copy(&T::encode(value)));
            });
        }
        Ok(())
    }

    /// Copies `source` to the start of this slice. They may overlap: `System.arraycopy`.
    ///
    /// Like [`fill`](Self::fill), it does not poll.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`] if `source` is longer, or [`Error::WrongRuntime`].
    #[inline]
    pub fn copy_from(self, source: Slice<'_, T>) -> Result<(), Error> {
        let object = source
            .object
            .lend_to(self.object.mutator)
            .ok_or(Error::WrongRuntime)?;
        let (from, to) = (Slice { object, ..source }, self.slice(..source.length)?);
        // SAFETY: the indexes are those of both slices.
        let load = |index| unsafe { from.place_unchecked(index) }.load();
        if !T::TYPE.is_traced() {
            // SAFETY: a primitive is as wide as `U`, and each element gets the bits of a `T`.
            with_integer!(T as U => unsafe { array::copy(from.racy::<U>(), to.racy::<U>()) })
                .expect("the lengths are equal");
        } else if to.first <= from.first {
            to.store_each(true, 0..to.length, load);
        } else {
            to.store_each(true, (0..to.length).rev(), load);
        }
        Ok(())
    }

    /// Stores `value(index)` at each of `indexes`, which are in bounds. It asks once whether they need
    /// the barrier.
    #[inline(always)]
    fn store_each(
        self,
        may_refer: bool,
        indexes: impl Iterator<Item = usize>,
        value: impl Fn(usize) -> T::Read<'m>,
    ) {
        // SAFETY: the object is of this heap, the indexes are in bounds, and nothing here polls.
        unsafe {
            if may_refer
                && self
                    .object
                    .mutator
                    .heap
                    .is_watched(self.object.object.cast())
            {
                indexes.for_each(|index| self.place_unchecked(index).store(value(index)));
            } else {
                indexes.for_each(|index| self.place_unchecked(index).store_unwatched(value(index)));
            }
        }
    }

    /// # Safety
    /// `T` is a primitive as wide as `U`, and only the bits of `T`s are stored.
    #[inline(always)]
    unsafe fn racy<U: Element>(self) -> Racy<'m, U> {
        debug_assert_eq!(T::TYPE.size(), size_of::<U>());
        // SAFETY: the elements are aligned, stay in place for `'m`, and are only accessed atomically.
        unsafe { Racy::from_raw_parts(self.first.cast(), self.length) }
    }

    #[inline(always)]
    fn resolve(self, value: impl Store<T>) -> Result<T::Read<'m>, Error> {
        match value.resolve(self.object.mutator) {
            Some(value) => Ok(value),
            None => Err(Error::WrongRuntime),
        }
    }

    #[inline(always)]
    fn place(self, index: usize) -> Result<Place<'m, T>, Error> {
        let length = self.length;
        if index >= length {
            return Err(Error::OutOfBounds { index, length });
        }
        // SAFETY: just checked.
        Ok(unsafe { self.place_unchecked(index) })
    }

    /// # Safety
    /// `index` is in bounds.
    #[inline(always)]
    unsafe fn place_unchecked(self, index: usize) -> Place<'m, T> {
        // SAFETY: it is an element, and all that is stored has been resolved against its mutator.
        unsafe { Place::new(self.object, self.first.add(index * T::TYPE.size()), false) }
    }
}

/// `range`, if it lies within `length` elements. The error names the bound that does not.
#[inline]
pub(super) fn bounds(range: impl RangeBounds<usize>, length: usize) -> Result<Range<usize>, Error> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => length,
    };
    if end > length {
        Err(Error::OutOfBounds { index: end, length })
    } else if start > end {
        Err(Error::OutOfBounds {
            index: start,
            length: end,
        })
    } else {
        Ok(start..end)
    }
}

impl<T> Clone for Slice<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Slice<'_, T> {}

impl<'m, T: Value<Read<'m>: fmt::Debug>> fmt::Debug for Slice<'m, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(*self).finish()
    }
}

impl<'m, T: Value> IntoIterator for Slice<'m, T> {
    type Item = T::Read<'m>;
    type IntoIter = Iter<'m, T>;

    #[inline]
    fn into_iter(self) -> Iter<'m, T> {
        Iter {
            slice: self,
            left: 0..self.length,
        }
    }
}

/// Reads each element of an array or a [`Slice`] in turn.
pub struct Iter<'m, T> {
    slice: Slice<'m, T>,
    left: Range<usize>,
}

impl<'m, T: Value> Iter<'m, T> {
    #[inline(always)]
    fn read(
        &mut self,
        step: impl FnOnce(&mut Range<usize>) -> Option<usize>,
    ) -> Option<T::Read<'m>> {
        // SAFETY: `left` has only indexes that are in bounds.
        Some(unsafe { self.slice.place_unchecked(step(&mut self.left)?) }.load())
    }
}

impl<'m, T: Value> Iterator for Iter<'m, T> {
    type Item = T::Read<'m>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.read(Range::next)
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<Self::Item> {
        self.read(|left| left.nth(n))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

impl<T: Value> DoubleEndedIterator for Iter<'_, T> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        self.read(Range::next_back)
    }
}

impl<T: Value> ExactSizeIterator for Iter<'_, T> {}
impl<T: Value> FusedIterator for Iter<'_, T> {}

impl<T> fmt::Debug for Iter<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Iter").field(&self.left).finish()
    }
}
