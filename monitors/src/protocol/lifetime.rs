//! An owner's beginning and end.

use std::sync::Arc;

use barriers::fence::Mode;

use crate::error::TooManyOwners;
use crate::instance::{Instance, Locker};
use crate::owner::{SharedState, Tenancy, ThreadState};

impl Instance {
    /// Gives a vacant record to a new owner.
    pub(crate) fn attach(
        self: &Arc<Self>,
        name: Arc<str>,
        tenancy: Tenancy,
    ) -> Result<&Locker, TooManyOwners> {
        let locker = self.take_locker().ok_or(TooManyOwners)?;
        let mut shared = locker.shared();
        (shared.name, shared.tenancy) = (name, tenancy);
        (shared.tag, shared.participant) = (None, None);
        // Without a free light fence, a bias costs more than it saves (`fallback`).
        shared.detour = self.mode != Mode::Asymmetric;
        locker.waiter().reset();
        locker.open(&shared);
        Ok(locker)
    }
}

impl Locker {
    /// Ends the owner. It touches no word, so a blocked thread may do it.
    pub(crate) fn detach(&self) {
        self.withdraw();
        let mut shared = self.shared();
        self.close(&shared);
        self.expire_biases(&shared);
        self.waiter().set_state(ThreadState::Terminated);
        shared.tenancy = Tenancy::Ended;
        self.vacate_if_done(&mut shared);
    }

    /// A record that holds a lock is never reused, so nobody inherits one (`owner.end`).
    pub(super) fn vacate_if_done(&self, shared: &mut SharedState) {
        if shared.tenancy == Tenancy::Ended && self.holds_nothing() {
            shared.tenancy = Tenancy::Vacant;
            self.instance().lockers.give_back(self.id.index());
        }
    }

    /// Shows an owner as ended although it may still lock, and sends its exits to the slow path.
    #[cfg(not(loom))]
    pub(crate) fn linger(&self) {
        let mut shared = self.shared();
        self.waiter().set_state(ThreadState::Terminated);
        shared.detour = true;
        if !self.is_ticket_revoked() {
            self.open(&shared);
        }
    }

    /// Counts as holding a lock for a while. A thread that is ending then keeps its record, even if
    /// foreign code, such as a waker or a `tracing` subscriber, unlocks with it meanwhile.
    #[cfg(any(not(loom), feature = "tracing"))]
    pub(crate) fn keep_attached(&self) -> impl Sized {
        struct Kept<'a>(&'a Locker);

        impl Drop for Kept<'_> {
            fn drop(&mut self) {
                self.0.count_monitors(-1);
            }
        }

        self.count_monitors(1);
        Kept(self)
    }
}
