//! One runtime's owners and monitors, and its collector's hooks.

use std::fmt;
use std::ptr::NonNull;
use std::sync::Arc;

use barriers::safepoint::World;

use super::handle::Handle;
use super::lock_state::LockState;
use super::owner::Owner;
use super::snapshot::Snapshot;
use crate::error::{InUse, TooManyOwners};
use crate::instance::Instance;
use crate::owner::Tenancy;
use crate::protocol::Frozen;
use crate::slab::Roster;
use crate::stats::Stats;
use crate::word::LockWord;

/// The owners and inflated monitors of one runtime. Clones refer to the same instance.
///
/// A [`LockWord`] belongs to the instance that first used it. Using it with another is a logic
/// error: it may panic, hang or fail to exclude, but it corrupts no memory.
///
/// ```
/// use runtime_core_monitors::{Class, LockWord, Monitors, NotOwner, Stationary};
///
/// let monitors = Monitors::new();
/// let mut main = monitors.attach("main")?;
/// let (word, class) = (LockWord::new(), Class::new());
///
/// main.enter(&mut Stationary(&word, &class));
/// assert!(main.holds(&word));
/// main.exit(&word)?;
/// assert_eq!(main.exit(&word), Err(NotOwner));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Monitors(Arc<Instance>);

impl Monitors {
    /// An instance with no owners. It sets up the heavy fence, which is quickest done early.
    pub fn new() -> Self {
        Self(Instance::new())
    }

    /// Makes the token for one thread or task of the host. The name appears in snapshots.
    ///
    /// # Errors
    /// If 1,048,575 owners exist already.
    pub fn attach(&self, name: impl AsRef<str>) -> Result<Owner, TooManyOwners> {
        let locker = self.0.attach(name.as_ref().into(), Tenancy::Live)?;
        Ok(Owner::new(&self.0, locker))
    }

    /// Like [`attach`](Self::attach), for a placeholder that snapshots omit while it is idle.
    ///
    /// # Errors
    /// As that method.
    #[doc(hidden)]
    pub fn attach_unlisted(&self, name: &str) -> Result<Owner, TooManyOwners> {
        let locker = self.0.attach(name.into(), Tenancy::Unlisted)?;
        Ok(Owner::new(&self.0, locker))
    }

    /// The collector's hook: follows held locks that moved, and forgets those that died.
    ///
    /// `forward` gets the old address of a lock word. It returns the new address, which may be
    /// the same, or `None` if the object is dead. It may get one address more than once, and must
    /// not use this instance. No word is read or written, so both copies may be in any state.
    ///
    /// The argument came from a `&LockWord`, so it gives no access to the object around the word.
    /// To reach that, put its address on a pointer to your heap with [`NonNull::with_addr`].
    ///
    /// Call it from any thread, once for each collection that moves or frees objects, while every
    /// owner is at a safepoint or inside [`Host::blocked`](crate::Host::blocked). Its cost follows
    /// the number of locks in use, not the size of the heap.
    pub fn relocate(&self, forward: impl FnMut(NonNull<LockWord>) -> Option<NonNull<LockWord>>) {
        self.0.relocate(Roster::select_tracked, forward);
    }

    /// Like [`relocate`](Self::relocate), for a minor collection that promotes all its survivors.
    ///
    /// It visits only the monitors made since the last relocation of either kind, and the owners
    /// that have locked or unlocked since. `forward` answers an old object's address with that
    /// address. A collector that may move an object in two minor collections calls `relocate`.
    pub fn relocate_recent(
        &self,
        forward: impl FnMut(NonNull<LockWord>) -> Option<NonNull<LockWord>>,
    ) {
        self.0.relocate(Roster::select_recent, forward);
    }

    /// Forgets the locks of dead objects a piece at a time, for a collector that moves nothing.
    ///
    /// Each call asks `is_live` about roughly `limit` addresses, under the rules of
    /// [`relocate`](Self::relocate), and owners may run between calls. It returns true when the
    /// pass is complete, and only then may dead objects' memory be reused. The next call starts
    /// a new pass, as does the first call after a `relocate`.
    #[must_use]
    pub fn sweep(&self, limit: usize, is_live: impl FnMut(NonNull<LockWord>) -> bool) -> bool {
        self.0.sweep(limit, is_live)
    }

    /// For a host that frees objects one at a time: drops whatever is known about this word, even
    /// that it is held, and leaves it fresh.
    ///
    /// Call it before the word's memory is freed or reused. No other operation may be using this
    /// word, but owners may run and use others. A word that is not held costs a few loads.
    ///
    /// ```
    /// # use runtime_core_monitors::{Class, LockWord, Monitors, NotOwner};
    /// # let (monitors, word, class) = (Monitors::new(), LockWord::new(), Class::new());
    /// let mut owner = monitors.attach("careless")?;
    /// assert!(owner.try_enter(&word, || &class));
    /// monitors.forget(&word)?; // The last reference has gone.
    /// assert_eq!(owner.exit(&word), Err(NotOwner));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If an owner waits on the lock or for it.
    pub fn forget(&self, word: &LockWord) -> Result<(), InUse> {
        self.0.forget(word)
    }

