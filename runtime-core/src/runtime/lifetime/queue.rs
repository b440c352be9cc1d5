//! The queue of dead objects.

use crate::runtime::error::Error;
use crate::runtime::weak::Tables;
use crate::{Managed, Mutator, Ref};

impl<T: Managed> Ref<'_, T> {
    /// Has the collection that finds the object unreachable put it in the runtime's queue, once for
    /// each call, so that the host can run a finaliser that is written in the guest language.
    ///
    /// The queue keeps the object and all that it refers to. Their weak references are cleared
    /// first, but their Rust data and their entries in weak maps last until they die again.
    ///
    /// ```
    /// # let mut m = runtime_core::Runtime::new(Default::default())?.attach("main")?;
    /// m.new_string("last words")?.queue_when_dead()?;
    /// m.collect()?;
    /// assert_eq!(m.next_dead().unwrap().cast::<runtime_core::Str>()?, "last words");
    /// assert!(m.next_dead().is_none());
    /// # Ok::<(), runtime_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Heap`] if the system has no memory for the table of requests to grow. A refusal of the
    /// few bytes of the request itself is handled as one for a `Box` is.
    pub fn queue_when_dead(self) -> Result<(), Error> {
        let queue = &self.mutator.model().weak.queue;
        queue.lock().watch(self.object.into())?;
        self.mutator.charge(Tables::ENTRY_COST);
        Ok(())
    }
}

impl Mutator {
    /// Takes an object from the queue that [`Ref::queue_when_dead`] feeds, in no particular order.
    ///
    /// It is an ordinary object again, which lives for as long as something refers to it.
    pub fn next_dead(&self) -> Option<Ref<'_>> {
        let object = self.model().weak.queue.lock().pop()?;
        self.model().weak.count_removed(1);
        // SAFETY: collections keep what is queued alive, and update its address.
        Some(unsafe { Ref::new(object.header(), self) })
    }
}
