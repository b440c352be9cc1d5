use core::time::Duration;

/// How to set up a [`Heap`](super::Heap).
///
/// ```
/// # use runtime_core_alloc_point as alloc_point;
/// // Like Java's -Xms128m -Xmx128m.
/// let config = alloc_point::Config::default().min_size(128 << 20).limit(128 << 20);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    pub(super) limit: Option<usize>,
    pub(super) min_size: usize,
    pub(super) stress: bool,
    #[cfg(all(unix, feature = "signals"))]
    pub(super) signal: core::ffi::c_int,
    #[cfg(all(unix, feature = "signals"))]
    pub(super) signal_timeout: Duration,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            limit: None,
            min_size: 8 << 20,
            stress: false,
            #[cfg(all(unix, feature = "signals"))]
            signal: barriers::suspend::DEFAULT_SIGNAL,
            #[cfg(all(unix, feature = "signals"))]
            signal_timeout: Duration::from_secs(60),
        }
    }
}

impl Config {
    /// Sets the most memory that objects and their copies may occupy.
    ///
    /// The default is three quarters of what the process's Linux container allows, or else no limit.
    /// It must be at least 64 KiB. One part in 32 is kept for compacting.
    pub fn limit(self, bytes: usize) -> Self {
        let limit = Some(bytes.min(isize::MAX as usize));
        Self { limit, ..self }
    }

    /// Sets how much memory the heap may use, within its limit, however little is live.
    ///
    /// More means fewer collections. Memory is taken only as it is used. The default is 8 MiB.
    pub fn min_size(self, min_size: usize) -> Self {
        Self { min_size, ..self }
    }

    /// Collects at every allocation and overwrites what it frees, so that a missing root or barrier
    /// shows at once.
    ///
    /// Under a write barrier it runs minor collections, slices and whole collections in a random
    /// order. Otherwise each collection moves all that it can.
    pub fn stress(self, stress: bool) -> Self {
        Self { stress, ..self }
    }

    /// Sets the signal that stops [`Preemptible`](super::Preemptible) threads. The default is
    /// `SIGURG`. No handler is installed until such a thread attaches.
    #[cfg(all(unix, feature = "signals"))]
    pub fn signal(self, signal: core::ffi::c_int) -> Self {
        Self { signal, ..self }
    }

    /// Sets how long those threads have to answer before the collection fails with an error that
    /// names them. The default is a minute.
    #[cfg(all(unix, feature = "signals"))]
    pub fn signal_timeout(self, signal_timeout: Duration) -> Self {
        Self {
            signal_timeout,
            ..self
        }
    }
}

/// What a [`Heap`](super::Heap) has done so far. Counting costs the fast paths nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// How many collections have run, minor or whole.
    pub collections: u64,
    /// How many of those looked only at young objects.
    pub minor_collections: u64,
    /// How many of those traced everything in one pause.
    pub whole_collections: u64,
    /// How many minor collections went on to mark or sweep a slice of the old space.
    pub slices: u64,
    /// How many times such slices have got through all of it.
    pub marking_cycles: u64,
    /// The longest time from asking the mutators to stop until a pause's work was done.
    pub longest_pause: Duration,
    /// The sum of those times.
    pub total_pause: Duration,
    /// The size of all the objects ever committed.
    pub bytes_allocated: u64,
    /// The size of the objects that survived the last collection. After a minor one, that includes
    /// old objects that have died since the old space was last swept.
    pub bytes_live: usize,
    /// The memory for objects, used or free, that has not been given back to the system. The side
    /// tables add 4% to it.
    pub bytes_resident: usize,
}
