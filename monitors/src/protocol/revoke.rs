//! Changing a word that another owner has a claim on: revocation and inflation.

use crate::inflated::Inflated;
use crate::instance::Locker;
use crate::owner::{SharedState, Unsettled};
use crate::policy::{Class, Snooze, Verdict};
use crate::stats::Event;
use crate::word::{Epoch, LockWord, MonitorId, State, Word};

impl Locker {
    /// Replaces `seen`, which shows no holder and is not on our stack, with `new`.
    ///
    /// A failure may have revoked a bias, so the caller looks at the word again.
    #[inline]
    pub(super) fn seize(&self, word: &LockWord, seen: Word, new: Word, class: &Class) -> bool {
        match seen.state() {
            State::Biased(owner, epoch) if owner != self.id => {
                let owner = self.instance().locker(owner);
                if owner.has_abandoned(word.into(), epoch) {
                    return owner.yield_expired(word, seen, epoch, new);
                }
                self.revoke(owner, word, seen, class);
                false
            }
            _ => word.replace(seen, new),
        }
    }

    /// Lets a rival take an expired bias of this owner with one atomic instruction.
    #[inline]
    fn yield_expired(&self, word: &LockWord, seen: Word, epoch: Epoch, new: Word) -> bool {
        if !word.claim(seen) {
            return false;
        }
        // The epoch may have come round again since the rival looked (`epoch.claim`).
        let abandoned = self.has_abandoned(word.into(), epoch);
        word.store(if abandoned { new } else { seen });
        abandoned
    }

    /// Takes a bias away from `owner`. A held lock is inflated on its behalf.
    #[cold]
    fn revoke(&self, owner: &Self, word: &LockWord, seen: Word, class: &Class) {
        let mut shared = owner.handshake();
        let held = owner.stack_holds(&shared, word.into(), seen);
        // The bias is not held, but an earlier word's entries would make it seem so for ever.
        if shared.has_departed(word.into()) {
            word.replace(seen, Word::UNLOCKED);
            return;
        }
        // Another rival may have done the work while this one waited for the mutex.
        if word.load() != seen || !held && seen != owner.bias() {
            return;
        }
        let verdict = class.strike();
        let inflated = held && owner.inflate(&mut shared, word, seen).is_some();
        if verdict != Verdict::Revoke {
            owner.expire_biases(&shared);
        } else if !held {
            word.replace(seen, Word::UNLOCKED);
        }
        drop(shared);

        let report = |event| self.report(event, word);
        report(Event::Revocation);
        if verdict != Verdict::Revoke {
            report(Event::BulkRebias);
        }
        if verdict == Verdict::BulkRevoke {
            report(Event::BulkRevocation);
        }
        if inflated {
            report(Event::Inflation);
        }
    }

    /// Inflates a thin lock that another owner holds, and calls `then` before that owner can exit.
    ///
    /// Fails if the word has changed or its holder is in transit.
    pub(super) fn inflate_thin<'a, R>(
        &'a self,
        word: &LockWord,
        seen: Word,
        then: impl FnOnce(&'a Inflated) -> R,
    ) -> Option<R> {
        let holder = self.instance().suspect(word.into(), seen)?;
        // Traced ahead of the attempt, because `then` may put us in a queue.
        self.trace(Event::Inflation, word);
        let mut shared = holder.handshake();
        if !holder.stack_holds(&shared, word.into(), seen) {
            return None;
        }
        let monitor = holder.inflate(&mut shared, word, seen)?;
        self.instance().counters.count(Event::Inflation);
        Some(then(monitor))
    }

    /// Moves a lock from our own stack into a monitor.
    pub(super) fn inflate_own(&self, word: &LockWord) {
        let mut snooze = Snooze::default();
        let inflated = loop {
            let mut shared = self.shared();
            let seen = word.load();
            let by_rival = matches!(seen.state(), State::Inflated(_));
            if by_rival
                || seen.state() != State::Claimed && self.inflate(&mut shared, word, seen).is_some()
            {
                self.settle(&mut shared);
                break !by_rival;
            }
            drop(shared);
            snooze.snooze();
        };
        if inflated {
            self.report(Event::Inflation, word);
        }
    }

    /// Inflates a thin lock that we have just taken and have no room to record.
    #[cold]
    pub(super) fn inflate_unstacked(&self, word: &LockWord, locked: Word) {
        let monitor = self.install_monitor(word, locked);
        let monitor = monitor.expect("nobody writes a thin word that is on no stack");
        monitor.set_depth(1);
        monitor.chain(self.waiter());
        self.count_monitors(1);
        self.report(Event::Inflation, word);
    }

    /// Inflates a lock that is on this owner's stack. Its holds stay there until `settle`.
    fn inflate(&self, shared: &mut SharedState, word: &LockWord, seen: Word) -> Option<&Inflated> {
        let monitor = self.install_monitor(word, seen)?;
        shared.unsettled.push(Unsettled {
            address: word.into(),
            monitor: Some(monitor.id),
            departed: false,
        });
        Some(monitor)
    }

    /// Replaces `seen` with a monitor that this owner holds.
    pub(super) fn install_monitor(&self, word: &LockWord, seen: Word) -> Option<&Inflated> {
        let monitors = &self.instance().monitors;
        let monitor = monitors
            .take(MonitorId::LIMIT, |index| Inflated::new(MonitorId(index)))
            .expect("more than 2^30 monitors are inflated at once");
        if monitor.install(self.id, word, seen) {
            return Some(monitor);
        }
        monitors.give_back(monitor.id.0);
        None
    }
}
