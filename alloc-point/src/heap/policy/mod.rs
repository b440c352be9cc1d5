//! When to pause, and what to do then.
//!
//! Sizes are in bytes. Work is in the tracers' units, of which an object takes about six.

mod nursery;
mod old;

use core::mem;
use core::ops::RangeInclusive;
use core::time::Duration;

pub(super) use self::nursery::Minor;
use self::nursery::Nursery;
use self::old::{Bounds, Budget};
pub(super) use self::old::{Census, Usage};
use super::Config;
use super::memory::container_memory;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// The most work that a slice or a minor collection should take.
const PAUSE_WORK: usize = 96 << 10;
const LEAST_WORK: usize = PAUSE_WORK / 4;
/// Scattered objects make work ten times as slow, so a slice does less when it takes longer than this.
const SLICE_TIME: Duration = Duration::from_micros(400);
/// The least that may be allocated between two slices. Near the limit, a cycle may have to mark
/// twenty times what is promoted meanwhile.
const LEAST_STEP: usize = 4 * KIB;
/// The least nursery where room is short, and the allocation that one slice of debt stands for.
const SHORT_STEP: usize = 32 * KIB;
/// A root costs a trace about as much as this many bytes of objects.
const ROOT_BYTES: usize = 32;
/// The work that it costs to allocate a byte outside the cache.
const COLD_BYTE: f32 = 1.0 / 32.0;

/// The sizes of a span for objects of `size` bytes: first one that they fill well, and then any.
pub(super) fn span_sizes(size: usize, span: usize) -> [RangeInclusive<usize>; 2] {
    [
        size.max(size.saturating_mul(8).min(28 * KIB))..=span,
        size..=size,
    ]
}

/// Why a whole collection runs, which decides how much it moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Aim {
    /// Make room cheaply. Objects move if their spans are sparse, or are young and expected to be.
    Routine,
    /// Move all that there is room to move.
    Thorough,
    /// A collection has just failed to find room. Use the last reserve to empty the sparsest spans
    /// (heap.compact).
    Compact {
        /// Whether the last attempt gained nothing, perhaps because the copies packed badly.
        cautious: bool,
    },
}

/// How much a whole collection may copy.
pub(super) struct WholePlan {
    /// The most pages that may be in use.
    pub(super) ceiling: usize,
    pub(super) old_copies: usize,
    pub(super) moves_young: bool,
}

/// The sizes that a heap's settings fix.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) limit: usize,
    /// The most pages that allocation may bring into use. The rest of the limit is for compacting.
    pub(super) ceiling: usize,
    /// An object above this size is refused at once.
    pub(super) largest: usize,
    /// The size of a span of small objects. A small heap needs small ones to compact.
    pub(super) span: usize,
    min_size: usize,
}

impl Limits {
    pub(super) fn new(config: &Config, page: usize) -> Self {
        // The rest of a container is for the side tables, the stacks and the host's own memory.
        let default = || {
            container_memory().map_or(isize::MAX as usize, |bytes| (bytes / 4 * 3).max(16 * page))
        };
        let limit = config.limit.unwrap_or_else(default) / page * page;
        let ceiling = limit - (limit / 32).max(2 * page).next_multiple_of(page);
        Self {
            limit,
            ceiling,
            largest: config.limit.map_or(isize::MAX as usize, |_| ceiling),
            span: (limit / 64).clamp(page, page.max(64 * KIB)) / page * page,
            min_size: config.min_size,
        }
    }
}

#[derive(Debug)]
pub(super) struct Policy {
    limits: Limits,
    /// Whether the next pause can be a minor collection.
    is_generational: bool,
    /// What has been allocated since the last pause, and what may be before the next.
    allocated: usize,
    allowance: usize,
    /// The threads that allocated before the last pause, and the large objects that they left half built.
    threads: usize,
    interrupted: usize,
    slice_work: usize,
    /// The marking that is owed for allocation beyond the allowance, such as a large object's.
    debt: usize,
    /// Such allocation since the last cycle. One huge array should not wait for a whole cycle, so each
    /// pays only for what came before it.
    excess: usize,
    nursery: Nursery,
    old: Budget,
    /// Holes that nothing fits may grow the heap to this size, and then it is compacted (heap.compact).
    tolerance: usize,
    /// Whether the room ran out while there were many, which shows that nothing fits them.
    had_idle_holes: bool,
    is_fragmented: bool,
    /// The copies of young objects that a whole collection should expect, or `None` if their
    /// survivors are so dense that it should leave them in place.
    young_copies: Option<usize>,
}

