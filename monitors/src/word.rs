//! The lock word.
//!
//! ```text
//!  31                  12 11        3  2  1 0
//! +----------------------+-------------+-----+
//! |                   0                | 0 0 |  fresh
//! |      owner : 20      | epoch : 10  | 0 0 |  biased
//! |            monitor index : 30      | 0 1 |  inflated
//! |                0               | 0 | 1 0 |  unlocked
//! |      owner : 20      |    0    | 0 | 1 1 |  thin (owner 0: claimed)
//! |            hash : 29           | 1 | 1 0 |  unlocked, hashed
//! |            hash : 29           | 1 | 1 1 |  thin, hashed
//! +--------------------------------+---+-----+
//! ```

use std::fmt;
use std::num::NonZeroU32;
use std::ptr::NonNull;

use barriers::sync::AtomicU32;
use barriers::sync::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

const TAG: u32 = 0b11;
const TAG_BITS: u32 = 2;
const BIASED: u32 = 0b00;
const INFLATED: u32 = 0b01;
const UNLOCKED: u32 = 0b10;
const THIN: u32 = 0b11;
const HASHED: u32 = 0b100;
const HASH_SHIFT: u32 = 3;
const EPOCH_BITS: u32 = 10;
const OWNER_SHIFT: u32 = TAG_BITS + EPOCH_BITS;

/// How many epochs pass before one recurs. Models wrap at once.
const EPOCHS: u32 = if cfg!(loom) { 2 } else { 1 << EPOCH_BITS };

/// The monitor of one object: four bytes, aligned to four, and zero when fresh.
///
/// Zeroed memory is a valid `LockWord`, and a collector may copy it as plain bytes. A copy made
/// for any other purpose, such as `clone`, must start from zero.
///
/// A word that is locked must not be moved or freed behind the back of its
/// [`Monitors`](crate::Monitors), or its holder loses the lock.
#[derive(Default)]
#[repr(transparent)]
pub struct LockWord(AtomicU32);

impl LockWord {
    barriers::const_unless_loom! {
        /// A word that has never been locked or hashed.
        pub fn new() -> Self {
            Self(AtomicU32::new(0))
        }
    }

    /// For the fast paths, which either own the word already or go on to a CAS.
    #[inline]
    pub(crate) fn peek(&self) -> Word {
        Word(self.0.load(Relaxed))
    }

    /// Asks for the cache line in order to write it. A plain load from a line that another core
    /// wrote last would fetch it shared, and the CAS would then have to fetch it again.
    ///
    /// Returns `self` a few cycles late, so that a load through it cannot overtake the prefetch.
    #[inline(always)]
    pub(crate) fn prefetch_for_write(&self) -> &Self {
        #[cfg(all(target_arch = "x86_64", not(miri)))]
        // SAFETY: a prefetch changes nothing that a program can see, and `later` is `self`.
        unsafe {
            let later: *const Self;
            std::arch::asm!(
                "prefetchw [{word}]",
                "imul {later}, {word}, 1",
                word = in(reg) self,
                later = lateout(reg) later,
                options(nostack, readonly),
            );
            &*later
        }
        #[cfg(not(all(target_arch = "x86_64", not(miri))))]
        self
    }

    #[inline]
    pub(crate) fn load(&self) -> Word {
        // ORDERING: pairs with `store` and `replace`, which publish monitors and critical sections.
        Word(self.0.load(Acquire))
    }

    /// Only for a word that nobody else may write (`word.store`).
    #[inline]
    pub(crate) fn store(&self, new: Word) {
        // ORDERING: pairs with `load`, `replace` and `claim`.
        self.0.store(new.0, Release);
    }

    /// Takes a thin lock, or the first bias.
    #[inline]
    pub(crate) fn acquire(&self, old: Word, new: Word) -> bool {
        // ORDERING: pairs with the `store` that unlocked the word.
        self.exchange(old, new, Acquire)
    }

    pub(crate) fn replace(&self, old: Word, new: Word) -> bool {
        // ORDERING: passes the last critical section on to the next `load` or `acquire`.
        self.exchange(old, new, AcqRel)
    }

    /// Freezes an expired bias while its taker checks it again (`epoch.claim`).
    #[inline]
    pub(crate) fn claim(&self, old: Word) -> bool {
        // ORDERING: pairs with the fence in `Record::expire_biases`.
        let claimed = self.exchange(old, Word::CLAIMED, SeqCst);
        // Loom gives SeqCst its meaning on fences only.
        #[cfg(loom)]
        barriers::sync::fence(SeqCst);
        claimed
    }

    #[inline]
    fn exchange(&self, old: Word, new: Word, order: Ordering) -> bool {
        self.0
            .compare_exchange(old.0, new.0, order, Relaxed)
            .is_ok()
    }
}

