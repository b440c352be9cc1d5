use core::hint;
use core::mem::offset_of;
use core::ptr::{self, NonNull};

use barriers::fence::{self, Mode};
use barriers::sync::Ordering::{Acquire, Relaxed};
use barriers::sync::{AtomicBool, AtomicPtr, AtomicUsize};

/// No buffer ends this close to the top of the address space, so that a bump by a small constant
/// needs no test for overflow.
pub(crate) const HEADROOM: usize = 1 << 10;

/// The state that one allocating thread shares with a collector.
///
/// ```text
///  start          init         alloc            end
///    | committed   | reserved    | free           |      limit = end, or 0 once flipped
/// ```
///
/// Threads allocate through the methods of [`Pool`](crate::Pool). The methods here are for those who
/// write a pool, and the offsets are for compilers that inline the fast path. A new point is
/// empty, and sends every allocation to the slow path.
///
/// # Example
///
/// ```
/// # use runtime_core_alloc_point as alloc_point;
/// use core::ptr::NonNull;
/// use alloc_point::AllocationPoint;
///
/// let mut memory = [0_u8; 64];
/// let point = AllocationPoint::default();
/// // SAFETY: no other thread can see the point, and `memory` outlives it.
/// unsafe {
///     point.attach(NonNull::from(&mut memory).cast(), 64);
///     let buffer = point.flip().unwrap();
///     assert_eq!((buffer.committed, buffer.size), (0, 64));
/// }
/// ```
#[derive(Debug)]
#[repr(C)]
pub struct AllocationPoint {
    /// The end of the committed objects, where the next one goes. Never null.
    init: AtomicPtr<u8>,
    /// The address that no allocation may pass. Zero sends reserve and commit to their slow paths.
    limit: AtomicUsize,
    /// The end of the latest reservation, which is outstanding if this is above `init`. The owner
    /// never loads it, so that it adds nothing to the chain from one allocation to the next.
    alloc: AtomicUsize,
    /// `init` as the first flip of this buffer found it, or zero (ap.flip.verdict).
    init_at_flip: AtomicUsize,
    start: AtomicPtr<u8>,
    size: AtomicUsize,
    /// Set while `limit` is not zero, if the light fence is only a compiler barrier. Testing this
    /// in place of both saves commit a load and a branch.
    open: AtomicBool,
}

impl Default for AllocationPoint {
    fn default() -> Self {
        Self::new()
    }
}

/// The memory attached to an [`AllocationPoint`], and how much of it holds objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// The first byte.
    pub start: NonNull<u8>,
    /// The length in bytes.
    pub size: usize,
    /// How many bytes, from the start, are committed objects.
    pub committed: usize,
    /// Whether a reservation follows them. Exact only if the owner is stopped at a poll.
    pub reserved: bool,
}

impl Buffer {
    /// The bytes after the committed objects.
    #[inline]
    pub fn rest(&self) -> NonNull<[u8]> {
        let rest = self.start.map_addr(|at| at.saturating_add(self.committed));
        NonNull::slice_from_raw_parts(rest, self.size - self.committed)
    }
}

// ORDERING: unless a comment says otherwise, accesses are Relaxed because only the owner writes the
// field, or because the pool's lock or a stop orders them (ap.fill.exclusive).
impl AllocationPoint {
    /// The offset of `init`, the pointer at which the next object goes.
    pub const INIT_OFFSET: usize = offset_of!(Self, init);
    /// The offset of `limit`, the address that an allocation may reach but not pass.
    pub const LIMIT_OFFSET: usize = offset_of!(Self, limit);
    /// The offset of `alloc`, the end of the latest reservation. A commit-free bump ignores it.
    pub const ALLOC_OFFSET: usize = offset_of!(Self, alloc);

