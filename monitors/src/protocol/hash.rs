//! The identity hash. It lives in the word, or in the monitor while there is one.

use barriers::sync::Ordering::Relaxed;

use crate::inflated::Inflated;
use crate::instance::Locker;
use crate::policy::{Class, Snooze};
use crate::word::{Hash, LockWord, State, Word};

impl Locker {
    /// Reads the hash of a word that does not show one, or assigns it.
    #[inline(never)]
    pub(crate) fn hash_slow(&self, word: &LockWord, class: &Class) -> Hash {
        let new = self.next_hash();
        let hashed = Word::unlocked(Some(new));
        let from_monitor = |it: &Inflated| Some(*it.queues_of(word)?.hash.get_or_insert(new));
        let mut snooze = Snooze::default();
        loop {
            let on_stack = self.holds_on_stack(word);
            let seen = word.load();
            let hash = match seen.state() {
                _ if seen.hash().is_some() => seen.hash(),
                State::Inflated(id) => from_monitor(self.instance().monitor(id)),
                State::Claimed => None,
                _ if on_stack => self.hash_held(word, seen, hashed.locked()).then_some(new),
                // The holder's exit is a plain store, which would wipe a hash out.
                State::Thin(_) => self.inflate_thin(word, seen, from_monitor).flatten(),
                _ => self.seize(word, seen, hashed, class).then_some(new),
            };
            match hash {
                Some(hash) => return hash,
                None if word.load() == seen => snooze.snooze(),
                None => {}
            }
        }
    }

    /// Makes a lock that we hold thin and hashed.
    fn hash_held(&self, word: &LockWord, seen: Word, locked: Word) -> bool {
        let _no_rival = self.shared();
        let replaced = word.replace(seen, locked);
        if replaced {
            self.stack.mark_hashed(word.into(), locked);
        }
        replaced
    }

    fn next_hash(&self) -> Hash {
        let mut random = fastrand::Rng::with_seed(self.hash_seed.load(Relaxed));
        let hash = Hash::from_random(random.u32(..));
        self.hash_seed.store(random.get_seed(), Relaxed);
        hash
    }
}
