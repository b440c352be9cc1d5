//! Thread dumps and deadlock detection.

use std::collections::HashMap;
use std::fmt;

use barriers::safepoint::{self, ThreadInfo};

use crate::instance::Instance;
use crate::owner::{Tenancy, ThreadState};
use crate::word::OwnerId;

/// What the owners of one instance were doing. It prints like a Java thread dump.
///
/// A lock is named by the address of its word. The holdings of an owner that was running may be
/// out of date, but every deadlock listed is real.
///
/// ```
/// use runtime_core_monitors::{Class, LockWord, Monitors};
///
/// let (monitors, word, class) = (Monitors::new(), LockWord::new(), Class::new());
/// let mut main = monitors.attach("main")?;
/// assert!(main.try_enter(&word, || &class));
///
/// let dump = monitors.snapshot().to_string();
/// assert_eq!(dump, format!("\"main\" RUNNABLE\n\t- locked <{:p}>\n", &word));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// Every owner, and every ended owner that still holds a lock.
    pub owners: Vec<OwnerState>,
    /// Cycles of indices into `owners`. Each is blocked on a lock that the next one holds.
    pub deadlocks: Vec<Vec<usize>>,
}

/// One owner in a [`Snapshot`].
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct OwnerState {
    /// The name that it was attached under.
    pub name: String,
    /// What it was given by [`Owner::set_tag`](crate::Owner::set_tag).
    pub tag: Option<u64>,
    /// Its state, as in Java.
    pub state: ThreadState,
    /// Its part in a stop, if the snapshot was taken with its world.
    pub safepoint: Option<safepoint::ThreadState>,
    /// Which lock it was waiting on or for.
    pub activity: Activity,
    /// The locks that it held, in order of address.
    pub holds: Vec<usize>,
}

/// What an owner was doing.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Activity {
    /// Running, spinning, or asleep on something that is not a monitor.
    Runnable,
    /// Queued to enter a lock, or to take it back after a wait.
    Blocked {
        /// The lock.
        lock: usize,
        /// Its holder, as an index into [`Snapshot::owners`].
        holder: Option<usize>,
    },
    /// In the wait set of a lock.
    Waiting {
        /// The lock.
        lock: usize,
    },
    /// Gone, leaving locks held.
    Ended,
}

/// What one owner has to do with inflated locks.
#[derive(Default)]
struct Involvement {
    holds: Vec<usize>,
    waits_on: Option<usize>,
    blocked_on: Option<(usize, Option<OwnerId>)>,
}

/// With all the queues locked, whoever is in one can release nothing (`snapshot.frozen`).
fn involvements(instance: &Instance) -> HashMap<OwnerId, Involvement> {
    let mut monitors = instance.monitors.in_use();
    monitors.sort_unstable_by_key(|monitor| monitor.id.0);
    let frozen: Vec<_> = monitors.iter().map(|monitor| monitor.queues()).collect();
    let mut owners = HashMap::<_, Involvement>::new();
    for (monitor, queues) in monitors.iter().zip(&frozen) {
        let lock = monitor.address().map_or(0, |address| address.addr().get());
        let holder = monitor.holder();
        if let Some(holder) = holder {
            owners.entry(holder).or_default().holds.push(lock);
        }
        for entrant in queues.entrants().filter(|&it| Some(it) != holder) {
            owners.entry(entrant).or_default().blocked_on = Some((lock, holder));
        }
        for waiter in queues.waiters() {
            owners.entry(waiter).or_default().waits_on = Some(lock);
        }
    }
    owners
}

