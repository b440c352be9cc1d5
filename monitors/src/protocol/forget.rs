//! Forgetting or moving one lock while its holder runs. Nobody else uses that word meanwhile.
//!
//! Only an owner may write its own lock stack, so its entries stay there until it next catches up
//! (`forget.departed`).

use crate::error::InUse;
use crate::inflated::Inflated;
use crate::instance::{Instance, Locker};
use crate::owner::{SharedState, Tenancy, Unsettled};
use crate::stats::Event;
use crate::word::{Address, LockWord, State, Word};

impl Instance {
    pub(crate) fn forget(&self, word: &LockWord) -> Result<(), InUse> {
        let seen = word.load();
        if let State::Inflated(id) = seen.state() {
            self.discard(self.monitor(id))?;
        } else if let Some(holder) = self.holder_on_stack(word.into(), seen) {
            holder.leave_behind(&mut holder.handshake(), word.into(), None);
        }
        word.store(Word::FRESH);
        Ok(())
    }

    /// A held lock is inflated, because a monitor's address can change while its holder runs.
    pub(crate) fn moved(&self, from: Address, word: &LockWord) {
        let seen = word.load();
        if let State::Inflated(id) = seen.state() {
            let monitor = self.monitor(id);
            if let Some(holder) = monitor.holder()
                && let Some(lock) = self.locker(holder).shared().unsettled(id)
            {
                lock.departed = true;
            }
            monitor.set_address(Some(word.into()));
            self.monitors.roster().track(id.0);
        } else if let Some(holder) = self.holder_on_stack(from, seen) {
            let mut shared = holder.handshake();
            if let Some(monitor) = holder.install_monitor(word, seen) {
                self.counters.count(Event::Inflation);
                holder.leave_behind(&mut shared, from, Some(monitor));
            }
        }
    }

    /// Frees the monitor of a word that is gone, even if it is held.
    pub(super) fn discard(&self, monitor: &Inflated) -> Result<(), InUse> {
        let holder = monitor.holder().map(|id| self.locker(id));
        let shared = holder.map(|holder| holder.shared());
        let queues = monitor.queues();
        if !queues.is_empty() {
            return Err(InUse);
        }
        monitor.retire(&queues);
        drop(queues);
        if let Some((holder, mut shared)) = holder.zip(shared) {
            match shared.unsettled(monitor.id) {
                Some(lock) => (lock.monitor, lock.departed) = (None, true),
                None => holder.lose_monitor(),
            }
            holder.settle_if_ended(&mut shared);
        }
        self.monitors.give_back(monitor.id.0);
        self.counters.count(Event::Deflation);
        Ok(())
    }

    /// Who holds the lock at `address`, whose word is `seen` and is not inflated. It needs no fence,
    /// and so may miss an enter or an exit that is under way.
    pub(crate) fn holder_on_stack(&self, address: Address, seen: Word) -> Option<&Locker> {
        let holder = self.suspect(address, seen)?;
        let holds =
            holder.stack.contains(address) && holder.stack_holds(&holder.shared(), address, seen);
        holds.then_some(holder)
    }

    /// The only owner that may have this lock on its stack.
    pub(super) fn suspect(&self, address: Address, seen: Word) -> Option<&Locker> {
        match seen.state() {
            State::Biased(owner, _) | State::Thin(Some(owner)) => Some(self.locker(owner)),
            State::Thin(None) => {
                let mut lockers = self.lockers.tracked().into_iter();
                lockers.find(|locker| locker.holds_hashed(address, seen))
            }
            _ => None,
        }
    }
}

impl Locker {
    /// Notes that the word of our entries for `address` is there no longer. Our ticket is revoked.
    fn leave_behind(&self, shared: &mut SharedState, address: Address, monitor: Option<&Inflated>) {
        shared.unsettled.push(Unsettled {
            address,
            monitor: monitor.map(|monitor| monitor.id),
            departed: true,
        });
        self.settle_if_ended(shared);
    }

    fn settle_if_ended(&self, shared: &mut SharedState) {
        if shared.tenancy == Tenancy::Ended {
            self.settle(shared);
            self.vacate_if_done(shared);
        }
    }
}
