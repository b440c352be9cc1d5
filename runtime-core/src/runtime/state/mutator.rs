//! An attached thread: safepoints and allocation.

use crate::runtime::error::Error;
use crate::runtime::layout::{ClassWord, Header, RawHeader, Sequence};
use crate::runtime::layout::{Packer, Type};
use crate::runtime::object::Class;
use crate::runtime::object::Ref;
use crate::runtime::object::{Form, Managed};
use crate::runtime::roots::Lease;
use crate::runtime::state::Model;
use crate::runtime::state::Runtime;
use alloc_point::Pool;
use monitors::Owner;
use std::fmt;
use std::ptr::NonNull;

/// A thread's access to a [`Runtime`]. Dropping it releases the thread's locks and detaches it.
///
/// Whatever can collect or wait takes `&mut self`, which ends every [`Ref`].
///
/// No other thread can collect until this one polls. Allocating polls often enough; a long loop that
/// does not allocate should call [`poll`](Self::poll), and anything that waits outside the runtime,
/// such as I/O or joining a thread, belongs in [`blocked`](Self::blocked).
///
/// It is `Send`, so a green thread can carry it between system threads.
pub struct Mutator {
    pub(crate) lease: Lease,
    pub(crate) owner: Owner,
    pub(crate) heap: alloc_point::Mutator<Model>,
    pub(crate) runtime: Runtime,
}

impl Mutator {
    pub(crate) fn attach(runtime: &Runtime, name: &str) -> Result<Self, Error> {
        let (heap, model) = (runtime.heap.attach(name), runtime.model());
        let owner = model
            .monitors
            .attach(name)
            .map_err(|_| Error::TooManyThreads)?;
        Ok(Self {
            // SAFETY: the fields after it keep the table alive.
            lease: unsafe { Lease::new(&model.roots) },
            owner,
            heap,
            runtime: runtime.clone(),
        })
    }

    /// The runtime that it is attached to.
    #[inline(always)]
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    #[inline(always)]
    pub(crate) fn model(&self) -> &Model {
        self.runtime.model()
    }

    /// Waits here if another thread wants to collect. Otherwise it is one load and one branch.
    #[inline]
    pub fn poll(&mut self) {
        self.heap.poll();
    }

    /// Runs `work` while other threads are free to collect.
    #[inline]
    pub fn blocked<R>(&mut self, work: impl FnOnce() -> R) -> R {
        self.heap.blocked(work)
    }

    /// Collects garbage now.
    ///
    /// # Errors
    /// [`Error::Heap`], if the heap does.
    pub fn collect(&mut self) -> Result<(), Error> {
        Ok(self.heap.collect()?)
    }

    /// Stops the other threads, and checks every object and root.
    ///
    /// # Errors
    /// [`Error::Heap`] for the first fault. Only unsafe code can cause one.
    pub fn verify(&mut self) -> Result<(), Error> {
        Ok(self.heap.verify()?)
    }

    /// Allocates an object whose fields are zero or null. It may collect.
    ///
    /// # Errors
    /// [`Error::Heap`] or [`Error::WrongRuntime`], or [`Error::WrongClass`] for a class of arrays or
    /// strings.
    #[inline(always)]
    pub fn new_object<T: Managed>(&mut self, class: &Class<T>) -> Result<Ref<'_, T>, Error> {
        let known_size = const {
            match T::FORM {
                Form::Instance(fields) => {
                    Some(size_of::<Header>() + Packer::new(fields, false).size)
                }
                _ => None,
            }
        };
        let size = known_size.unwrap_or(class.instance_size);
        if self.runtime != class.runtime {
            return self.new_object_slow(class);
        }
        // SAFETY: this heap stops threads only at polls, and `initialise` follows at once. The
        // class is this runtime's, and `size` is its size.
        unsafe {
            match self.heap.bump(size) {
                Some(bytes) => Ok(self.initialise(bytes, class, size)),
                None => self.new_object_slow(class),
            }
        }
    }

    /// It does the whole job, so that the caller keeps nothing in registers for it.
    #[cold]
    #[inline(never)]
    fn new_object_slow<T: Managed>(&mut self, class: &Class<T>) -> Result<Ref<'_, T>, Error> {
        if self.runtime != class.runtime {
            return Err(Error::WrongRuntime);
        }
        let size @ 1.. = class.instance_size else {
            return Err(Error::WrongClass(class.name().into()));
        };
        // SAFETY: as in `new_object`.
        unsafe {
            let bytes = self.heap.refill(size)?;
            Ok(self.initialise(bytes, class, size))
        }
    }

    /// # Safety
    /// `bytes` were just allocated for an instance of `class`, which is this runtime's.
    #[inline(always)]
    unsafe fn initialise<T: Managed>(
        &self,
        bytes: NonNull<u8>,
        class: &Class<T>,
        size: usize,
    ) -> Ref<'_, T> {
        // SAFETY: the writes cover `size` bytes, and zeros are valid fields.
        unsafe {
            bytes.cast().write(class.header);
            bytes
                .add(size_of::<Header>())
                .write_bytes(0, size - size_of::<Header>());
            Ref::new(bytes.cast(), self)
        }
    }

    /// Allocates an array or string whose length field is `stored_length`.
    ///
    /// # Safety
    /// That field and `class` describe `length` elements, which the caller initialises before any
    /// poll.
    #[inline(always)]
    pub(crate) unsafe fn allocate_sequence(
        &mut self,
        class: ClassWord,
        length: usize,
        element: Type,
        stored_length: u32,
    ) -> Result<NonNull<Header>, Error> {
        if length > Sequence::MAX_LENGTH {
            return Err(Error::TooLong(length));
        }
        let size = Sequence::size(length, element);
        // SAFETY: this heap stops threads only at polls. The writes lie within `size`, and the
        // caller does the rest.
        unsafe {
            let object = match self.heap.bump(size) {
                Some(bytes) => bytes.cast::<Header>(),
                None => self.heap.refill(size)?.cast(),
            };
            object.cast().write(RawHeader::fresh(class));
            // Padded kernels read the last word whole. With no elements, it is overwritten next.
            object.byte_add(size).cast::<u64>().sub(1).write(0);
            let sequence = object.cast::<Sequence>().as_ptr();
            (&raw mut (*sequence).length).write(stored_length);
            (&raw mut (*sequence).hash).write(0);
            Ok(object)
        }
    }
}

impl Drop for Mutator {
    fn drop(&mut self) {
        // SAFETY: the collector relocates or forgets every held lock, and this thread is running.
        unsafe { self.owner.exit_all() }
    }
}

impl fmt::Debug for Mutator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mutator")
            .field(&self.handle().name())
            .finish()
    }
}
