//! When to pause, what to do then, and how large the heap should be (heap.size, heap.pace).
//!
//! Sizes are in bytes. Work is in the tracers' units, of which an object takes about six.

use core::ops::RangeInclusive;

use super::Config;
use super::collect::Aim;
use super::memory::container_memory;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

/// The work of a slice, and the most that a minor collection should take. Each is then a few hundred
/// microseconds if the objects are scattered.
pub(super) const PAUSE_WORK: usize = 96 << 10;
/// The nursery for each running thread while little survives: small enough to stay in its cache.
const NURSERY: usize = MIB;
const NURSERIES: RangeInclusive<usize> = 128 * KIB..=8 * MIB;
/// The least that may be allocated between two slices.
const LEAST_STEP: usize = 32 * KIB;
/// A root costs a trace about as much as this many bytes of objects.
const ROOT_BYTES: usize = 32;
/// The share of the old space's room that is used up before marking begins.
const START: f32 = 0.8;

/// The sizes of a span for objects of `size` bytes: first one that they fill well, and then any.
pub(super) fn span_sizes(size: usize, span: usize) -> [RangeInclusive<usize>; 2] {
    [
        size.max(size.saturating_mul(8).min(28 * KIB))..=span,
        size..=size,
    ]
}

/// What the old space holds.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Usage {
    /// Its objects, dead or alive.
    pub(super) objects: usize,
    /// Its pages, holes included.
    pub(super) pages: usize,
    /// What objects own outside the heap.
    pub(super) external: usize,
}

/// What a trace of the old space found.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Census {
    pub(super) live: usize,
    pub(super) work: usize,
    pub(super) roots: usize,
    pub(super) young_survivors: usize,
}

/// What a minor collection found.
#[derive(Clone, Copy, Debug)]
pub(super) struct Minor {
    pub(super) survivors: usize,
    /// For the survivors and the log, which a smaller nursery would reduce.
    pub(super) work: usize,
    pub(super) roots: usize,
}

/// How much a whole collection may copy.
pub(super) struct WholePlan {
    /// The most pages that may be in use.
    pub(super) ceiling: usize,
    pub(super) old_copies: usize,
    pub(super) moves_young: bool,
}

/// A marking cycle's schedule.
#[derive(Clone, Copy, Debug)]
struct Schedule {
    /// The pressure at its beginning.
    start: f32,
    /// The most that it can have to mark.
    bytes: usize,
    is_behind: bool,
}

#[derive(Debug)]
pub(super) struct Policy {
    limit: usize,
    /// The most pages that allocation may bring into use. The rest of the limit is for compacting.
    pub(super) ceiling: usize,
    /// An object above this size is refused at once.
    pub(super) largest: usize,
    min_size: usize,
    /// The size of a span of small objects. A small heap needs small ones to compact.
    pub(super) span: usize,
    /// Whether the next pause can be a minor collection.
    pub(super) is_generational: bool,
    /// The threads that allocated before the last pause, and what they had left half built.
    threads: usize,
    interrupted: usize,

    /// What has been allocated since the last pause, and what may be before the next.
    allocated: usize,
    allowance: usize,
    nursery: usize,
    /// How many more minor collections should promote the nursery whole.
    wholesale: u32,
    /// Whether a whole collection should leave the young objects in place.
    is_dense: bool,
    /// The copies of young objects that it should expect.
    young_copies: usize,

    /// The last trace of the old space, the size that it earned, and the usage after it.
    census: Census,
    goal: usize,
    base: Usage,
    /// How far each kind of usage may grow before the next such trace must be over.
    room: Usage,
    /// What has been allocated since it.
    churn: u64,
    pressure: f32,
    schedule: Option<Schedule>,
}

