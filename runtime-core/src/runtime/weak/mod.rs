//! The tables that refer to objects without keeping them alive, and the collector's passes over them.
//!
//! Each table is a [`List`](list::List), of which a minor collection visits only the young end, and
//! marking a bounded piece at a time. No pass allocates or runs the host's code.

mod cells;
mod ephemerons;
mod hash;
mod list;
mod payloads;
mod queue;
mod slot;
mod strings;

pub(crate) use cells::Cell;
pub(crate) use ephemerons::Map;
pub(crate) use payloads::{Owned, Payload};
pub(crate) use slot::{Held, Visitor, referent};
pub(crate) use strings::TextHash;

use crate::runtime::layout::Header;
use alloc_point::{Format, Progress, Scope, Survivors, WeakTracer};
use barriers::Microlock;
use barriers::sync::{AtomicUsize, Ordering::Relaxed};
use list::Budget;
use std::ptr::NonNull;

/// Where an object of the tables' runtime is. Every collection that moves it updates the tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address(pub(crate) NonNull<u8>);

// SAFETY: objects belong to no thread.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

impl Address {
    #[inline]
    pub(crate) fn header(self) -> NonNull<Header> {
        self.0.cast()
    }
}

impl From<NonNull<Header>> for Address {
    #[inline]
    fn from(object: NonNull<Header>) -> Self {
        Self(object.cast())
    }
}

/// What a trace does next. The tracer runs out of work between any two calls of the hook.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    Begin,
    /// Keeps the queue, and the values of live keys.
    Keep,
    /// All that is strongly reachable has been reached.
    Decide,
    /// Clears the weak references to the rest, before any of it is kept for the queue.
    Clear,
    /// Finds the watched objects among the rest.
    Select,
    /// Keeps and queues them.
    Resurrect,
    /// Nothing more will be reached.
    Complete,
    /// Forgets the dead, and follows what has moved.
    Sweep,
}

#[derive(Default)]
struct Stages {
    marking: Stage,
    /// That of a minor or whole collection, which may come between two slices of marking.
    collection: Stage,
}

impl Stages {
    fn of(&mut self, scope: Scope) -> &mut Stage {
        match scope {
            Scope::Old => &mut self.marking,
            Scope::Young | Scope::Whole => &mut self.collection,
        }
    }
}

#[derive(Default)]
pub(crate) struct Tables {
    pub(crate) cells: cells::Cells,
    pub(crate) ephemerons: ephemerons::Ephemerons,
    pub(crate) strings: strings::Strings,
    pub(crate) payloads: payloads::Payloads,
    /// Only running mutators take the lock.
    pub(crate) queue: Microlock<queue::Queue>,
    stages: Microlock<Stages>,
    /// Entries that have been removed, and for which the heap is still charged.
    removed: AtomicUsize,
}

impl Tables {
    /// About what an entry takes. The heap is charged for it, so that a program which makes entries
    /// and no objects still has collections, each with a bounded number of young entries.
    pub(crate) const ENTRY_COST: usize = 48;

    pub(crate) fn count_removed(&self, entries: usize) {
        if entries > 0 {
            // ORDERING: Relaxed has no partner; it is only a count.
            self.removed.fetch_add(entries, Relaxed);
        }
    }

    /// The bytes to discharge for the entries removed since the last call.
    #[inline]
    pub(crate) fn take_refund(&self) -> usize {
        // ORDERING: Relaxed has no partner; it is only a count.
        match self.removed.load(Relaxed) {
            0 => 0,
            _ => self
                .removed
                .swap(0, Relaxed)
                .saturating_mul(Self::ENTRY_COST),
        }
    }

    /// Whether marking is complete and the tables still hold entries for objects that it left dead.
    #[inline]
    pub(crate) fn may_hold_dead(&self) -> bool {
        self.cells.is_judging_all()
    }

    pub(crate) fn begin(&self, scope: Scope) {
        *self.stages.lock().of(scope) = Stage::Begin;
        if scope == Scope::Whole {
            self.cells.judge_none();
        }
    }

    /// # Safety
    /// As for `Host::trace_weak`, in the heap of the tables' objects.
    pub(crate) unsafe fn trace(&self, tracer: &mut impl WeakTracer) -> Progress {
        let scope = tracer.scope();
        let (mut stages, mut queue) = (self.stages.lock(), self.queue.lock());
        let (stage, budget) = (stages.of(scope), &mut Budget::new(scope));
        if *stage == Stage::Begin {
            self.ephemerons.rewind(scope);
            queue.rewind_queued(scope);
            *stage = Stage::Keep;
        }
        // SAFETY: each address is that of an object which the heap has not swept.
        let next = unsafe {
            match *stage {
                Stage::Begin | Stage::Keep => {
                    queue.trace_queued(budget, |it| Address(tracer.trace(it.0)));
                    self.ephemerons
                        .trace(budget, |key, value| tracer.trace_if(key.0, value.0));
                    Stage::Decide
                }
                Stage::Decide if queue.rewind_watched(scope) => {
                    if scope == Scope::Old {
                        self.cells.judge_existing();
                    }
                    self.cells.rewind(scope);
                    Stage::Clear
                }
                Stage::Clear => {
                    self.cells
                        .clear(budget, |it| tracer.reached(it.0).is_some());
                    Stage::Select
                }
                Stage::Select => {
                    // A minor collection takes every old object for reached, but marking may have
                    // made its selection already. Tracing the object keeps it until the next one.
                    queue.select(budget, |it| {
                        tracer.reached(it.0)?;
                        Some(Address(tracer.trace(it.0)))
                    });
                    Stage::Resurrect
                }
                Stage::Resurrect => {
                    queue.resurrect(budget, |it| Address(tracer.trace(it.0)));
                    Stage::Complete
                }
                Stage::Decide | Stage::Complete | Stage::Sweep => {
                    if scope == Scope::Old {
                        self.cells.judge_all();
                    }
                    *stage = Stage::Complete;
                    return Progress::Finished;
                }
            }
        };
        if !budget.is_spent() {
            *stage = next;
        }
        Progress::Unfinished
    }

    /// Sweeps the next piece, which is everything unless the scope is the old space.
    ///
    /// # Safety
    /// As for `Host::after_trace`, in the heap of the tables' objects.
    pub(crate) unsafe fn sweep(&self, survivors: &Survivors<'_, impl Format>) -> Progress {
        let (scope, mut stages) = (survivors.scope(), self.stages.lock());
        if std::mem::replace(stages.of(scope), Stage::Sweep) != Stage::Sweep {
            self.cells.rewind(scope);
            self.ephemerons.rewind(scope);
            self.strings.rewind(scope);
            self.payloads.rewind(scope);
        }
        // SAFETY: each address is that of an object which the heap has not swept.
        let survivor = |object: Address| unsafe { survivors.get(object.0) }.map(Address);
        let budget = &mut Budget::new(scope);
        let removed = self.cells.sweep(budget, survivor)
            + self.ephemerons.sweep(budget, survivor)
            + self.strings.sweep(budget, survivor);
        self.count_removed(removed);
        // SAFETY: tracing is over.
        unsafe { self.payloads.sweep(budget, survivor) };
        if budget.is_spent() {
            return Progress::Unfinished;
        }
        if scope == Scope::Old {
            self.cells.judge_none();
        }
        Progress::Finished
    }
}
