//! The built-in heap: a copying nursery, and an old space that is marked and swept in slices.
//!
//! | Module | Job |
//! |---|---|
//! | `config`, `host`, `mutator`, `deferred`, `barrier`, `preempt` | what a host sees |
//! | `pause`, `crew` | stopping the mutators, and deciding who does |
//! | `store`, `member`, `policy`, `stress` | handing out buffers, and when to pause |
//! | `collect` | what a pause does |
//! | `memory` | chunks, pages and bitmaps |

mod barrier;
mod collect;
mod config;
mod crew;
mod deferred;
mod host;
mod member;
mod memory;
mod mutator;
mod pause;
mod policy;
mod preempt;
mod store;
mod stress;

use core::fmt;
use core::ptr::NonNull;
use std::string::String;

use barriers::safepoint::World;
use barriers::sync::{Arc, AtomicBool, AtomicU8, Mutex};

pub use self::barrier::inline;
pub use self::collect::Survivors;
use self::collect::WorkList;
pub use self::config::{Config, Stats};
use self::crew::Crew;
pub use self::host::{Host, Progress, Scope, WeakTracer};
use self::memory::{Chunk, LARGE, State};
pub use self::mutator::Mutator;
#[cfg(all(unix, feature = "signals"))]
pub use self::preempt::Preemptible;
use self::preempt::Preemption;
use self::store::Store;
use crate::Error;

/// A garbage-collected heap of `H`'s objects. Clones share it, and the last handle frees it.
///
/// Precise roots let objects move, and ambiguous roots pin them. Objects of more than 32 KiB never
/// move. The 64 bytes after any object can be read without a fault.
///
/// The methods here that stop the mutators are for threads that have no running [`Mutator`] of this
/// heap, which they would wait for in vain. A mutator has the same methods.
///
/// # Example
///
/// ```
/// # use runtime_core_alloc_point as alloc_point;
/// use core::ptr::NonNull;
/// use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};
/// use alloc_point::{Config, Format, Heap, Host, Pool, Tracer};
///
/// /// Every object is one of these. Padding is one whose `size` is odd.
/// #[repr(C)]
/// struct Link {
///     size: usize, // Zero once forwarded, when `next` is the copy.
///     next: *mut u8,
/// }
///
/// #[derive(Default)]
/// struct List {
///     head: AtomicPtr<u8>,
/// }
///
/// // SAFETY: these describe `Link`.
/// unsafe impl Format for List {
///     const ALIGN: usize = size_of::<Link>();
///
///     unsafe fn size(&self, object: NonNull<u8>) -> usize {
///         unsafe { object.cast::<Link>().as_ref().size & !1 }
///     }
///     unsafe fn scan(&self, object: NonNull<u8>, tracer: &mut impl Tracer) {
///         unsafe { tracer.trace_slot(&raw mut (*object.cast::<Link>().as_ptr()).next) }
///     }
///     unsafe fn forward(&self, object: NonNull<u8>, copy: NonNull<u8>) {
///         unsafe { object.cast().write(Link { size: 0, next: copy.as_ptr() }) }
///     }
///     unsafe fn forwarded(&self, object: NonNull<u8>) -> Option<NonNull<u8>> {
///         let link = unsafe { object.cast::<Link>().as_ref() };
///         NonNull::new(link.next).filter(|_| link.size == 0)
///     }
///     unsafe fn pad(&self, start: NonNull<u8>, size: usize) {
///         unsafe { start.cast().write(Link { size: size | 1, next: core::ptr::null_mut() }) }
///     }
///     unsafe fn is_padding(&self, object: NonNull<u8>) -> bool {
///         unsafe { object.cast::<Link>().as_ref().size & 1 == 1 }
///     }
/// }
///
/// // SAFETY: `head` is the only reference that outlives an allocation.
/// unsafe impl Host for List {
///     unsafe fn roots(&self, tracer: &mut impl Tracer) {
///         unsafe { tracer.trace_slot(self.head.as_ptr()) }
///     }
/// }
///
/// let heap = Heap::new(List::default(), Config::default().limit(1 << 20))?;
/// let (head, size) = (&heap.host().head, size_of::<Link>());
/// let mut mutator = heap.attach("main");
/// for _ in 0..1000 {
///     // SAFETY: the closure writes a whole link, from the root as it is then.
///     let link = unsafe {
///         mutator.allocate(size, |at| at.cast().write(Link { size, next: head.load(Relaxed) }))?
///     };
///     head.store(link.as_ptr(), Relaxed);
/// }
/// mutator.collect()?;
/// assert_eq!(heap.stats().bytes_live, 1000 * size);
/// # Ok::<(), alloc_point::Error>(())
/// ```
pub struct Heap<H: Host>(Arc<Shared<H>>);