impl Policy {
    pub(super) fn new(config: &Config, page: usize, is_generational: bool) -> Self {
        // The rest of a container is for the side tables, the stacks and the host's own memory.
        let default = || {
            container_memory().map_or(isize::MAX as usize, |bytes| (bytes / 4 * 3).max(16 * page))
        };
        let limit = config.limit.unwrap_or_else(default) / page * page;
        let ceiling = limit - (limit / 32).max(2 * page).next_multiple_of(page);
        let mut policy = Self {
            limit,
            ceiling,
            largest: if config.limit.is_some() {
                ceiling
            } else {
                isize::MAX as usize
            },
            min_size: config.min_size,
            span: (limit / 128).clamp(page, page.max(64 * KIB)) / page * page,
            is_generational,
            threads: 1,
            interrupted: 0,
            allocated: 0,
            allowance: 0,
            nursery: NURSERY,
            wholesale: 0,
            // A large heap is mostly built up by its first collection, and copying it gains nothing.
            is_dense: config.min_size.min(ceiling) >= 32 * MIB,
            young_copies: 0,
            census: Census::default(),
            goal: 0,
            base: Usage::default(),
            room: Usage::default(),
            churn: 0,
            pressure: 0.0,
            schedule: None,
        };
        policy.end_whole(Census::default(), false, Usage::default());
        policy
    }

    pub(super) fn limit(&self) -> usize {
        self.limit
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
        self.span
            .min(self.allowance / (4 * threads.max(self.threads)))
    }

    /// Whether the next minor collection should promote every young object, untraced.
    pub(super) fn wants_wholesale(&self) -> bool {
        self.wholesale > 0
    }

    /// Whether the next pause should include a slice.
    pub(super) fn wants_slice(&self) -> bool {
        // Old garbage is found in the end even if nothing is promoted, for about 1% of the time.
        let traced = (self.base.objects + self.census.roots * ROOT_BYTES).max(MIB) as u64;
        self.schedule.is_some() || self.pressure >= START || self.churn / 256 > traced
    }

    /// Whether promotion has got ahead of the marking.
    pub(super) fn is_behind(&self) -> bool {
        self.schedule
            .map_or(self.pressure >= 1.0, |schedule| schedule.is_behind)
    }

    /// The memory that the heap expects to use.
    pub(super) fn worth_keeping(&self) -> usize {
        self.goal.saturating_add(self.nursery_reserve())
    }

    fn nursery_reserve(&self) -> usize {
        if self.is_generational {
            self.nursery.max(2 * NURSERY).min(self.ceiling / 8)
        } else {
            0
        }
    }

    /// Notes what the mutators were doing when they were stopped.
    pub(super) fn begin_pause(&mut self, threads: usize, interrupted: usize) {
        (self.threads, self.interrupted) = (threads.max(1), interrupted);
    }

    /// Sizes the nursery by what survived, unless the collection was wholesale and cannot tell.
    pub(super) fn end_minor(&mut self, minor: Option<Minor>, usage: Usage) {
        self.wholesale = self.wholesale.saturating_sub(1);
        if let Some(Minor {
            survivors,
            work,
            roots,
        }) = minor
        {
            // More survivors deserve more time to die, for as long as the pause stays short.
            let wanted = (NURSERY * self.threads.min(8))
                .max(work.saturating_mul(64))
                .min(2 * self.nursery);
            let tolerable =
                (self.allocated as u64 * PAUSE_WORK as u64 / work.max(1) as u64).min(wanted as u64);
            let for_roots = roots
                .saturating_mul(512)
                .min(NURSERIES.end() + roots.saturating_mul(ROOT_BYTES));
            self.nursery = (tolerable as usize)
                .clamp(*NURSERIES.start(), *NURSERIES.end())
                .max(for_roots);

            // Promoted garbage costs cache misses, and its share of the next cycle. But copies fill holes.
            let per_byte = 1.0 / 32.0 + self.census.work as f32 / self.room.objects as f32;
            let garbage = self.allocated.saturating_sub(survivors) as f32;
            let has_holes = usage.pages.saturating_sub(usage.objects) > usage.pages / 8;
            if (work + survivors / 64) as f32 > garbage * per_byte
                && survivors > self.allocated / 8
                && !has_holes
            {
                self.wholesale = 7;
            }
        }
        self.churn += core::mem::take(&mut self.allocated) as u64;
        self.base.external = self.base.external.min(usage.external);
        let share = |kind: fn(Usage) -> usize| {
            kind(usage).saturating_sub(kind(self.base)) as f32 / kind(self.room) as f32
        };
        self.pressure = share(|it| it.objects)
            .max(share(|it| it.pages))
            .max(share(|it| it.external));
        if self.schedule.is_none() {
            self.allow(self.nursery, usage);
        }
    }

    pub(super) fn begin_cycle(&mut self, usage: Usage) {
        self.schedule = Some(Schedule {
            start: self.pressure,
            bytes: usage.objects.max(1),
            is_behind: false,
        });
    }