    /// For a host that moves objects without stopping its owners, as a table does when it grows:
    /// reports that the word which was at `from` is now `word`. The lock stays as it was.
    ///
    /// From before the copy until this call returns, no operation may use the word at either
    /// address, except those that are inside [`Host::blocked`](crate::Host::blocked) or pending.
    /// Owners may run and use other words. `from` is only compared.
    ///
    /// ```
    /// # use runtime_core_monitors::{Class, LockWord, Monitors};
    /// # use std::ptr::NonNull;
    /// # let (monitors, class) = (Monitors::new(), Class::new());
    /// let (mut owner, mut table) = (monitors.attach("main")?, vec![LockWord::new()]);
    /// assert!(owner.try_enter(&table[0], || &class));
    ///
    /// let from = NonNull::from(&table[0]);
    /// table.reserve(1000);
    /// monitors.moved(from, &table[0]);
    /// owner.exit(&table[0])?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn moved(&self, from: NonNull<LockWord>, word: &LockWord) {
        if from != word.into() {
            self.0.moved(from, word);
        }
    }

    /// The holder, depth, entrants and waiters of one lock. It stops nobody and changes nothing.
    pub fn inspect(&self, word: &LockWord) -> LockState {
        LockState::read(&self.0, word)
    }

    /// Who holds, is blocked on and waits for which lock. It stops nobody and touches no word.
    pub fn snapshot(&self) -> Snapshot {
        Snapshot::take(&self.0, &[])
    }

    /// Like [`snapshot`](Self::snapshot), and also shows who waits for a stop of `world` and who
    /// holds it up, among the owners that have had [`Owner::set_participant`].
    pub fn snapshot_with(&self, world: &World) -> Snapshot {
        Snapshot::take(&self.0, &world.threads())
    }

    /// Reads the counters.
    pub fn stats(&self) -> Stats {
        self.0.counters.read(self.0.monitors.len())
    }

    /// Takes every internal mutex, so that the child of a `fork` finds none held by a thread that
    /// is gone. Stop the world first, and use no lock while the guard lives.
    ///
    /// After the fork, the parent drops the guard and the child calls
    /// [`finish_in_child`](Fork::finish_in_child).
    pub fn prepare_fork(&self) -> Fork<'_> {
        Fork(&self.0, self.0.freeze())
    }
}

impl Default for Monitors {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Monitors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Monitors").field(&self.stats()).finish()
    }
}

/// Holds a [`Monitors`] still across a `fork`. See [`Monitors::prepare_fork`].
#[must_use = "fork while the guard lives"]
pub struct Fork<'a>(&'a Arc<Instance>, Frozen<'a>);

impl Fork<'_> {
    /// Ends every owner that `keep` refuses: it leaves any queue, and its state is `Terminated`.
    /// A future that is queued for a lock keeps its place until it is dropped, and deadlines are kept.
    ///
    /// The locks that such an owner held stay held, since what they guard may be half changed.
    /// [`Monitors::forget`] frees one of them, and [`Owner::exit_all`] all those of one owner.
    pub fn finish_in_child(self, mut keep: impl FnMut(&Handle) -> bool) {
        let Self(instance, frozen) = self;
        frozen.thaw_in_child(|locker| keep(&Handle::new(instance, locker)));
        instance.timer.restart();
    }
}

impl fmt::Debug for Fork<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Fork").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use super::*;
    use crate::time::uptime;
    use crate::{Class, Policy, Stationary};

    #[test]
    fn past_the_rate_limit_a_contender_times_out_unfenced_or_queues_in_the_end() {
        let (monitors, word) = (Monitors::new(), LockWord::new());
        let class = Class::with_policy(Policy::NEVER_BIAS);
        let next_hour = uptime() + Duration::from_secs(3600);
        monitors.0.rate_limit.charge(next_hour, Duration::ZERO);
        let [mut holder, mut rival] = ["holder", "rival"].map(|it| monitors.attach(it).unwrap());
        let host = &mut Stationary(&word, &class);

        holder.enter(host);
        assert!(!rival.enter_until(host, Instant::now() + Duration::from_millis(10)));
        assert_eq!(monitors.stats().heavy_fences, 0);
        std::thread::scope(|scope| {
            scope.spawn(|| rival.enter(host));
            let end = Instant::now() + Duration::from_secs(60);
            while monitors.stats().inflations == 0 && Instant::now() < end {
                std::thread::sleep(Duration::from_millis(1));
            }
            holder.exit(&word).unwrap();
        });
        assert!(rival.holds(&word));
        assert_eq!(monitors.stats().inflations, 1);
    }
}
