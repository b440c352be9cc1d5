//! Stopping the mutators, and going from the cheapest pause to the dearest until there is room.

use core::mem;
use core::ptr::NonNull;

use barriers::safepoint::{Participant, Stop};
use barriers::sync::Instant;
use barriers::sync::Ordering::Relaxed;

use super::collect::{AbortOnUnwind, Stopped, help};
use super::crew::Lead;
use super::member::Member;
use super::memory::State;
use super::policy::Aim;
use super::store::{Contents, Store, Want};
use super::{Host, Shared};
use crate::Error;

/// The most compactions that one allocation tries. Each multiplies the free space.
const COMPACTIONS: usize = 32;
/// The most memory that one short pause gives back to the system.
const TRIM: usize = 4 << 20;

/// The thread that asks for a stop: a polling mutator, or any other.
pub(super) type Caller<'a> = Option<&'a mut Participant>;

#[derive(Clone, Copy, Debug)]
pub(super) enum Pause {
    Minor {
        wholesale: bool,
    },
    /// A minor collection, and then a slice of the old space.
    Slice {
        wholesale: bool,
        budget: usize,
    },
    Whole(Aim),
}

impl<H: Host> Store<H> {
    fn next_pause(&mut self) -> Pause {
        let (is_generational, wholesale) = (self.is_generational(), self.policy.wants_wholesale());
        match &mut self.stress {
            Some(stress) if is_generational => stress.next_pause(self.cycle.is_active()),
            Some(_) => Pause::Whole(Aim::Thorough),
            None if !is_generational || self.policy.wants_whole() => Pause::Whole(Aim::Routine),
            None if self.policy.wants_slice() => Pause::Slice {
                wholesale,
                budget: self.policy.slice_work(),
            },
            None => Pause::Minor { wholesale },
        }
    }

    fn run(&mut self, stopped: &Stopped<'_, H>, pause: Pause) {
        match pause {
            Pause::Whole(aim) => return self.collect_whole(stopped, aim),
            // A preemptible thread has attached since the pause was chosen.
            _ if !self.is_generational() => return self.collect_whole(stopped, Aim::Routine),
            Pause::Minor { wholesale } => self.collect_young(stopped, wholesale),
            Pause::Slice { wholesale, budget } => {
                self.collect_young(stopped, wholesale);
                let start = Instant::now();
                self.slice(stopped, budget);
                self.policy.time_slice(start.elapsed());
            }
        }
        self.stats.bytes_live = self.space.old();
        self.space.trim(TRIM);
    }

    /// Compacts until `is_enough`, unless that stops gaining or `size` more bytes could never fit
    /// (heap.compact). A whole collection has just run.
    pub(super) fn compact_until(
        &mut self,
        stopped: &Stopped<'_, H>,
        size: usize,
        mut is_enough: impl FnMut(&mut Self) -> bool,
    ) {
        let (mut least_used, mut setbacks, mut attempts) = (usize::MAX, 0, 0);
        while !is_enough(self) {
            let used = self.space.used();
            setbacks = if used < least_used { 0 } else { setbacks + 1 };
            least_used = least_used.min(used);
            attempts += 1;
            if setbacks > 2 || attempts > COMPACTIONS || !self.might_fit(size) {
                return;
            }
            self.collect_whole(
                stopped,
                Aim::Compact {
                    cautious: setbacks > 0,
                },
            );
        }
    }
}

impl<H: Host> Shared<H> {
    /// Attaches a buffer to the member's point, after any pauses that are due or needed.
    ///
    /// # Safety
    ///
    /// The caller owns `member`, which is attached to this heap, and has no reservation that it will use.
    pub(super) unsafe fn fill(
        &self,
        mut caller: Caller<'_>,
        member: &Member,
        want: Want,
    ) -> Result<Contents, Error> {
        let (size, mut lead) = (want.size, None);
        // SAFETY: by the caller's promise; the point is emptied first, and the size checked.
        let try_fill = |store: &mut Store<H>| unsafe { store.fill(member, want) };
        loop {
            let mut store = self.store.lock();
            store.check_size(size)?;
            // SAFETY: by the caller's promise.
            unsafe { store.take_back(member) };
            if !store.is_due(size)
                && let Some(contents) = try_fill(&mut store)
            {
                return Ok(contents);
            }
            let Some(lead) = lead.take() else {
                drop(store);
                lead = self.lead_or_wait(&mut caller);
                continue;
            };
            let mut pause = store.next_pause();
            drop(store);
            // The fill comes before the others resume, so that none can take the room (heap.oom).
            if !matches!(pause, Pause::Whole(_)) {
                match self.pause(&lead, &mut caller, pause, |store, _| {
                    (!store.policy.is_in_debt()).then(|| try_fill(store))
                })? {
                    Some(Some(contents)) => return Ok(contents),
                    Some(None) => pause = Pause::Whole(Aim::Routine),
                    None => continue,
                }
            }
            let mut filled = None;
            self.pause(&lead, &mut caller, pause, |store, stopped| {
                store.compact_until(stopped, size, |store| {
                    filled = try_fill(store);
                    filled.is_some()
                });
            })?;
            return filled.ok_or(Error::OutOfMemory { size });
        }
    }

    /// Runs the pause that is due, unless another thread does, and then any slices that are owed.
    pub(super) fn pause_if_due(&self, mut caller: Caller<'_>) -> Result<(), Error> {
        let mut is_due = self.store.lock().is_due(1);
        while is_due {
            if let Some(lead) = self.lead_or_wait(&mut caller) {
                let mut store = self.store.lock();
                let pause = store.is_due(1).then(|| store.next_pause());
                drop(store);
                pause.map_or(Ok(()), |pause| {
                    self.pause(&lead, &mut caller, pause, |_, _| {})
                })?;
            }
            let store = self.store.lock();
            is_due = store.is_generational() && store.policy.is_in_debt();
        }
        Ok(())
    }

