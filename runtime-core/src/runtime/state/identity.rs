//! Who a mutator is to locks and to other threads. A task keeps its own between its turns.

use super::model::Model;
use crate::runtime::error::Error;
use crate::runtime::roots::{Lease, RootSlot};
use monitors::{Handle, Owner};
use std::cell::RefCell;
use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

pub(crate) struct Identity {
    /// A `Ref` locks and unlocks through a shared mutator.
    pub(crate) owner: RefCell<Owner>,
    pub(crate) handle: Handle,
    pub(crate) interrupt: Option<InterruptField>,
}

impl Identity {
    pub(crate) fn attach(model: &Model, name: &str) -> Result<Self, Error> {
        let owner = model.monitors.attach(name);
        Ok(owner.map_err(|_| Error::TooManyThreads)?.into())
    }
}

impl From<Owner> for Identity {
    fn from(owner: Owner) -> Self {
        Self {
            handle: owner.handle().clone(),
            owner: RefCell::new(owner),
            interrupt: None,
        }
    }
}

/// A boolean field that serves as a thread's interrupt flag.
pub(crate) struct InterruptField {
    pub(crate) object: RootSlot,
    pub(crate) offset: usize,
}

impl InterruptField {
    /// Reads the flag, and clears it if `clear` is true.
    ///
    /// # Safety
    /// The lease's runtime has a running mutator that belongs to the caller.
    pub(crate) unsafe fn check(&self, lease: &Lease, clear: bool) -> Option<bool> {
        // SAFETY: so the object stays in place, and it has a boolean at this offset.
        let flag = unsafe {
            let object = self.object.borrow().get(lease)?;
            AtomicU8::from_ptr(object.as_ptr().cast::<u8>().add(self.offset))
        };
        // ORDERING: as for a volatile field, which pairs with the store that set it.
        Some(flag.load(SeqCst) != 0 && (!clear || flag.swap(0, SeqCst) != 0))
    }
}
