//! Weak references.

use crate::runtime::error::{Error, wrong_runtime};
use crate::runtime::object::Ref;
use crate::runtime::state::Mutator;
use crate::runtime::weak::{Address, Cell, Tables};
use crate::{Managed, Object};
use barriers::sync::Arc;
use std::fmt;
use std::marker::PhantomData;

/// Follows an object without keeping it alive.
///
/// It is cleared by the collection that finds the object unreachable, before the object is
/// [queued](Ref::queue_when_dead). Any thread may use, clone or drop it, and it may outlive the
/// runtime.
///
/// ```
/// # let mut m = runtime_core::Runtime::new(Default::default())?.attach("main")?;
/// let root = m.new_string("cached")?.root();
/// let weak = root.get(&m).downgrade();
/// m.collect()?;
/// assert_eq!(weak.get(&m).unwrap(), "cached");
/// drop(root);
/// m.collect()?;
/// assert!(weak.get(&m).is_none());
/// # Ok::<(), runtime_core::Error>(())
/// ```
///
/// What it gives is an ordinary [`Ref`], which cannot be kept across a collection.
///
/// ```compile_fail,E0502
/// # use runtime_core::{Mutator, Str, Weak};
/// # fn stale(m: &mut Mutator, weak: &Weak<Str>) -> usize {
/// let stale = weak.get(m).unwrap();
/// m.poll();
/// stale.len()
/// # }
/// ```
pub struct Weak<T = Object> {
    cell: Arc<Cell>,
    kind: PhantomData<fn(T) -> T>,
}

impl<T: Managed> Ref<'_, T> {
    /// A weak reference to the object.
    ///
    /// # Panics
    /// If the system has no memory for the table of weak references to grow. A refusal of the few bytes
    /// of the reference itself is handled as one for a `Box` is.
    pub fn downgrade(self) -> Weak<T> {
        let model = self.mutator.model();
        let cell = model.weak.cells.add(self.object.into(), model.roots.id);
        self.mutator.charge(Tables::ENTRY_COST);
        Weak {
            cell: cell.expect("there is memory for a weak reference"),
            kind: PhantomData,
        }
    }
}

impl<T: Managed> Weak<T> {
    /// The object, unless a collection has found it dead.
    ///
    /// # Panics
    /// If `mutator` is attached to another runtime.
    #[inline]
    #[track_caller]
    pub fn get<'m>(&self, mutator: &'m Mutator) -> Option<Ref<'m, T>> {
        let Ok(object) = self.try_get(mutator) else {
            wrong_runtime()
        };
        object
    }

    /// Like [`get`](Self::get), with an error for its panic.
    ///
    /// # Errors
    /// [`Error::WrongRuntime`].
    #[inline]
    pub fn try_get<'m>(&self, mutator: &'m Mutator) -> Result<Option<Ref<'m, T>>, Error> {
        let model = mutator.model();
        if self.cell.runtime != model.roots.id {
            return Err(Error::WrongRuntime);
        }
        // SAFETY: the cell follows a `T` of this runtime, and is cleared before that is swept. The
        // barrier withholds it once marking has decided that it is dead (weak.read).
        unsafe {
            let is_reached = |object: Address| mutator.heap.is_reached(object.0);
            let object = model.weak.cells.read(&self.cell, is_reached);
            Ok(object.map(|it| Ref::new(it.header(), mutator)))
        }
    }
}

impl<T> Clone for Weak<T> {
    fn clone(&self) -> Self {
        Self {
            cell: self.cell.clone(),
            kind: PhantomData,
        }
    }
}

impl<T> fmt::Debug for Weak<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Weak<{}>", std::any::type_name::<T>())
    }
}