    /// Paces a cycle that has marked so many bytes: it must be over when the room is used up. While it
    /// is behind, the slices come closer together, and get no longer.
    pub(super) fn end_slice(&mut self, marked: usize, usage: Usage) {
        if let Some(schedule) = &mut self.schedule {
            let spent = self.pressure - schedule.start;
            schedule.is_behind =
                spent >= (1.0 - schedule.start) * marked as f32 / schedule.bytes as f32;
            let step = if schedule.is_behind {
                self.allowance / 2
            } else {
                self.allowance.saturating_mul(2)
            };
            self.allow(step.max(LEAST_STEP).min(self.nursery), usage);
        }
    }

    /// Sets the allowance until the next minor collection, leaving room for its copies.
    fn allow(&mut self, bytes: usize, usage: Usage) {
        let free = self.ceiling.saturating_sub(usage.pages);
        let bytes = bytes.min((free / 2).max(LEAST_STEP.min(self.ceiling / 8)));
        // Other threads must be able to go on for as long as a large object's next attempt takes.
        self.allowance = bytes.saturating_add(self.interrupted.saturating_mul(8));
    }

    /// Sizes the old space by what a trace of it found.
    pub(super) fn end_cycle(&mut self, census: Census, usage: Usage) {
        // With the nursery, the side tables and the marker's stack, this stays within twice the live
        // data and 32 MiB.
        let live = census.live.min(self.ceiling);
        let extra = live / 4 * 3
            + (2 * MIB + 2 * live.min(5 * MIB))
            + census.roots.saturating_mul(ROOT_BYTES);
        let most = self.ceiling - self.nursery_reserve();
        self.goal = live
            .saturating_add(extra)
            .max(self.min_size.saturating_sub(self.nursery_reserve()))
            .min(most);
        let objects = self.goal.saturating_sub(usage.objects);
        // Holes that nothing fits must not stop the heap from growing.
        // A whole collection visits all their pages, so then they earn room as objects do.
        let holes = if self.is_generational {
            0
        } else {
            usage.pages.saturating_sub(usage.objects)
        };
        let pages = self
            .goal
            .max(usage.pages.saturating_add((objects / 4).max(holes / 4 * 3)))
            .min(most)
            .saturating_sub(usage.pages);
        let least = self.span;
        let external = (usage.external / 4 * 3).saturating_add(extra).max(8 * MIB);
        self.room = Usage {
            objects: objects.max(least),
            pages: pages.max(least),
            external,
        };
        (
            self.census,
            self.base,
            self.churn,
            self.pressure,
            self.schedule,
        ) = (census, usage, 0, 0.0, None);
        self.allow(self.nursery, usage);
    }

    pub(super) fn plan_whole(&self, aim: Aim, used: usize) -> WholePlan {
        let ceiling = match aim {
            Aim::Compact { .. } => self.limit,
            _ => self
                .worth_keeping()
                .max(used.saturating_add(2 * MIB))
                .min(self.ceiling),
        };
        let room = ceiling.saturating_sub(used);
        // Some room is spared for young objects, or for the waste at the end of each span of copies.
        let spare = match aim {
            Aim::Routine => self.young_copies,
            Aim::Thorough => self.young_copies.min(room / 2),
            Aim::Compact { cautious } => room / if cautious { 2 } else { 4 },
        };
        let moves_young = aim != Aim::Routine || !self.is_dense;
        WholePlan {
            ceiling,
            old_copies: room.saturating_sub(spare),
            moves_young,
        }
    }

    /// Plans what follows a whole collection. Only a routine one tells how young objects survive.
    pub(super) fn end_whole(&mut self, census: Census, is_routine: bool, usage: Usage) {
        let young = core::mem::take(&mut self.allocated);
        if is_routine && young >= 16 * self.span {
            self.is_dense = census.young_survivors > young / 2;
        }
        self.wholesale = 0;
        self.end_cycle(census, usage);
        // Too small a reserve only means that some survivors stay in place.
        let (free, holes) = (self.room.pages, usage.pages.saturating_sub(usage.objects));
        self.young_copies = if self.is_dense {
            0
        } else {
            census.young_survivors.clamp(free / 16, free / 4)
        };
        if !self.is_generational {
            let reserve = self.young_copies + holes.min(free) / 4;
            self.allowance = (free - reserve).saturating_add(self.interrupted.saturating_mul(8));
        }
    }
}