impl Policy {
    pub(super) fn new(limits: Limits, is_generational: bool) -> Self {
        let mut policy = Self {
            limits,
            is_generational,
            allocated: 0,
            allowance: 0,
            threads: 1,
            interrupted: 0,
            slice_work: LEAST_WORK,
            debt: 0,
            excess: 0,
            nursery: Nursery::new(),
            old: Budget::default(),
            tolerance: limits.min_size,
            had_idle_holes: false,
            is_fragmented: false,
            // A large heap is mostly built up by its first collection, and copying it gains nothing.
            young_copies: (limits.min_size.min(limits.ceiling) < 32 * MIB).then_some(0),
        };
        policy.end_whole(Census::default(), None, Usage::default(), is_generational);
        policy
    }

    /// Whether it has planned for minor collections.
    pub(super) fn is_generational(&self) -> bool {
        self.is_generational
    }

    /// What has been allocated since the last pause.
    pub(super) fn allocated(&self) -> usize {
        self.allocated
    }

    pub(super) fn count(&mut self, bytes: usize) {
        self.allocated = self.allocated.saturating_add(bytes);
    }

    pub(super) fn refund(&mut self, bytes: usize) {
        self.allocated = self.allocated.saturating_sub(bytes);
    }

    /// Whether a pause should come before `size` more bytes are allocated.
    pub(super) fn is_due(&self, size: usize) -> bool {
        self.allocated > 0 && self.allocated.saturating_add(size) > self.allowance
    }

    /// The bytes to hand each of `threads` at a time, so that idle buffers waste little.
    pub(super) fn buffer_size(&self, threads: usize) -> usize {
        self.limits
            .span
            .min(self.allowance / (4 * threads.max(self.threads)))
    }

    /// Whether the next minor collection should promote every young object, untraced.
    pub(super) fn wants_wholesale(&self) -> bool {
        self.nursery.wants_wholesale()
    }

    /// Whether most of the room under the limit is in holes, so that survivors must go there.
    pub(super) fn depends_on_holes(&self, usage: Usage) -> bool {
        let most = self.limits.ceiling - self.nursery_reserve();
        usage.holes() > most.saturating_sub(usage.pages)
    }

    pub(super) fn wants_slice(&self) -> bool {
        self.old.wants_slice()
    }

    pub(super) fn slice_work(&self) -> usize {
        self.slice_work
    }

    pub(super) fn time_slice(&mut self, time: Duration) {
        let eighths = if time > SLICE_TIME { 6 } else { 9 };
        self.slice_work = (self.slice_work / 8 * eighths).clamp(LEAST_WORK, PAUSE_WORK);
    }

    pub(super) fn wants_whole(&self) -> bool {
        self.is_fragmented
    }

    /// Whether another slice must come before any more is allocated.
    pub(super) fn is_in_debt(&self) -> bool {
        self.debt > 0 && self.old.is_behind()
    }

    /// The memory that the heap expects to use.
    pub(super) fn worth_keeping(&self) -> usize {
        self.old.goal() + self.nursery_reserve()
    }

    fn nursery_reserve(&self) -> usize {
        let most = if self.is_generational {
            self.limits.ceiling / 8
        } else {
            0
        };
        self.nursery.reserve().min(most)
    }

    /// Notes what the mutators were doing when they were stopped.
    pub(super) fn begin_pause(&mut self, threads: usize, interrupted: usize) {
        (self.threads, self.interrupted) = (threads.max(1), interrupted);
    }

    /// Learns from a minor collection, unless it was wholesale and found nothing out.
    pub(super) fn end_minor(&mut self, minor: Option<Minor>, usage: Usage) {
        let allocated = mem::take(&mut self.allocated);
        let needs_copies = usage.holes() > usage.pages / 8 || self.depends_on_holes(usage);
        let garbage_cost = (!needs_copies).then(|| COLD_BYTE + self.old.work_per_byte());
        match minor {
            Some(minor) => self
                .nursery
                .learn(minor, allocated, self.threads, garbage_cost),
            None => self.nursery.note_wholesale(),
        }
        self.old.spend(allocated, usage);
        let excess = allocated.saturating_sub(self.allowance) / SHORT_STEP;
        self.debt = match self.old.is_behind() {
            true => self
                .debt
                .saturating_add(excess.min(self.excess).saturating_mul(LEAST_WORK)),
            false => 0,
        };
        self.excess = self.excess.saturating_add(excess);
        if !self.old.is_marking() {
            self.allow_young(usize::MAX, usage);
        }
    }