    barriers::const_unless_loom! {
        /// An empty point.
        pub fn new() -> Self {
            Self {
                init: AtomicPtr::new(ptr::dangling_mut()),
                limit: AtomicUsize::new(0),
                alloc: AtomicUsize::new(0),
                init_at_flip: AtomicUsize::new(0),
                start: AtomicPtr::new(ptr::dangling_mut()),
                size: AtomicUsize::new(0),
                open: AtomicBool::new(false),
            }
        }
    }

    /// Gives the point `size` bytes to allocate from, in place of any that it had.
    ///
    /// # Safety
    ///
    /// The caller is the owner, with no reservation that it will commit, and excludes flips
    /// (ap.fill.exclusive). The memory is aligned for the pool, and the owner may write it until it
    /// is detached. It ends at least 1 KiB below the top of the address space, as all memory from an
    /// operating system does.
    #[inline]
    pub unsafe fn attach(&self, start: NonNull<u8>, size: usize) {
        self.reset(start.as_ptr(), size, start.addr().get() + size);
    }

    /// Like [`attach`](Self::attach), but only the allocation being filled can use the memory.
    ///
    /// This suits a large object, whose place no small one should take if it is abandoned.
    ///
    /// # Safety
    ///
    /// As for [`attach`](Self::attach).
    #[inline]
    pub unsafe fn attach_single(&self, start: NonNull<u8>, size: usize) {
        self.reset(start.as_ptr(), size, start.addr().get());
    }

    /// Takes the buffer back and leaves the point empty.
    ///
    /// # Safety
    ///
    /// The caller is the owner, or the owner is stopped at a poll. It has no reservation that it
    /// will write or commit. The caller excludes flips (ap.fill.exclusive).
    #[inline]
    pub unsafe fn detach(&self) -> Option<Buffer> {
        let buffer = self.buffer();
        self.reset(ptr::dangling_mut(), 0, 0);
        buffer
    }

    #[inline]
    fn reset(&self, start: *mut u8, size: usize, limit: usize) {
        self.start.store(start, Relaxed);
        self.size.store(size, Relaxed);
        self.init.store(start, Relaxed);
        self.alloc.store(0, Relaxed);
        self.init_at_flip.store(0, Relaxed);
        self.limit.store(limit, Relaxed);
        let open = limit != 0 && fence::init() == Mode::Asymmetric;
        self.open.store(open, Relaxed);
    }

    /// The attached buffer, if there is one.
    ///
    /// After a flip, `committed` is final. Before one it is only a recent value, good for
    /// statistics. The answer means nothing unless the caller excludes fills.
    #[inline]
    pub fn buffer(&self) -> Option<Buffer> {
        let size = self.size.load(Relaxed);
        let start = NonNull::new(self.start.load(Relaxed)).filter(|_| size > 0)?;
        let init = match self.init_at_flip.load(Relaxed) {
            0 => self.init.load(Relaxed).addr(),
            at_flip => at_flip,
        };
        Some(Buffer {
            start,
            size,
            committed: init.wrapping_sub(start.addr().get()).min(size),
            reserved: self.alloc.load(Relaxed) > init,
        })
    }

    /// Flips the point of a stopped thread, and reports which objects are committed.
    ///
    /// No more objects will be committed in this buffer, but the owner may go on writing its
    /// [`rest`](Buffer::rest) until it next fills (ap.flip.writable).
    ///
    /// # Safety
    ///
    /// The owner is the caller, or is stopped at a poll or by signal. The caller excludes fills
    /// (ap.fill.exclusive).
    pub unsafe fn flip(&self) -> Option<Buffer> {
        self.close();
        self.record();
        self.buffer()
    }

