//! The handshake by which a rival may change the words that an owner holds, and how the owner
//! learns of it.

use barriers::sync::MutexGuard;

use crate::instance::Locker;
use crate::owner::{Entry, SharedState};
use crate::policy::Snooze;
use crate::stats::Event;
use crate::word::{LockWord, MonitorId, State, Word};

impl Locker {
    /// For a rival. While it has the guard, the owner finishes no exit and no biased enter, and
    /// its lock stack shows all that it holds (`handshake.fence`).
    pub(super) fn handshake(&self) -> MutexGuard<'_, SharedState> {
        let shared = self.shared();
        // An owner that sleeps through many revocations costs one fence (`handshake.once`).
        if !self.is_ticket_revoked() {
            self.close(&shared);
            // ORDERING: pairs with the light fence after each push and pop.
            barriers::fence::heavy();
            self.instance().counters.count(Event::HeavyFence);
        }
        shared
    }

    /// For the owner, at the start of each slow path: catches up with rivals and the collector.
    #[inline]
    pub(crate) fn catch_up(&self, word: &LockWord) {
        if self.is_ticket_revoked() || self.stack.top() == Entry::IDLE {
            self.catch_up_slow(word);
        }
    }

    #[cold]
    fn catch_up_slow(&self, word: &LockWord) {
        let mut shared = self.shared();
        if self.stack.top() == Entry::IDLE {
            self.instance().lockers.roster().track(self.id.index());
            self.stack.pop();
        }
        let unentered = self.settle(&mut shared);
        self.open(&shared);
        drop(shared);
        if let Some(id) = unentered.filter(|&id| word.load() == Word::inflated(id)) {
            self.release(self.instance().monitor(id), word);
        }
    }

    /// Moves the holds of newly inflated locks from the stack into their monitors.
    ///
    /// Returns a monitor that had none: a rival saw the push of an enter that then failed. The
    /// owner comes straight from that enter, so the monitor is its word's (`handshake.failed`).
    pub(super) fn settle(&self, shared: &mut SharedState) -> Option<MonitorId> {
        let mut unentered = None;
        for lock in shared.unsettled.drain(..) {
            let depth = match lock.departed {
                true => self.stack.remove_oldest(lock.address),
                false => self.stack.remove_all(lock.address),
            };
            if let Some(id) = lock.monitor {
                let monitor = self.instance().monitor(id);
                monitor.set_depth(depth);
                monitor.chain(self.waiter());
                self.count_monitors(1);
                unentered = unentered.or((depth == 0).then_some(id));
            }
        }
        unentered
    }

    /// Whether we hold the lock by entries on our stack.
    ///
    /// An entry is believed only if the word agrees. Otherwise it was left by an earlier word at
    /// the same address, which was freed or moved while it was locked (`stack.stale`).
    #[inline]
    pub(super) fn holds_on_stack(&self, word: &LockWord) -> bool {
        self.stack.contains(word.into()) && self.word_agrees(word)
    }

    #[inline]
    fn word_agrees(&self, word: &LockWord) -> bool {
        self.word_is_plainly_ours(word) || self.word_agrees_slow(word)
    }

    #[inline]
    pub(super) fn word_is_plainly_ours(&self, word: &LockWord) -> bool {
        let seen = word.peek();
        seen == self.thin || seen == self.ticket() && self.is_open()
    }

    fn word_agrees_slow(&self, word: &LockWord) -> bool {
        let mut snooze = Snooze::default();
        loop {
            let seen = word.load();
            match seen.state() {
                State::Claimed => snooze.snooze(),
                State::Thin(None) => return self.holds_hashed(word.into(), seen),
                State::Biased(owner, _) if owner == self.id && !self.is_ticket_revoked() => {
                    return true;
                }
                // A rival inflates a lock of ours under this mutex.
                State::Inflated(id) => return self.shared().unsettled(id).is_some(),
                _ => {
                    let shared = self.shared();
                    if word.load() == seen {
                        return self.stack_holds(&shared, word.into(), seen);
                    }
                }
            }
        }
    }

    /// Like `holds_on_stack`, and drops any stale entries. The owner has just caught up.
    #[inline]
    pub(super) fn confirm_entries(&self, word: &LockWord) -> bool {
        if !self.stack.contains(word.into()) {
            return false;
        }
        let agrees = self.word_agrees(word);
        if !agrees {
            self.stack.remove_all(word.into());
        }
        agrees
    }
}
