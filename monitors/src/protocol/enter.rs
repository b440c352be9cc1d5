//! Taking a lock that nobody else holds.

use barriers::fence::Mode;
use barriers::sync::Ordering::Relaxed;

use crate::inflated::Attempt;
use crate::instance::Locker;
use crate::owner::{CLOSED, Entry, Hold};
use crate::policy::{Class, Snooze};
use crate::word::{LockWord, State, Word};

/// An owner reviews a class that stopped biasing once in this many of its new locks.
const REVIEW_EVERY: u32 = 1024;

impl Locker {
    #[inline(always)]
    pub(crate) fn try_enter<'c>(&self, word: &LockWord, class: impl FnOnce() -> &'c Class) -> bool {
        if self.stack.top() == Entry::NONE && self.enter_inline(word, || self.stack.height() == 0) {
            return true;
        }
        std::hint::cold_path();
        let class = class();
        self.stack.is_blank() && self.take_first_bias(word, class)
            || self.enter_outlined(word, class)
    }

    /// The cases that every caller inlines: our own bias, and an unlocked word. The top is free.
    ///
    /// `has_no_entry` vouches that the stack has no stale entry for the word (`stack.stale`).
    #[inline(always)]
    pub(crate) fn enter_inline(&self, word: &LockWord, has_no_entry: impl Fn() -> bool) -> bool {
        let seen = word.prefetch_for_write().peek();
        if seen.is_biased_or_fresh() {
            return self.enter_biased(word, seen);
        }
        std::hint::cold_path();
        has_no_entry() && self.enter_unlocked(word, seen)
    }

    /// Takes a thin lock, if `seen` is unlocked and is what the word holds. The top is free.
    #[inline(always)]
    pub(super) fn enter_unlocked(&self, word: &LockWord, seen: Word) -> bool {
        if seen == Word::UNLOCKED {
            self.enter_thin(word, Word::UNLOCKED, self.thin, Entry::thin(word).into())
        } else {
            seen.is_unlocked_and_hashed()
                && self.enter_thin(word, seen, seen.locked(), Hold::hashed(word, seen.locked()))
        }
    }

    /// Succeeds if `bias` is our ticket. After a failure the caller must `catch_up` (`handshake.failed`).
    #[inline(always)]
    fn enter_biased(&self, word: &LockWord, bias: Word) -> bool {
        self.stack.push(Entry::plain(word));
        // ORDERING: pairs with the heavy fence in `handshake`. An open ticket implies this mode.
        Mode::Asymmetric.light();
        if self.ticket() == bias {
            return true;
        }
        std::hint::cold_path();
        self.stack.pop();
        // ORDERING: a rival that misses this pop is seen by the `catch_up` that follows.
        Mode::Asymmetric.light();
        false
    }

    /// Enters a fresh lock, if it is to be biased. The top is free, and a failure is as in `enter_biased`.
    #[inline(always)]
    pub(crate) fn take_first_bias(&self, word: &LockWord, class: &Class) -> bool {
        let ticket = self.ticket();
        word.peek() == Word::FRESH
            && class.is_biasing()
            && ticket.0 & CLOSED == 0
            && word.acquire(Word::FRESH, ticket)
            && self.enter_biased(word, ticket)
    }

    #[inline(always)]
    fn enter_thin(&self, word: &LockWord, seen: Word, locked: Word, hold: Hold) -> bool {
        let entered = word.acquire(seen, locked);
        if entered {
            self.stack.push(hold);
        }
        entered
    }

    #[inline(never)]
    fn enter_outlined(&self, word: &LockWord, class: &Class) -> bool {
        let seen = word.prefetch_for_write().peek();
        if seen != self.ticket() && self.stack.contains(word.into()) {
            return self.enter_any(word, class);
        }
        // More tries at once would keep two contenders from backing off into long turns.
        !seen.is_thin() && (self.enter_short(word, || class) || self.enter_any(word, class))
    }

    /// Adds nested enters and an object's first lock to the inline cases. It calls nothing, so its
    /// caller needs no frame. The word is biased to us, or the stack has no entry for it.
    #[inline(always)]
    pub(crate) fn enter_short<'c>(
        &self,
        word: &LockWord,
        class: impl FnOnce() -> &'c Class,
    ) -> bool {
        if !self.stack.make_room() {
            return false;
        }
        if word.prefetch_for_write().peek() != Word::FRESH {
            return self.enter_inline(word, || true);
        }
        // Not before: finding the class reads the object, which would fetch its line as shared.
        let class = class();
        if class.is_biasing() && self.is_open() {
            self.take_first_bias(word, class)
        } else {
            let refusals = self.refusals.load(Relaxed) + 1;
            self.refusals.store(refusals, Relaxed);
            refusals < REVIEW_EVERY
                && !self.is_ticket_revoked()
                && self.enter_thin(word, Word::FRESH, self.thin, Entry::thin(word).into())
        }
    }

    /// Enters from any state, unless another owner holds the lock.
    #[inline(never)]
    pub(crate) fn enter_any(&self, word: &LockWord, class: &Class) -> bool {
        if self.refusals.load(Relaxed) >= REVIEW_EVERY {
            self.refusals.store(0, Relaxed);
            class.review();
        }
        let mut snooze = Snooze::default();
        loop {
            self.catch_up(word);
            if self.confirm_entries(word) {
                if self.stack.make_room() {
                    self.stack.push(Entry::plain(word));
                    return true;
                }
                self.inflate_own(word);
            }
            let seen = word.load();
            match seen.state() {
                State::Thin(_) => return false,
                // The claimant may only be hashing it.
                State::Claimed => snooze.snooze(),
                State::Inflated(id) => match self.instance().monitor(id).try_enter(self.id, word) {
                    Attempt::Entered => {
                        self.count_monitors(1);
                        self.instance().monitor(id).chain(self.waiter());
                        return true;
                    }
                    Attempt::Reentered => return true,
                    Attempt::Held => return false,
                    Attempt::Changed => {}
                },
                _ if self.enter_unheld(word, seen, class) => return true,
                _ => {}
            }
        }
    }

    /// Enters a lock that is fresh, unlocked, or biased and not held by us.
    #[inline]
    fn enter_unheld(&self, word: &LockWord, seen: Word, class: &Class) -> bool {
        let has_room = self.stack.make_room();
        if has_room && seen.state() != State::Unlocked && self.is_open() && class.is_biasing() {
            let bias = self.bias();
            return self.seize(word, seen, bias, class) && self.enter_biased(word, bias);
        }
        let (locked, hold) = match seen.hash() {
            Some(_) => (seen.locked(), Hold::hashed(word, seen.locked())),
            None => (self.thin, Entry::thin(word).into()),
        };
        if !self.seize(word, seen, locked, class) {
            return false;
        }
        if has_room {
            self.stack.push(hold);
        } else {
            self.inflate_unstacked(word, locked);
        }
        true
    }
}
