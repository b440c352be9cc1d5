//! Objects that stay where they are.

use crate::runtime::layout::{Sequence, Shape, Type};
use crate::runtime::state::Model;
use crate::runtime::weak::Address;
use crate::{Managed, Mutator, Primitive, Ref, Root};
use alloc_point::Pinned;
use intrinsics::Racy;
use std::fmt;
use std::ptr::NonNull;

/// Keeps an object alive and at its address, and so keeps the runtime too. Any thread may drop it.
///
/// The elements of a pinned array can be used while [blocked](Mutator::blocked), as I/O needs.
///
/// ```
/// use runtime_core::{Array, Config, Runtime, intrinsics};
///
/// let runtime = Runtime::new(Config::default())?;
/// let mut m = runtime.attach("main")?;
/// let buffer = m.new_array(&runtime.class::<Array<u8>>()?, 5)?.pin();
/// m.blocked(|| intrinsics::array::copy(b"hello", buffer.elements().unwrap())).unwrap();
/// assert_eq!(buffer.get(&m).cast::<Array<u8>>()?.load(4)?, b'o');
/// # Ok::<(), runtime_core::Error>(())
/// ```
///
/// They cannot outlive the pin.
///
/// ```compile_fail,E0505
/// # fn stale(buffer: runtime_core::Pin) -> usize {
/// let stale = buffer.elements::<u8>().unwrap();
/// drop(buffer);
/// stale.len()
/// # }
/// ```
#[must_use = "dropping it unpins the object at once"]
pub struct Pin {
    object: Address,
    /// The heap does not show its pins, so this is how `path_to` finds the object.
    root: Root,
    /// An array's element type and length.
    elements: Option<(Type, usize)>,
    _pinned: Pinned<Model>,
}

impl<T: Managed> Ref<'_, T> {
    /// Keeps the object alive and in place.
    pub fn pin(self) -> Pin {
        let elements = match self.class_data().shape {
            Shape::Array(element) => {
                // SAFETY: it is an array.
                Some((element, unsafe { Sequence::length(self.object) } as usize))
            }
            _ => None,
        };
        Pin {
            elements,
            object: self.object.into(),
            root: self.upcast().root(),
            _pinned: self.mutator.runtime().heap.pin(self.object.cast()),
        }
    }
}

impl Pin {
    /// The object.
    ///
    /// # Panics
    /// If `mutator` is attached to another runtime.
    #[inline]
    #[track_caller]
    pub fn get<'m>(&self, mutator: &'m Mutator) -> Ref<'m> {
        self.root.get(mutator)
    }

    /// The address of the object's header.
    #[inline]
    pub fn as_ptr(&self) -> NonNull<u8> {
        self.object.0
    }

    /// The elements, for the kernels of [`intrinsics::array`] or, by their address, for foreign code.
    /// It is `None` unless the object is an array of `T`.
    #[inline]
    pub fn elements<T: Primitive>(&self) -> Option<Racy<'_, T>> {
        let (_, length) = self.elements.filter(|&(element, _)| element == T::TYPE)?;
        // SAFETY: the pin keeps the array and its heap in place. No collection writes its
        // elements, and mutators access those atomically.
        Some(unsafe { Racy::from_raw_parts(Sequence::elements(self.object.header()), length) })
    }
}

impl fmt::Debug for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pin").field(&self.object.0).finish()
    }
}
