//! A marking cycle: the old space is marked and swept in slices, each after a minor collection.
//!
//! The mutators run in between. No marked object is left pointing to one that the marker does not
//! know of, because each minor collection shades what was written since the last pause (heap.shade).
//! So whenever a slice runs out of work, all that can be reached is marked.

use core::ptr::NonNull;

use super::Stopped;
use super::mark::{Marker, Marking, Tally, scan_cards};
use super::share::{ALONE, trace_together};
use super::weak::{Ephemerons, Survivors};
use crate::heap::memory::{Card, Chunk, Space};
use crate::heap::policy::Census;
use crate::heap::store::Store;
use crate::heap::{Host, Progress, Scope, WeakTracer};
use crate::{Format, Tracer};

/// The work that is charged for a step that the marker cannot count: a hook, or a run of cards.
const STEP: usize = if cfg!(loom) { 4 } else { 4096 };

/// What a cycle does next, once the marker is idle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Idle,
    /// The pins with these keys. Minor collections see those that are made later.
    Pins {
        first: u64,
        end: u64,
    },
    Roots,
    Weak,
    /// Marking is over, and the host is told what died.
    Release,
    /// The chunks below this index.
    Sweep(usize),
}

#[derive(Default)]
pub(in crate::heap) struct Cycle {
    phase: Phase,
    pub(super) ephemerons: Ephemerons,
    pub(super) tally: Tally,
    roots: usize,
    card_hint: usize,
}

impl Cycle {
    pub(in crate::heap) fn is_active(&self) -> bool {
        self.phase != Phase::Idle
    }

    /// Whether the barrier must report references to unmarked objects.
    pub(in crate::heap) fn is_marking(&self) -> bool {
        matches!(self.phase, Phase::Pins { .. } | Phase::Roots | Phase::Weak)
    }

    /// Whether the marking is over, so that an unmarked object in an unswept chunk is dead.
    pub(in crate::heap) fn has_judged(&self) -> bool {
        matches!(self.phase, Phase::Release | Phase::Sweep(_))
    }
}

impl<H: Host> Store<H> {
    /// Does about `budget` work on the cycle, which it begins if need be. No object is young.
    pub(in crate::heap) fn slice(&mut self, stopped: &Stopped<'_, H>, budget: usize) {
        self.stats.slices += 1;
        if !self.cycle.is_active() {
            self.begin_cycle(stopped);
        }
        let mut work = 0;
        while work < budget && self.cycle.is_active() {
            work += match self.cycle.is_marking() {
                true => self.mark(stopped, budget - work),
                false => self.reclaim(stopped.host),
            };
        }
        self.policy
            .end_slice(budget, self.cycle.tally.bytes, self.usage());
    }

    fn begin_cycle(&mut self, stopped: &Stopped<'_, H>) {
        let ephemerons = Ephemerons::new(self.space.used());
        self.cycle = Cycle {
            phase: Phase::Pins {
                first: 0,
                end: self.pins.take_recent(),
            },
            ephemerons,
            ..Cycle::default()
        };
        self.reset_work_list(stopped.grey, self.space.old());
        self.space.begin_trace();
        self.policy.begin_cycle(self.usage());
        // SAFETY: the mutators are stopped.
        unsafe { stopped.host.begin(Scope::Old) };
        let mut marker = Marker::new(stopped.host, stopped.grey, &mut self.cycle.ephemerons);
        stopped.keep_ambiguous(
            &self.members,
            core::iter::empty(),
            &mut (&self.space, &mut marker),
        );
        self.cycle.tally = marker.finish();
    }

    /// Marks until the budget is spent or the marking is over. Returns the work done.
    fn mark(&mut self, stopped: &Stopped<'_, H>, budget: usize) -> usize {
        let Cycle {
            phase,
            ephemerons,
            tally,
            roots,
            card_hint,
        } = &mut self.cycle;
        let mut marker = Marker::new(stopped.host, stopped.grey, ephemerons);
        while *phase != Phase::Release
            && marker.drain(&self.space, budget, card_hint, stopped.recruit)
        {
            let before = marker.tally.work;
            *phase = match *phase {
                Phase::Pins { first, end } => {
                    let pins = || {
                        self.pins
                            .from(first)
                            .take_while(|&(key, _)| key < end)
                            .take(16)
                    };
                    let keeper = &mut (&self.space, &mut marker);
                    stopped.keep_all(keeper, |suspect| {
                        pins().for_each(|(_, address)| suspect(address))
                    });
                    pins().last().map_or(Phase::Roots, |(last, _)| Phase::Pins {
                        first: last + 1,
                        end,
                    })
                }
                Phase::Roots => {
                    // SAFETY: the mutators are stopped.
                    let progress = unsafe { stopped.host.root_slice(&mut marker) };
                    *roots += marker.tally.work - before;
                    if progress == Progress::Finished {
                        Phase::Weak
                    } else {
                        Phase::Roots
                    }
                }
                // SAFETY: as above.
                _ => match unsafe { stopped.host.trace_weak(&mut marker) } {
                    Progress::Finished if marker.is_idle() => Phase::Release,
                    _ => Phase::Weak,
                },
            };
            marker.tally.work += STEP;
        }
        let done = marker.finish();
        tally.add(done);
        // No mutator may run in between, since the host has not yet been told to guard its weak references.
        if *phase == Phase::Release {
            self.tell_the_dead(stopped.host);
        }
        done.work
    }

