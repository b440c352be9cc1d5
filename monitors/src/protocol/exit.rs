//! Releasing a lock.

use barriers::fence::{self, Mode};

use crate::error::NotOwner;
use crate::inflated::Inflated;
use crate::instance::Locker;
use crate::owner::Entry;
use crate::stats::Event;
use crate::word::{LockWord, State, Word};

impl Locker {
    #[inline(always)]
    pub(crate) fn exit(&self, word: &LockWord) -> Result<(), NotOwner> {
        if self.exit_inline(word) {
            Ok(())
        } else {
            self.exit_outlined(word)
        }
    }

    #[inline(never)]
    fn exit_outlined(&self, word: &LockWord) -> Result<(), NotOwner> {
        if self.exit_outer(word) {
            return Ok(());
        }
        self.exit_any(word)
    }

    /// Exits an unhashed lock whose inner locks have all been released.
    #[inline(always)]
    pub(crate) fn exit_outer(&self, word: &LockWord) -> bool {
        let Some(entry) = self.stack.uncovered() else {
            return false;
        };
        let is_thin = entry == Entry::thin(word);
        if !(is_thin || entry == Entry::plain(word)) || !self.word_is_plainly_ours(word) {
            return false;
        }
        self.stack.pop_uncovered();
        let exited = self.confirm_exit(entry);
        if exited && is_thin {
            word.store(Word::UNLOCKED);
        }
        exited
    }

    /// Follows the pop of `entry`, and puts it back unless no rival can have missed the pop.
    #[inline(always)]
    fn confirm_exit(&self, entry: Entry) -> bool {
        // ORDERING: pairs with the heavy fence in `handshake`. An open ticket implies this mode.
        Mode::Asymmetric.light();
        if self.is_open() {
            return true;
        }
        std::hint::cold_path();
        self.stack.push(entry);
        false
    }

    /// Exits the newest hold on the lock stack, or leaves everything to `exit_any`.
    #[inline(always)]
    pub(crate) fn exit_inline(&self, word: &LockWord) -> bool {
        let top = self.stack.top();
        let pop = || {
            self.stack.pop();
            self.confirm_exit(top)
        };
        if top == Entry::plain(word) {
            return pop();
        }
        std::hint::cold_path();
        // A stale entry must not unlock a word that is somebody else's (`stack.stale`).
        let unlock = |locked, unlocked| {
            let popped = word.peek() == locked && pop();
            popped.then(|| word.store(unlocked)).is_some()
        };
        if top == Entry::thin(word) {
            return unlock(self.thin, Word::UNLOCKED);
        }
        std::hint::cold_path();
        top == Entry::hashed(word) && {
            let locked = self.stack.top_word();
            unlock(locked, locked.released())
        }
    }

    /// Like `exit_inline`, for a guard. Its word has no hash, so the outer lock of a pair takes
    /// the place of that case. With both, the compiler would not inline a guard's destructor.
    #[cfg(not(loom))]
    #[inline(always)]
    pub(crate) fn exit_guarded(&self, word: &LockWord) -> bool {
        let (top, thin) = (self.stack.top(), Entry::thin(word));
        if top == Entry::plain(word) {
            self.stack.pop();
            return self.confirm_exit(top);
        }
        std::hint::cold_path();
        if word.peek() != self.thin {
            return false;
        } else if top == thin {
            self.stack.pop();
        } else if !self.stack.pop_sole(top, thin) {
            return false;
        }
        self.confirm_exit(thin)
            .then(|| word.store(Word::UNLOCKED))
            .is_some()
    }

    #[inline(never)]
    pub(crate) fn exit_any(&self, word: &LockWord) -> Result<(), NotOwner> {
        loop {
            self.catch_up(word);
            let maybe_undone = self.stack.top() == Entry::plain(word);
            if !self.confirm_entries(word) {
                // A rival saw the first attempt of this exit, and has taken the bias (`handshake.undo`).
                if maybe_undone {
                    return Ok(());
                }
                break;
            }
            let hold = self.stack.remove(word.into()).ok_or(NotOwner)?;
            // ORDERING: pairs with the heavy fence in `handshake`.
            fence::light();
            if !self.is_ticket_revoked() {
                if !hold.entry.is_plain() {
                    word.store(Word::unlocked(word.peek().hash()));
                }
                return Ok(());
            }
            // The rival may be looking for this very entry (`handshake.undo`).
            self.stack.make_room();
            self.stack.push(hold);
        }
        let monitor = self.held_monitor(word).ok_or(NotOwner)?;
        match monitor.depth() {
            0 | 1 => self.release(monitor, word),
            depth => monitor.set_depth(depth - 1),
        }
        Ok(())
    }

    /// # Safety
    /// Each lock that we hold is alive at the address that is recorded for it, and stays there.
    pub(crate) unsafe fn exit_all(&self) {
        // Entries for words that were forgotten or moved must go before any is followed.
        self.catch_up(&LockWord::new());
        while let Some(address) = { self.stack.addresses().next() } {
            // SAFETY: the caller's promise.
            let _held = self.exit_any(unsafe { address.as_ref() });
        }
        let release = |monitor: &Inflated| {
            let is_ours = monitor.holder() == Some(self.id);
            let address = monitor.address().filter(|_| is_ours)?;
            // SAFETY: the caller's promise.
            self.release(monitor, unsafe { address.as_ref() });
            Some(())
        };
        let monitors = &self.instance().monitors;
        while let Some(id) = self.waiter().newest_held()
            && release(monitors.find(id.0)).is_some()
        {}
        // Only a break in the chain costs a search of every monitor (`owner.chain`).
        if !self.holds_nothing() {
            monitors.in_use().into_iter().for_each(|it| _ = release(it));
        }
    }

    /// The monitor of `word`, if it is inflated and ours.
    #[inline]
    pub(super) fn held_monitor(&self, word: &LockWord) -> Option<&Inflated> {
        let State::Inflated(id) = word.load().state() else {
            return None;
        };
        let monitor = self.instance().monitor(id);
        // The index may be stale, but a monitor that we hold cannot change words.
        (monitor.holder() == Some(self.id) && word.load() == Word::inflated(id)).then_some(monitor)
    }

    #[inline]
    pub(crate) fn holds(&self, word: &LockWord) -> bool {
        self.holds_on_stack(word) || self.held_monitor(word).is_some()
    }

    /// How many times we hold the lock. The owner has just caught up.
    #[cfg(not(loom))]
    #[inline]
    pub(crate) fn depth(&self, word: &LockWord) -> u64 {
        if self.confirm_entries(word) {
            self.stack.depth(word.into())
        } else {
            self.held_monitor(word).map_or(0, Inflated::depth)
        }
    }

    /// Gives up a monitor whatever its depth, and deflates it if nobody else needs it.
    pub(super) fn release(&self, monitor: &Inflated, word: &LockWord) {
        self.count_monitors(-1);
        monitor.unchain(self.waiter());
        if monitor.release_or_deflate(word) {
            self.instance().monitors.give_back(monitor.id.0);
            self.report(Event::Deflation, word);
        }
    }
}
