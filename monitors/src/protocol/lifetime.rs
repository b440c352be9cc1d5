//! An owner's beginning and end.

use std::sync::Arc;

use barriers::fence::Mode;

use crate::error::TooManyOwners;
use crate::instance::{Instance, Locker};
use crate::owner::{Ledger, Tenancy, ThreadState};

impl Instance {
    /// Gives a vacant record to a new owner.
    pub(crate) fn attach(
        self: &Arc<Self>,
        name: Arc<str>,
        tenancy: Tenancy,
    ) -> Result<&Locker, TooManyOwners> {
        let locker = self.take_locker().ok_or(TooManyOwners)?;
        let mut ledger = locker.ledger();
        (ledger.name, ledger.tenancy) = (name, tenancy);
        (ledger.tag, ledger.participant) = (None, None);
        // Without a free light fence, a bias costs more than it saves (`fallback`).
        ledger.detour = self.mode != Mode::Asymmetric;
        locker.waiter().reset();
        locker.open(&ledger);
        Ok(locker)
    }
}

impl Locker {
    /// Ends the owner. It touches no word, so a blocked thread may do it.
    pub(crate) fn detach(&self) {
        self.withdraw();
        let mut ledger = self.ledger();
        self.close(&ledger);
        self.expire_biases(&ledger);
        self.waiter().set_state(ThreadState::Terminated);
        ledger.tenancy = Tenancy::Ended;
        self.vacate_if_done(&mut ledger);
    }

    /// A record that holds a lock is never reused, so nobody inherits one (`owner.end`).
    pub(super) fn vacate_if_done(&self, ledger: &mut Ledger) {
        if ledger.tenancy == Tenancy::Ended && self.holds_nothing() {
            ledger.tenancy = Tenancy::Vacant;
            self.instance().lockers.give_back(self.id.index());
        }
    }

    /// Shows an owner as ended although it may still lock, and sends its exits to the slow path.
    #[cfg(not(loom))]
    pub(crate) fn linger(&self) {
        let mut ledger = self.ledger();
        self.waiter().set_state(ThreadState::Terminated);
        ledger.detour = true;
        if !self.is_suspended() {
            self.open(&ledger);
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