    pub(super) fn collect(&self, caller: Caller<'_>) -> Result<(), Error> {
        self.pause_now(caller, Pause::Whole(Aim::Thorough), |_, _| {})
    }

    /// Waits for the lead, and then runs a pause that ends with `then`.
    pub(super) fn pause_now<R>(
        &self,
        mut caller: Caller<'_>,
        pause: Pause,
        then: impl FnOnce(&mut Store<H>, &Stopped<'_, H>) -> R,
    ) -> Result<R, Error> {
        let lead = self.lead(&mut caller);
        self.pause(&lead, &mut caller, pause, then)
    }

    pub(super) fn walk(
        &self,
        caller: Caller<'_>,
        mut visit: impl FnMut(NonNull<u8>),
    ) -> Result<(), Error> {
        self.inspect(caller, |store, stopped| {
            store
                .objects(stopped)
                .for_each(|object| visit(object.first()))
        })
    }

    pub(super) fn verify(&self, caller: Caller<'_>) -> Result<(), Error> {
        self.inspect(caller, Store::verify)?
    }

    fn inspect<R>(
        &self,
        mut caller: Caller<'_>,
        work: impl FnOnce(&mut Store<H>, &Stopped<'_, H>) -> R,
    ) -> Result<R, Error> {
        let lead = self.lead(&mut caller);
        self.stopped(&lead, &mut caller, work)
    }

    /// Runs `work` with the other mutators stopped, and every lock of the heap held.
    pub(super) fn freeze<R>(
        &self,
        caller: &mut Participant,
        work: impl FnOnce(&mut Stop) -> R,
    ) -> R {
        let lead = self.lead(&mut Some(caller));
        let mut stop = caller.stop_others();
        let _locks = (self.store.lock(), lead.freeze(), self.grey.freeze());
        work(&mut stop)
    }

    fn lead(&self, caller: &mut Caller<'_>) -> Lead<'_> {
        loop {
            if let Some(lead) = self.lead_or_wait(caller) {
                return lead;
            }
        }
    }

    fn lead_or_wait(&self, caller: &mut Caller<'_>) -> Option<Lead<'_>> {
        let lead = self.crew.try_lead();
        if lead.is_none() {
            self.await_leader(caller);
        }
        lead
    }

    /// Waits for the present leader without holding up its stop, and helps it if this thread polls.
    pub(super) fn await_leader(&self, caller: &mut Caller<'_>) {
        match caller {
            Some(participant) => self
                .crew
                .volunteer(participant, || help(&self.host, &self.grey)),
            None => self.crew.wait(|| {}),
        }
    }

    /// Runs a pause, timed and logged, and then `then` before the mutators resume.
    fn pause<R>(
        &self,
        lead: &Lead<'_>,
        caller: &mut Caller<'_>,
        pause: Pause,
        then: impl FnOnce(&mut Store<H>, &Stopped<'_, H>) -> R,
    ) -> Result<R, Error> {
        #[cfg(feature = "tracing")]
        let _span = match pause {
            Pause::Minor { .. } => tracing::debug_span!("minor"),
            Pause::Slice { .. } => tracing::debug_span!("slice"),
            Pause::Whole(_) => tracing::debug_span!("collect"),
        }
        .entered();
        let start = Instant::now();
        let result = self.stopped(lead, caller, |store, stopped| {
            let guard = AbortOnUnwind;
            store.run(stopped, pause);
            let result = then(store, stopped);
            mem::forget(guard);
            let old = if store.cycle.is_marking() {
                State::WATCHED
            } else {
                State::YOUNG
            };
            // ORDERING: Relaxed has no partner; the end of the stop publishes both.
            self.wanted.store((State::YOUNG | old).0, Relaxed);
            self.is_log_full.store(false, Relaxed);
            let time = start.elapsed();
            store.stats.longest_pause = store.stats.longest_pause.max(time);
            store.stats.total_pause += time;
            result
        });
        #[cfg(feature = "tracing")]
        if tracing::enabled!(tracing::Level::DEBUG) {
            let stats = self.store.lock().stats();
            tracing::debug!(pause = ?start.elapsed(), ?stats, "collected");
        }
        result
    }

    /// Runs `work` with every mutator but the caller stopped, and their buffers flipped.
    fn stopped<R>(
        &self,
        lead: &Lead<'_>,
        caller: &mut Caller<'_>,
        work: impl FnOnce(&mut Store<H>, &Stopped<'_, H>) -> R,
    ) -> Result<R, Error> {
        // Polling threads stop first: one may need a lock that a preempted thread would hold.
        let _stop = match caller {
            Some(participant) => participant.stop_others(),
            None => self.world.stop(),
        };
        let mut store = self.store.lock();
        // A thread that is stopped by signal may be inside the crew, so then nobody is called.
        let call = || lead.call_for_help();
        let recruit = (store.is_generational() && lead.has_company()).then_some(&call as &dyn Fn());
        self.preemption.stop(|stacks| {
            let threads = store.members.active().len();
            // SAFETY: the mutators are stopped.
            let interrupted = unsafe { store.flip() };
            store.policy.begin_pause(threads, interrupted);
            work(
                &mut store,
                &Stopped {
                    host: &self.host,
                    stacks,
                    grey: &self.grey,
                    recruit,
                },
            )
        })
    }
}