impl Snapshot {
    pub(crate) fn take(instance: &Instance, threads: &[ThreadInfo]) -> Self {
        let threads: HashMap<_, _> = threads.iter().map(|it| (it.id, it.state)).collect();
        let mut involvements = involvements(instance);
        let mut lockers = instance.lockers.in_use();
        lockers.sort_unstable_by_key(|locker| locker.id.get());
        let (mut owners, mut places, mut holders) = (Vec::new(), HashMap::new(), Vec::new());
        for locker in lockers {
            let involvement = involvements.remove(&locker.id).unwrap_or_default();
            let (shared, state) = (locker.shared(), locker.waiter().state());
            let stacked = locker
                .stack
                .addresses()
                .filter(|&it| !shared.has_departed(it));
            let mut holds = involvement.holds;
            holds.extend(stacked.map(|address| address.addr().get()));
            holds.sort_unstable();
            holds.dedup();
            let (activity, state) = match (involvement.blocked_on, involvement.waits_on, state) {
                (.., ThreadState::Terminated) => (Activity::Ended, state),
                (Some((lock, _)), ..) => (
                    Activity::Blocked { lock, holder: None },
                    ThreadState::Blocked,
                ),
                (_, Some(lock), ThreadState::TimedWaiting) => (Activity::Waiting { lock }, state),
                (_, Some(lock), _) => (Activity::Waiting { lock }, ThreadState::Waiting),
                _ => (Activity::Runnable, state),
            };
            let idle = holds.is_empty() && matches!(activity, Activity::Runnable | Activity::Ended);
            if shared.tenancy == Tenancy::Vacant || shared.tenancy == Tenancy::Unlisted && idle {
                continue;
            }
            places.insert(locker.id, owners.len());
            holders.push(involvement.blocked_on.and_then(|(_, holder)| holder));
            owners.push(OwnerState {
                name: shared.name.to_string(),
                tag: shared.tag,
                state,
                safepoint: shared.participant.and_then(|id| threads.get(&id).copied()),
                activity,
                holds,
            });
        }
        for (owner, id) in owners.iter_mut().zip(holders) {
            if let Activity::Blocked { holder, .. } = &mut owner.activity {
                *holder = id.and_then(|id| places.get(&id).copied());
            }
        }
        Self {
            deadlocks: cycles(&owners),
            owners,
        }
    }
}

impl OwnerState {
    /// The first lines of its entry in a dump.
    fn heading(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use safepoint::ThreadState::{Late, Requesting, Stopped};
        write!(f, "{:?} ", self.name)?;
        if let Some(tag) = self.tag {
            write!(f, "#{tag} ")?;
        }
        match (self.safepoint, self.state) {
            (Some(part @ (Requesting | Stopped)), ThreadState::Runnable) => {
                writeln!(f, "{}\n\t- {part}", ThreadState::Waiting)
            }
            (Some(part @ (Requesting | Stopped | Late)), state) => {
                writeln!(f, "{state}\n\t- {part}")
            }
            (_, state) => writeln!(f, "{state}"),
        }
    }

    /// The lock that this owner is blocked on, and its holder.
    fn obstacle(&self) -> Option<(usize, usize)> {
        match self.activity {
            Activity::Blocked { lock, holder } => Some((lock, holder?)),
            _ => None,
        }
    }
}

/// Each owner is blocked by at most one other, so one walk from each finds every cycle.
fn cycles(owners: &[OwnerState]) -> Vec<Vec<usize>> {
    let mut visited = vec![false; owners.len()];
    let mut cycles = Vec::new();
    for start in 0..owners.len() {
        let mut path = Vec::new();
        let mut next = Some(start);
        while let Some(owner) = next.filter(|&owner| !visited[owner]) {
            visited[owner] = true;
            path.push(owner);
            next = owners[owner].obstacle().map(|(_, holder)| holder);
        }
        if let Some(closed) = path.iter().position(|&owner| Some(owner) == next) {
            cycles.push(path.split_off(closed));
        }
    }
    cycles
}

impl fmt::Display for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |owner: usize| &self.owners[owner].name;
        for owner in &self.owners {
            owner.heading(f)?;
            match owner.activity {
                Activity::Runnable | Activity::Ended => {}
                Activity::Waiting { lock } => writeln!(f, "\t- waiting on <{lock:#x}>")?,
                Activity::Blocked { lock, holder } => {
                    write!(f, "\t- waiting to lock <{lock:#x}>")?;
                    if let Some(holder) = holder {
                        write!(f, ", held by {:?}", name(holder))?;
                    }
                    writeln!(f)?;
                }
            }
            owner
                .holds
                .iter()
                .try_for_each(|lock| writeln!(f, "\t- locked <{lock:#x}>"))?;
        }
        for cycle in &self.deadlocks {
            writeln!(f, "\nFound a deadlock:")?;
            for &owner in cycle {
                if let Some((lock, holder)) = self.owners[owner].obstacle() {
                    let (owner, holder) = (name(owner), name(holder));
                    writeln!(
                        f,
                        "\t{owner:?} is waiting to lock <{lock:#x}>, held by {holder:?}"
                    )?;
                }
            }
        }
        Ok(())
    }
}
