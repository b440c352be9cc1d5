//! How large the old space may grow (heap.size), and how fast it must be marked (heap.pace).

use super::{MIB, ROOT_BYTES};

/// The share of the room that is used up before marking begins.
const START: f32 = 0.8;

/// What the old space holds.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::heap) struct Usage {
    /// Its objects, dead or alive.
    pub(in crate::heap) objects: usize,
    /// Its pages, holes included.
    pub(in crate::heap) pages: usize,
    /// What objects own outside the heap.
    pub(in crate::heap) external: usize,
}

impl Usage {
    pub(in crate::heap) fn holes(self) -> usize {
        self.pages.saturating_sub(self.objects)
    }
}

/// What a trace of the old space found.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::heap) struct Census {
    pub(in crate::heap) live: usize,
    pub(in crate::heap) work: usize,
    pub(in crate::heap) roots: usize,
}

/// The bounds on the old space's size.
pub(super) struct Bounds {
    pub(super) least: usize,
    pub(super) most: usize,
    /// The pages that it may add in any case.
    pub(super) growth: usize,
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

/// The plan from one trace of the old space to the next.
#[derive(Debug, Default)]
pub(super) struct Budget {
    census: Census,
    /// The size that the live data has earned.
    goal: usize,
    /// The usage after the last trace, and how far each kind may grow before the next must be over.
    base: Usage,
    room: Usage,
    /// The largest share of any room that has been used.
    pressure: f32,
    /// What has been allocated meanwhile.
    churn: u64,
    schedule: Option<Schedule>,
}

impl Budget {
    pub(super) fn new(census: Census, usage: Usage, bounds: Bounds) -> Self {
        // With the nursery, the side tables and the marker's stack, this stays within twice the live
        // data and 32 MiB.
        let live = census.live;
        let extra = (live / 4 * 3 + 2 * MIB + 2 * live.min(5 * MIB))
            .saturating_add(census.roots.saturating_mul(ROOT_BYTES));
        let goal = live
            .saturating_add(extra)
            .max(bounds.least)
            .min(bounds.most);
        let objects = goal.saturating_sub(usage.objects);
        // Holes that nothing fits must not stop the heap from growing.
        let pages = goal.max(usage.pages.saturating_add(bounds.growth.max(objects / 4)));
        let room = Usage {
            objects: objects.max(1),
            pages: pages.min(bounds.most).saturating_sub(usage.pages).max(1),
            external: (usage.external / 4 * 3).saturating_add(extra).max(8 * MIB),
        };
        Self {
            census,
            goal,
            base: usage,
            room,
            ..Self::default()
        }
    }

    pub(super) fn goal(&self) -> usize {
        self.goal
    }

    /// The pages that it may add.
    pub(super) fn free_pages(&self) -> usize {
        self.room.pages
    }

    /// The marking that each promoted byte will cost.
    pub(super) fn work_per_byte(&self) -> f32 {
        self.census.work as f32 / self.room.objects as f32
    }

    /// Notes the usage after a minor collection of `allocated` bytes.
    pub(super) fn spend(&mut self, allocated: usize, usage: Usage) {
        self.churn = self.churn.saturating_add(allocated as u64);
        self.base.external = self.base.external.min(usage.external);
        // At the limit, a span that a search for holes gave up on does not show that none fit.
        let pages = self.room.pages.max((self.room.objects / 8).min(MIB));
        let room = Usage { pages, ..self.room };
        let share = |kind: fn(Usage) -> usize| {
            kind(usage).saturating_sub(kind(self.base)) as f32 / kind(room) as f32
        };
        self.pressure = share(|it| it.objects)
            .max(share(|it| it.pages))
            .max(share(|it| it.external));
    }

    pub(super) fn wants_slice(&self) -> bool {
        // Old garbage is found in the end even if nothing is promoted, for about 1% of the time.
        let traced = self.base.objects as u64 + self.census.roots as u64 * ROOT_BYTES as u64;
        self.is_marking() || self.pressure >= START || self.churn / 256 > traced.max(MIB as u64)
    }

    pub(super) fn is_marking(&self) -> bool {
        self.schedule.is_some()
    }

    /// Whether promotion has got ahead of the marking.
    pub(super) fn is_behind(&self) -> bool {
        self.schedule
            .map_or(self.pressure >= 1.0, |schedule| schedule.is_behind)
    }

    pub(super) fn begin_marking(&mut self, usage: Usage) {
        self.schedule = Some(Schedule {
            start: self.pressure,
            bytes: usage.objects.max(1),
            is_behind: false,
        });
    }

    /// Notes how many bytes the cycle has marked. It must be over when the room is used up.
    pub(super) fn note_marked(&mut self, marked: usize) {
        if let Some(Schedule {
            start,
            bytes,
            is_behind,
        }) = &mut self.schedule
        {
            *is_behind = self.pressure - *start >= (1.0 - *start) * marked as f32 / *bytes as f32;
        }
    }
}
