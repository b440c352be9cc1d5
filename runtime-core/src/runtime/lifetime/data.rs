//! Rust values that objects own.

use crate::runtime::layout::{DATA_SIZE, Header};
use crate::runtime::object::{Allocator, new_zeroed};
use crate::runtime::weak::{Owned, Payload};
use crate::{Class, Error, Extends, Form, Managed, Mutator, Object, Ref};
use std::marker::PhantomData;
use std::ptr::NonNull;

/// An object that owns a Rust value, such as bytecode or a file.
///
/// ```
/// use runtime_core::{Config, Data, Runtime, class};
///
/// class! {
///     struct Function { code: Data<Vec<u8>> }
/// }
///
/// let runtime = Runtime::new(Config::default())?;
/// let m = runtime.attach("main")?;
/// let function = m.alloc(&runtime.class::<Function>()?)?;
/// function.set(Function::code, m.alloc_data(&runtime.class()?, vec![1, 2])?);
/// assert_eq!(function.get(Function::code).unwrap().value()[1], 2);
/// # Ok::<(), runtime_core::Error>(())
/// ```
///
/// # Destructors
///
/// The value is dropped exactly once: after a collection finds the object dead, or with the runtime.
/// A thread that has just polled or collected drops it, as if in [`blocked`](Mutator::blocked), so the
/// destructor may sleep, drop roots and attach a mutator. A panic in it is caught. It must not wait for
/// a lock or monitor that a thread holds while it polls, since it may run on that very thread.
///
/// # Cycles
///
/// A [`Root`](crate::Root) in the value is a root like any other. If it leads back to the object,
/// both last as long as the runtime. Keep references in fields beside the data, or use a
/// [`Weak`](crate::Weak). A [`Runtime`](crate::Runtime), [`Class`], [`FieldId`](crate::FieldId) or
/// [`Pin`](crate::Pin) in the value keeps the runtime alive until a collection finds the object dead.
///
/// # What does not compile
///
/// Any thread may read or drop the value, so it must be `Send` and `Sync`.
///
/// ```compile_fail,E0277
/// fn shared(runtime: &runtime_core::Runtime) {
///     runtime.class::<runtime_core::Data<std::cell::Cell<i32>>>();
/// }
/// ```
///
/// A borrow of it cannot be kept across a poll.
///
/// ```compile_fail,E0502
/// # use runtime_core::{Data, Mutator, Root};
/// # fn stale(m: &mut Mutator, root: Root<Data<String>>) -> usize {
/// let stale = root.get(m).value();
/// drop(root);
/// m.poll();
/// stale.len()
/// # }
/// ```
#[derive(Debug)]
pub struct Data<T>(PhantomData<fn(T) -> T>);

// SAFETY: only `new_data` makes an object of this form, and gives it a `T`.
unsafe impl<T: Send + Sync + 'static> Managed for Data<T> {
    type Super = Object;
    const FORM: Form = Form::Data;
}

// SAFETY: every object is an `Object`.
unsafe impl<T: Send + Sync + 'static> Extends<Object> for Data<T> {}

impl Mutator {
    /// Allocates an object that owns `value`. It may collect.
    ///
    /// # Errors
    /// [`Error::Heap`] or [`Error::WrongRuntime`]. The value is then dropped like that of a dead object.
    #[inline]
    pub fn new_data<T: Send + Sync + 'static>(
        &mut self,
        class: &Class<Data<T>>,
        value: T,
    ) -> Result<Ref<'_, Data<T>>, Error> {
        // A buffer holds thousands of these, so waiting for its refill would ignore their sizes.
        self.poll();
        new_data(self, class, value)
    }

    /// Like [`new_data`](Self::new_data), but it never collects.
    ///
    /// # Errors
    /// Also [`Error::PollNeeded`], as for [`alloc`](Self::alloc).
    #[inline]
    pub fn alloc_data<T: Send + Sync + 'static>(
        &self,
        class: &Class<Data<T>>,
        value: T,
    ) -> Result<Ref<'_, Data<T>>, Error> {
        new_data(self, class, value)
    }
}

#[inline]
fn new_data<'m, T: Send + Sync + 'static>(
    mut from: impl Allocator<'m>,
    class: &Class<Data<T>>,
    value: T,
) -> Result<Ref<'m, Data<T>>, Error> {
    let (owned, payload) = Owned::new(value);
    from.charge(owned.cost());
    let object = match from.runtime == class.runtime {
        // SAFETY: the class is this runtime's, and has this size and no references.
        true => unsafe { new_zeroed(&mut from, class.header, DATA_SIZE) },
        false => Err(Error::WrongRuntime),
    };
    let mutator = from.into_mutator();
    let object = mutator.model().weak.payloads.add(object, owned)?;
    // SAFETY: the object is fresh, and has room for the pointer that makes it a `Data<T>`.
    unsafe {
        object.add(1).cast().write(payload);
        Ok(Ref::new(object, mutator))
    }
}

impl<'m, T: Send + Sync + 'static> Ref<'m, Data<T>> {
    /// The value, which never moves.
    #[inline(always)]
    pub fn value(self) -> &'m T {
        &self.payload().value
    }

    /// Declares how much memory the value owns, such as a vector's capacity, in place of what was
    /// declared before. It brings collections on as memory in the heap does, but does not count
    /// against the limit.
    pub fn set_size(self, bytes: usize) {
        let before = self.payload().declare(bytes);
        match bytes.checked_sub(before) {
            Some(more) => self.mutator.charge(more),
            None => self.mutator.runtime.heap.discharge(before - bytes),
        }
    }

    #[inline(always)]
    fn payload(self) -> &'m Payload<T> {
        // SAFETY: the pointer never changes, and the payload is dropped only after a collection has
        // found the object dead, which none can within `'m`.
        unsafe {
            self.slot(size_of::<Header>())
                .cast::<NonNull<Payload<T>>>()
                .read()
                .as_ref()
        }
    }
}