    pub(super) fn begin_cycle(&mut self, usage: Usage) {
        self.old.begin_marking(usage);
        self.had_idle_holes = usage.holes() > usage.pages / 4;
    }

    /// While a cycle is behind, its slices come closer together, and get no longer.
    pub(super) fn end_slice(&mut self, work: usize, marked: usize, usage: Usage) {
        self.old.note_marked(marked);
        self.debt = self.debt.saturating_sub(work);
        if self.old.is_marking() {
            let step = if self.old.is_behind() {
                self.allowance / 2
            } else {
                self.allowance.saturating_mul(2)
            };
            self.allow_young(step.max(LEAST_STEP), usage);
        }
    }

    /// Allows up to a nursery of allocation, leaving room for its copies.
    fn allow_young(&mut self, most: usize, usage: Usage) {
        let ceiling = self.limits.ceiling;
        let room = (ceiling.saturating_sub(usage.pages) / 2).max(SHORT_STEP.min(ceiling / 8));
        self.allow(most.min(self.nursery.size()).min(room));
    }

    fn allow(&mut self, bytes: usize) {
        // Other threads must be able to go on for as long as a large object's next attempt takes.
        self.allowance = bytes.saturating_add(self.interrupted.saturating_mul(8));
    }

    /// Sizes the old space by what a trace of it found.
    pub(super) fn end_cycle(&mut self, census: Census, usage: Usage) {
        // A whole collection visits every page, so there holes earn room as objects do.
        let holes = if self.is_generational {
            0
        } else {
            usage.holes() / 4 * 3
        };
        let bounds = Bounds {
            least: self.limits.min_size.saturating_sub(self.nursery_reserve()),
            most: self.limits.ceiling - self.nursery_reserve(),
            growth: holes,
        };
        (self.old, self.excess) = (Budget::new(census, usage, bounds), 0);
        self.tolerance = self
            .tolerance
            .max(self.old.goal().saturating_add(census.live / 16 + 4 * MIB));
        self.is_fragmented = usage.pages > self.tolerance && self.had_idle_holes;
        self.allow_young(usize::MAX, usage);
    }

    pub(super) fn plan_whole(&self, aim: Aim, used: usize) -> WholePlan {
        let ceiling = match aim {
            Aim::Compact { .. } => self.limits.limit,
            _ => self
                .worth_keeping()
                .max(used + (used / 16).max(2 * MIB))
                .min(self.limits.ceiling),
        };
        let room = ceiling.saturating_sub(used);
        // Some room is spared for young objects, or for the waste at the end of each span of copies.
        let spare = match aim {
            Aim::Compact { cautious } => room / if cautious { 2 } else { 4 },
            _ => self
                .young_copies
                .unwrap_or(0)
                .min(self.allocated)
                .min(room / 2),
        };
        let moves_young = aim != Aim::Routine || self.young_copies.is_some();
        WholePlan {
            ceiling,
            old_copies: room - spare,
            moves_young,
        }
    }

    /// Plans what follows a whole collection. Only a routine one tells how young objects survive.
    pub(super) fn end_whole(
        &mut self,
        census: Census,
        young_survivors: Option<usize>,
        usage: Usage,
        is_generational: bool,
    ) {
        let young = mem::take(&mut self.allocated);
        (self.is_generational, self.had_idle_holes) =
            (is_generational, usage.holes() > usage.pages / 4);
        self.end_cycle(census, usage);
        // What compaction has left, it would leave again.
        if mem::take(&mut self.is_fragmented) {
            self.tolerance = usage.pages.saturating_add(usage.pages / 4);
        }
        if let Some(survivors) = young_survivors.filter(|_| young >= 16 * self.limits.span) {
            self.young_copies = (survivors <= young / 2).then_some(survivors);
        }
        // Too small a reserve only means that some survivors stay in place.
        let free = self.old.free_pages();
        self.young_copies = self
            .young_copies
            .map(|bytes| bytes.clamp(free / 16, free / 4));
        if !is_generational {
            self.allow(free - self.young_copies.unwrap_or(0) - usage.holes().min(free) / 4);
        }
    }
}
