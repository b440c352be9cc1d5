//! Following locks through a collection. Every owner is stopped or blocked.

use crate::inflated::Inflated;
use crate::instance::{Instance, Locker};
use crate::slab::Roster;
use crate::word::Address;

impl Instance {
    /// Visits the owners and monitors that `select` chooses from their rosters.
    pub(crate) fn relocate(
        &self,
        select: fn(&mut Roster),
        mut forward: impl FnMut(Address) -> Option<Address>,
    ) {
        select(&mut self.lockers.roster());
        while let Some(index) = { self.lockers.roster().next_selected() } {
            let locker = self.lockers.get(index);
            locker.relocate(&mut forward);
            // A blocked owner may be ending, and must not miss the hold that the marker displaces.
            let _shared = locker.shared();
            // An idle owner makes itself recent again before its next push (`relocate.recent`).
            if !locker.stack.mark_idle() {
                self.lockers.roster().track(index);
            } else if locker.stack.is_empty() {
                self.lockers.roster().untrack(index);
            }
        }
        select(&mut self.monitors.roster());
        while let Some(index) = { self.monitors.roster().next_selected() } {
            self.relocate_monitor(self.monitors.get(index), &mut forward);
        }
    }

    /// Does about `limit` steps of a pass that drops dead locks, and says whether it has ended.
    pub(crate) fn sweep(&self, limit: usize, mut is_live: impl FnMut(Address) -> bool) -> bool {
        let mut forward = |address| is_live(address).then_some(address);
        let mut work = 0;
        while work < limit.max(1) {
            work += 1;
            if let Some(index) = { self.lockers.roster().next_unswept() } {
                let locker = self.lockers.get(index);
                work += locker.stack.addresses().count();
                locker.relocate(&mut forward);
            } else if let Some(index) = { self.monitors.roster().next_unswept() } {
                self.relocate_monitor(self.monitors.get(index), &mut forward);
            } else {
                self.lockers.roster().restart_sweep();
                self.monitors.roster().restart_sweep();
                return true;
            }
        }
        false
    }

    fn relocate_monitor(
        &self,
        monitor: &Inflated,
        forward: impl FnMut(Address) -> Option<Address>,
    ) {
        let address = monitor.address().and_then(forward);
        monitor.set_address(address);
        if address.is_none() {
            // A host roots the objects that its threads wait for. If it did not, they wait for ever.
            _ = self.discard(monitor);
        }
    }
}

impl Locker {
    fn relocate(&self, forward: impl FnMut(Address) -> Option<Address>) {
        let mut shared = self.shared();
        self.settle(&mut shared);
        self.stack.relocate(forward);
        self.summarise();
        self.vacate_if_done(&mut shared);
    }
}
