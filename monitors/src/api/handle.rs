//! What one thread may do to another.

use std::fmt;
use std::sync::Arc;

use barriers::safepoint::ThreadId;

use crate::instance::{Instance, Locker};
use crate::owner::{SharedState, ThreadState, Waiter};
use crate::word::OwnerId;

/// Names an [`Owner`](crate::Owner) from any thread. It does nothing once that owner is gone.
///
/// Two handles are equal if they name the same owner. No method waits for a stop.
#[derive(Clone)]
pub struct Handle {
    instance: Arc<Instance>,
    id: OwnerId,
    tenant: u64,
    name: Arc<str>,
}

impl Handle {
    pub(crate) fn new(instance: &Arc<Instance>, locker: &Locker) -> Self {
        let shared = locker.shared();
        Self {
            instance: instance.clone(),
            id: locker.id,
            tenant: locker.waiter().tenant(),
            name: shared.name.clone(),
        }
    }

    /// The name that the owner was attached under.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the owner was given by [`Owner::set_tag`](crate::Owner::set_tag).
    pub fn tag(&self) -> Option<u64> {
        self.unless_replaced(|shared| shared.tag).flatten()
    }

    /// What the owner was given by [`Owner::set_participant`](crate::Owner::set_participant).
    pub fn participant(&self) -> Option<ThreadId> {
        self.unless_replaced(|shared| shared.participant).flatten()
    }

    /// What the owner is doing: `Thread.getState`. It takes no lock.
    ///
    /// An owner is `Blocked` for the whole of a contended enter, its spinning included.
    pub fn state(&self) -> ThreadState {
        let (state, tenant) = (self.waiter().state(), self.waiter().tenant());
        if tenant == self.tenant {
            state
        } else {
            ThreadState::Terminated
        }
    }

    /// Ends the owner's present or next wait, sleep or park with
    /// [`Wake::Interrupted`](crate::Wake::Interrupted).
    pub fn interrupt(&self) {
        self.wake(Waiter::set_interrupt);
    }

    /// Whether an interrupt is pending, unless the host keeps the flag itself.
    pub fn is_interrupted(&self) -> bool {
        self.waiter().check_interrupt(false) && self.state() != ThreadState::Terminated
    }

    /// Gives the owner the permit that ends its present or next park. Permits do not add up.
    pub fn unpark(&self) {
        self.wake(Waiter::give_permit);
    }

    /// Makes the owner's deadlines pass, since a model has no clock.
    #[cfg(loom)]
    pub fn time_out(&self) {
        self.waiter().parker.time_out();
    }

    fn waiter(&self) -> &Waiter {
        self.instance.locker(self.id).waiter()
    }

    fn wake(&self, reason: fn(&Waiter)) {
        // The record may have a new owner by the time of the wake-up, who ignores it.
        if self.unless_replaced(|_| reason(self.waiter())).is_some() {
            self.waiter().parker.unpark();
        }
    }

    fn unless_replaced<R>(&self, act: impl FnOnce(&SharedState) -> R) -> Option<R> {
        let shared = self.instance.locker(self.id).shared();
        (self.waiter().tenant() == self.tenant).then(|| act(&shared))
    }
}

impl PartialEq for Handle {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.instance, &other.instance)
            && (self.id, self.tenant) == (other.id, other.tenant)
    }
}

impl Eq for Handle {}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handle").field(&self.name).finish()
    }
}