impl fmt::Debug for LockWord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.peek().state().fmt(f)
    }
}

/// Where a lock word is. Only [`Owner::exit_all`](crate::Owner::exit_all) follows one.
pub(crate) type Address = NonNull<LockWord>;

/// A value of a [`LockWord`].
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Word(pub(crate) u32);

/// A [`Word`], decoded.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum State {
    Fresh,
    /// Held if, and only if, it is on the owner's lock stack.
    Biased(OwnerId, Epoch),
    Unlocked,
    /// A hashed word has no room to name its holder.
    Thin(Option<OwnerId>),
    Claimed,
    Inflated(MonitorId),
}

impl Word {
    pub(crate) const FRESH: Self = Self(0);
    pub(crate) const UNLOCKED: Self = Self(UNLOCKED);
    const CLAIMED: Self = Self(THIN);

    pub(crate) fn biased(owner: OwnerId, epoch: Epoch) -> Self {
        Self(owner.get() << OWNER_SHIFT | epoch.0 << TAG_BITS | BIASED)
    }

    pub(crate) fn thin(owner: OwnerId) -> Self {
        Self(owner.get() << OWNER_SHIFT | THIN)
    }

    pub(crate) fn inflated(monitor: MonitorId) -> Self {
        Self(monitor.0 << TAG_BITS | INFLATED)
    }

    pub(crate) fn unlocked(hash: Option<Hash>) -> Self {
        hash.map_or(Self::UNLOCKED, |hash| {
            Self(hash.0 << HASH_SHIFT | HASHED | UNLOCKED)
        })
    }

    #[inline]
    pub(crate) fn is_biased_or_fresh(self) -> bool {
        self.0 & TAG == BIASED
    }

    #[inline]
    pub(crate) fn is_thin(self) -> bool {
        self.0 & TAG == THIN && self != Self::CLAIMED
    }

    #[inline]
    pub(crate) fn is_inflated(self) -> bool {
        self.0 & TAG == INFLATED
    }

    #[inline]
    pub(crate) fn is_unlocked_and_hashed(self) -> bool {
        self.0 & (HASHED | TAG) == HASHED | UNLOCKED
    }

    /// An unlocked, hashed word once it is locked.
    #[inline]
    pub(crate) fn locked(self) -> Self {
        Self(self.0 | THIN)
    }

    /// A thin, hashed word once it is unlocked.
    #[inline]
    pub(crate) fn released(self) -> Self {
        Self(self.0 - (THIN - UNLOCKED))
    }

    #[inline]
    pub(crate) fn hash(self) -> Option<Hash> {
        (self.0 & (HASHED | UNLOCKED) == HASHED | UNLOCKED).then_some(Hash(self.0 >> HASH_SHIFT))
    }

    #[inline]
    pub(crate) fn state(self) -> State {
        let owner = OwnerId::new(self.0 >> OWNER_SHIFT);
        match self.0 & TAG {
            BIASED => owner.map_or(State::Fresh, |owner| {
                State::Biased(owner, Epoch((self.0 >> TAG_BITS) % EPOCHS))
            }),
            INFLATED => State::Inflated(MonitorId(self.0 >> TAG_BITS)),
            UNLOCKED => State::Unlocked,
            _ if self.0 & HASHED != 0 => State::Thin(None),
            _ if owner.is_some() => State::Thin(owner),
            _ => State::Claimed,
        }
    }
}

/// Names an owner's record. Records are reused, and their biases with them.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct OwnerId(NonZeroU32);

impl OwnerId {
    pub(crate) const MAX: u32 = u32::MAX >> OWNER_SHIFT;

    #[inline]
    pub(crate) fn new(id: u32) -> Option<Self> {
        NonZeroU32::new(id).map(Self)
    }

    pub(crate) fn from_index(index: u32) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index))
    }

    #[inline]
    pub(crate) fn get(self) -> u32 {
        self.0.get()
    }

    #[inline]
    pub(crate) fn index(self) -> u32 {
        self.get() - 1
    }
}

/// Counts the times that an owner lost all its biases at once.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Epoch(pub(crate) u32);

impl Epoch {
    pub(crate) fn next(self) -> Self {
        Self((self.0 + 1) % EPOCHS)
    }
}

/// The index of an inflated monitor.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct MonitorId(pub(crate) u32);

impl MonitorId {
    pub(crate) const LIMIT: u32 = 1 << (u32::BITS - TAG_BITS);
}

/// An identity hash.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Hash(pub(crate) u32);

impl Hash {
    /// The top bits of `random`.
    pub(crate) fn from_random(random: u32) -> Self {
        Self(random >> HASH_SHIFT)
    }
}