    /// Flips the points of running threads, at the cost of one heavy fence for them all.
    ///
    /// Afterwards [`buffer`](Self::buffer) tells exactly which objects each has committed, and the
    /// caller can read those objects.
    ///
    /// # Safety
    ///
    /// The caller excludes fills (ap.fill.exclusive). The points' pools set
    /// [`FLIPS_RUNNING`](crate::Pool::FLIPS_RUNNING).
    pub unsafe fn flip_running<'a>(points: impl IntoIterator<Item = &'a Self> + Clone) {
        points.clone().into_iter().for_each(Self::close);
        // ORDERING: pairs with the light fences in `try_commit` and `trip` (ap.flip.order).
        fence::heavy();
        points.into_iter().for_each(Self::record);
    }

    /// Sends the owner's next allocation to the slow path. Any thread may call it at any time.
    ///
    /// It is not a flip: a reservation in progress still commits, through [`trip`](Self::trip).
    /// A racing [`attach`](Self::attach) may undo it, so the owner checks after each fill whether
    /// it is wanted.
    pub(crate) fn close(&self) {
        self.limit.store(0, Relaxed);
        self.open.store(false, Relaxed);
    }

    fn record(&self) {
        // ORDERING: Acquire pairs with the release fence in `try_commit` (ap.commit.publish).
        self.verdict(self.init.load(Acquire).addr());
    }

    /// Settles `init` at the flip. The first proposal stands (ap.flip.verdict).
    fn verdict(&self, init: usize) -> usize {
        // ORDERING: a flip that loses to a trip must see the object. Its Acquire pairs with the
        // release fence in `try_commit`, which came before the trip.
        match self
            .init_at_flip
            .compare_exchange(0, init, Relaxed, Acquire)
        {
            Ok(_) => init,
            Err(settled) => settled,
        }
    }

    /// Where the next object goes.
    #[inline(always)]
    pub(crate) fn next(&self) -> NonNull<u8> {
        let init = self.init.load(Relaxed);
        // SAFETY: `init` is never null. Without the assertion, the compiler would test it to tell
        // `Some` from `None`.
        unsafe {
            hint::assert_unchecked(!init.is_null());
            NonNull::new_unchecked(init)
        }
    }

    /// The place for `size` bytes, if the buffer has one.
    #[inline(always)]
    pub(crate) fn room(&self, size: usize) -> Option<NonNull<u8>> {
        let object = self.next();
        let end = object.addr().get().wrapping_add(size);
        if (size > HEADROOM && end < size) || end > self.limit.load(Relaxed) {
            hint::cold_path();
            return None;
        }
        Some(object)
    }

    #[inline(always)]
    pub(crate) fn reserve_to(&self, end: *mut u8) {
        self.alloc.store(end.addr(), Relaxed);
    }

    #[inline(always)]
    pub(crate) fn advance(&self, end: *mut u8) {
        self.init.store(end, Relaxed);
    }

    /// Commits the object that ends at `end`. On `false`, only [`trip`](Self::trip) knows if it did.
    #[inline(always)]
    pub(crate) fn try_commit(&self, end: *mut u8, flips_running: bool) -> bool {
        // ORDERING: puts the initialiser's stores, and its loads too, before `init` and before any
        // store that publishes the object. Pairs with the Acquire in `record`, or in the reader
        // (ap.commit.publish).
        fence::release();
        self.advance(end);
        // ORDERING: pairs with the heavy fence in `flip_running`. A stop orders the processor by
        // itself, which leaves only the compiler to restrain (ap.flip.order).
        if flips_running {
            Mode::Asymmetric.light();
            self.open.load(Relaxed)
        } else {
            fence::compiler();
            self.limit.load(Relaxed) != 0
        }
    }

    /// The slow path of commit, for compilers that inline the rest. It says whether the object was
    /// committed before any flip.
    ///
    /// # Safety
    ///
    /// The caller is the owner, and has just stored `init`.
    #[cold]
    #[inline(never)]
    pub unsafe fn trip(&self) -> bool {
        // ORDERING: pairs with the heavy fence in `flip_running`, where that needs a real fence.
        fence::light();
        let end = self.next().addr().get();
        self.limit.load(Relaxed) != 0 || self.verdict(end) == end
    }
}
