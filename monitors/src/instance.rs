//! One runtime's owners and monitors.

use std::ops::Deref;
use std::ptr::NonNull;
use std::sync::Arc;

use barriers::fence::{self, Mode};

use crate::inflated::Inflated;
use crate::owner::Record;
use crate::policy::RateLimit;
use crate::slab::Slab;
use crate::stats::Counters;
use crate::timer::Timer;
use crate::word::{MonitorId, OwnerId};

pub(crate) struct Instance {
    pub(crate) lockers: Slab<Locker>,
    pub(crate) monitors: Slab<Inflated>,
    pub(crate) counters: Counters,
    pub(crate) rate_limit: RateLimit,
    pub(crate) timer: Timer,
    pub(crate) mode: Mode,
}

impl Instance {
    pub(crate) fn new() -> Arc<Self> {
        // Each of these sets itself up under a lock, which a later fork must not catch held.
        _ = (crate::time::uptime(), barriers::sync::cores());
        Arc::new(Self {
            lockers: Slab::new(),
            monitors: Slab::new(),
            counters: Counters::default(),
            rate_limit: RateLimit::default(),
            timer: Timer::default(),
            mode: fence::init(),
        })
    }

    /// A vacant record, unless words could not name another.
    pub(crate) fn take_locker(self: &Arc<Self>) -> Option<&Locker> {
        let instance = NonNull::from(&**self).cast();
        let create = |index| Locker(Record::new(OwnerId::from_index(index), instance));
        self.lockers.take(OwnerId::MAX, create)
    }

    #[inline]
    pub(crate) fn locker(&self, id: OwnerId) -> &Locker {
        self.lockers.find(id.index())
    }

    #[inline]
    pub(crate) fn monitor(&self, id: MonitorId) -> &Inflated {
        self.monitors.get(id.0)
    }
}

/// An owner's record within its instance: what the protocols act on.
#[repr(transparent)]
pub(crate) struct Locker(Record);

// SAFETY: `instance` stands for a `&Instance`, which is `Send` and `Sync` like every other field.
unsafe impl Send for Locker {}
// SAFETY: as above.
unsafe impl Sync for Locker {}

impl Locker {
    #[inline]
    pub(crate) fn instance(&self) -> &Instance {
        // SAFETY: it owns this locker, and stays in its `Arc`.
        unsafe { self.0.instance.cast().as_ref() }
    }
}

impl Deref for Locker {
    type Target = Record;

    #[inline(always)]
    fn deref(&self) -> &Record {
        &self.0
    }
}

// Each task has one, so its size is much of what a waiting task costs.
#[cfg(all(target_os = "linux", not(loom)))]
const _: () = assert!(size_of::<Locker>() <= 640);
