//! Arrays.

use crate::runtime::error::Error;
use crate::runtime::layout::Type;
use crate::runtime::layout::{Header, Sequence};
use crate::runtime::object::Class;
use crate::runtime::object::Ref;
use crate::runtime::object::{Array, Assign, Primitive, Value};
use crate::runtime::state::Mutator;
use intrinsics::PaddedRacy;
use std::ptr::NonNull;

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
            let object = self.allocate_array(class, T::TYPE, length)?;
            Ok(Ref::new(object, self))
        }
    }

    /// # Safety
    /// `class` is of arrays of `element`.
    #[inline(always)]
    pub(crate) unsafe fn allocate_array<T>(
        &mut self,
        class: &Class<T>,
        element: Type,
        length: usize,
    ) -> Result<NonNull<Header>, Error> {
        if self.runtime != class.runtime {
            return Err(Error::WrongRuntime);
        }
        // SAFETY: the class is this runtime's, and zero is a valid element.
        unsafe {
            let object = self.allocate_sequence(class.word, length, element, length as u32)?;
            Sequence::elements::<u8>(object).write_bytes(0, length * element.size());
            Ok(object)
        }
    }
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

    /// Reads an element.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`].
    #[inline(always)]
    pub fn load(self, index: usize) -> Result<T::Read<'m>, Error> {
        // SAFETY: the elements are `T`s.
        Ok(unsafe { T::read(self.element(index)?, false, self.mutator) })
    }

    /// Writes an element.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`] or [`Error::WrongRuntime`].
    #[inline(always)]
    pub fn store(self, index: usize, value: impl Assign<T>) -> Result<(), Error> {
        let Some(value) = value.resolve(self.mutator) else {
            return Err(Error::WrongRuntime);
        };
        // SAFETY: the elements are `T`s, and the value is one of the same runtime.
        unsafe { T::write(self.element(index)?, false, value) };
        Ok(())
    }

    /// Reads each element in turn.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = T::Read<'m>> {
        (0..self.len()).map_while(move |index| self.load(index).ok())
    }

    #[inline(always)]
    fn element(self, index: usize) -> Result<*mut u8, Error> {
        let length = self.len();
        if index >= length {
            return Err(Error::OutOfBounds { index, length });
        }
        // SAFETY: in bounds.
        Ok(unsafe { Sequence::elements::<u8>(self.object).add(index * T::TYPE.size()) })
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