/// Locks are taken in the order: the crew's lead, the world's stop, `store`, preemption
/// (heap.stop.order).
struct Shared<H: Host> {
    host: H,
    /// The page states of the objects that the barrier looks out for: young, and while marking old.
    wanted: AtomicU8,
    /// Whether it must set cards, for lack of room in the log.
    is_log_full: AtomicBool,
    world: World,
    crew: Crew,
    /// Outside the store, so that the crew can reach it.
    grey: WorkList,
    store: Mutex<Store<H>>,
    preemption: Preemption,
}

impl<H: Host> Heap<H> {
    /// An empty heap. It takes no memory until the first allocation.
    ///
    /// The format's alignment can be at most 32 KiB, which is checked at compile time.
    ///
    /// # Errors
    ///
    /// [`Error::LimitTooSmall`].
    pub fn new(host: H, config: Config) -> Result<Self, Error> {
        const { assert!(H::ALIGN.is_power_of_two() && H::ALIGN <= LARGE) };
        let least = 16 * Chunk::<H>::PAGE;
        if config.limit.is_some_and(|limit| limit < least) {
            return Err(Error::LimitTooSmall { least });
        }
        Ok(Self(Arc::new(Shared {
            host,
            world: World::new(),
            wanted: AtomicU8::new(State::YOUNG.0),
            is_log_full: AtomicBool::new(false),
            crew: Crew::default(),
            grey: WorkList::default(),
            store: Mutex::new(Store::new(&config)),
            preemption: Preemption::new(&config),
        })))
    }

    /// The host that the heap was made with.
    #[inline]
    pub fn host(&self) -> &H {
        &self.0.host
    }

    /// The safepoints at which the heap stops its mutators.
    pub fn world(&self) -> &World {
        &self.0.world
    }

    /// Adds a thread that polls. If a collection is running, this waits for its end.
    pub fn attach(&self, name: impl Into<String>) -> Mutator<H> {
        Mutator::new(self, self.0.world.attach(name))
    }

    /// Like [`attach`](Self::attach), but it never waits: the thread starts inside a blocked region.
    ///
    /// # Safety
    ///
    /// The mutator does not allocate until its [participant](Mutator::participant_mut) has left the region.
    pub unsafe fn attach_blocked(&self, name: impl Into<String>) -> Mutator<H> {
        Mutator::new(self, self.0.world.attach_blocked(name))
    }

    /// Undoes [`Mutator::charge`]. Any thread may call it, but no hook of the host's.
    pub fn discharge(&self, bytes: usize) {
        let mut store = self.0.store.lock();
        store.external = store.external.saturating_sub(bytes);
    }

    /// Keeps the object around `address` alive and in place until the guard is dropped.
    ///
    /// Like any reference, the address is only good if no collection can come between loading it
    /// and this call. An address in no object pins nothing.
    pub fn pin(&self, address: NonNull<u8>) -> Pinned<H> {
        let key = self.0.store.lock().pins.insert(address.addr().get());
        let heap = self.clone();
        Pinned { heap, key }
    }

    /// The statistics so far.
    pub fn stats(&self) -> Stats {
        self.0.store.lock().stats()
    }

    /// Collects the whole heap now, and moves every small object that is not pinned and that there is room to move.
    ///
    /// # Errors
    ///
    /// Only if a preemptible thread does not answer its signal.
    pub fn collect(&self) -> Result<(), Error> {
        self.0.collect(None)
    }

    /// Stops the mutators and passes `visit` every committed object, live or not yet collected.
    ///
    /// `visit` is bound by the same rules as the hooks of [`Host`].
    ///
    /// # Errors
    ///
    /// As for [`collect`](Self::collect).
    pub fn walk(&self, visit: impl FnMut(NonNull<u8>)) -> Result<(), Error> {
        self.0.walk(None, visit)
    }

    /// Stops the mutators and checks every object's size and references, and every precise root.
    /// Under [`Host::WRITE_BARRIER`] it also finds a store that went without the barrier.
    ///
    /// # Errors
    ///
    /// [`Error::Corrupt`] for the first fault, [`Error::OutOfMemory`] if the system refuses its
    /// tables, or as for [`collect`](Self::collect).
    pub fn verify(&self) -> Result<(), Error> {
        self.0.verify(None)
    }
}

impl<H: Host> Clone for Heap<H> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<H: Host> fmt::Debug for Heap<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Heap").finish_non_exhaustive()
    }
}

/// Keeps an object alive and in place, for a foreign call for example. Any thread may drop it.
#[derive(Debug)]
#[must_use = "dropping the guard unpins the object at once"]
pub struct Pinned<H: Host> {
    heap: Heap<H>,
    key: u64,
}

impl<H: Host> Drop for Pinned<H> {
    fn drop(&mut self) {
        self.heap.0.store.lock().pins.remove(self.key);
    }
}