    /// Takes one step after the marking, and returns its work.
    fn reclaim(&mut self, host: &H) -> usize {
        if self.cycle.ephemerons.release() {
            return 4 * STEP;
        }
        match self.cycle.phase {
            Phase::Sweep(0) => {
                let Cycle { tally, roots, .. } = core::mem::take(&mut self.cycle);
                self.holes.rewind();
                self.stats.marking_cycles += 1;
                let census = Census {
                    live: tally.bytes,
                    work: tally.work,
                    roots,
                };
                self.policy.end_cycle(census, self.usage());
                self.space.keep(self.policy.worth_keeping());
            }
            Phase::Sweep(end) => {
                self.space.sweep(end - 1);
                self.cycle.phase = Phase::Sweep(end - 1);
                return 2 * STEP;
            }
            _ => self.tell_the_dead(host),
        }
        STEP
    }

    /// Shows the host one piece of what the marking found.
    fn tell_the_dead(&mut self, host: &H) {
        let survivors = Survivors {
            format: host,
            space: &self.space,
            scope: Scope::Old,
        };
        // SAFETY: the mutators are stopped, and nothing has been swept.
        if unsafe { host.after_marking(&survivors) } == Progress::Finished {
            self.space.end_trace();
            self.cycle.phase = Phase::Sweep(self.space.len());
        }
    }

    /// Ends any cycle at once, and leaves no mark set. Once an object has been declared dead, it must
    /// be swept, or an ambiguous root could revive it.
    pub(super) fn abandon_cycle(&mut self, host: &H) {
        while self.cycle.phase == Phase::Release {
            self.tell_the_dead(host);
        }
        match core::mem::take(&mut self.cycle).phase {
            Phase::Idle => {}
            Phase::Sweep(end) => (0..end).rev().for_each(|index| self.space.sweep(index)),
            _ => self.space.cancel_trace(),
        }
    }
}

impl<F: Format> Marker<'_, F> {
    /// Marks until it is idle, and says whether that came within the budget.
    fn drain(
        &mut self,
        space: &Space<F>,
        budget: usize,
        card_hint: &mut usize,
        recruit: Option<&dyn Fn()>,
    ) -> bool {
        while self.tally.work < budget {
            if self.mark::<false>(budget.min(self.tally.work + ALONE)) {
                if let Some(recruit) = recruit.filter(|_| !self.ephemerons.any_waiting()) {
                    self.hand_back();
                    let left = budget.saturating_sub(self.tally.work);
                    let (done, is_spent) =
                        trace_together(self.format, self.grey.list, left, None, recruit);
                    self.tally.add(done);
                    if is_spent {
                        return false;
                    }
                }
            } else if let Some(value) = self.ephemerons.pop_ready() {
                // SAFETY: the host vouched for it, and nothing old has moved or been swept since.
                _ = unsafe { self.trace(value) };
                self.tally.work += 16;
            } else if !self.grey.take_overflow() {
                return true;
            } else if let Some(cards) = space.take_cards(Card::Grey, card_hint) {
                self.grey.defer_cards();
                self.tally.work += STEP / 4;
                // SAFETY: nothing is forwarded, and no other thread is marking.
                unsafe { scan_cards(self.format, cards, cards.chunk.marks(), self) };
            }
        }
        false
    }
}

impl<F: Format> WeakTracer for Marker<'_, F> {
    fn scope(&self) -> Scope {
        Scope::Old
    }

    #[inline]
    unsafe fn reached(&self, object: NonNull<u8>) -> Option<NonNull<u8>> {
        // SAFETY: the caller passes an object of this heap.
        unsafe { Chunk::<F>::is_marked(object) }.then_some(object)
    }

    #[inline]
    unsafe fn trace_if(&mut self, key: NonNull<u8>, value: NonNull<u8>) {
        // SAFETY: the caller vouches for both.
        unsafe {
            if self.reached(value).is_none()
                && (self.reached(key).is_some() || !self.ephemerons.defer(key, value))
            {
                _ = self.trace(value);
            }
        }
    }
}
