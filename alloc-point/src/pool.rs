use core::hint;
use core::ptr::NonNull;

use crate::{AllocationPoint, Error};

/// One thread's source of objects: an [`AllocationPoint`] and a way to fill it.
///
/// Implement [`point`](Self::point) and [`fill`](Self::fill) to put your own collector behind the
/// fast paths. The other methods are the protocol, and are not meant to be overridden. There are two
/// ways to allocate:
///
/// - [`reserve`](Self::reserve), initialise and [`commit`](Self::commit), or
///   [`allocate`](Self::allocate), which does all three. A flip may come at any instruction.
/// - [`bump`](Self::bump), and [`refill`](Self::refill) when that fails, for threads that are only
///   flipped at their polls.
///
/// # Example
///
/// ```
/// # use runtime_core_alloc_point as alloc_point;
/// use core::ptr::NonNull;
/// use alloc_point::{AllocationPoint, Error, Pool};
///
/// /// Never collects, and never frees.
/// #[derive(Default)]
/// struct Leaky(AllocationPoint);
///
/// // SAFETY: each fill attaches fresh, aligned memory, and nothing flips the point.
/// unsafe impl Pool for Leaky {
///     const ALIGN: usize = align_of::<u64>();
///
///     fn point(&self) -> &AllocationPoint {
///         &self.0
///     }
///
///     fn fill(&mut self, size: usize) -> Result<(), Error> {
///         let words = vec![0_u64; size.max(4096).div_ceil(8)].leak();
///         let size = size_of_val(words);
///         // SAFETY: as above.
///         unsafe { self.0.attach(NonNull::from(words).cast(), size) };
///         Ok(())
///     }
/// }
///
/// let mut pool = Leaky::default();
/// // SAFETY: the closure initialises all eight bytes.
/// let object = unsafe { pool.allocate(8, |object| object.cast().write(42_u64)) }?;
/// assert_eq!(unsafe { object.cast::<u64>().read() }, 42);
/// # Ok::<(), Error>(())
/// ```
///
/// # Safety
///
/// `point` always returns the same point, through which no other pool allocates. When `fill`
/// succeeds, it has attached at least `size` bytes to it.
pub unsafe trait Pool {
    /// The power of two that divides every object's address and size.
    const ALIGN: usize;

    /// Whether [`AllocationPoint::flip_running`] may be used on this pool's point.
    ///
    /// A pool that stops the thread first can say `false`, which spares commit a full fence
    /// where the system has no heavy one.
    const FLIPS_RUNNING: bool = true;

    /// This thread's allocation point.
    fn point(&self) -> &AllocationPoint;

    /// Takes back the point's buffer, and attaches one of at least `size` bytes. It may collect.
    ///
    /// The protocol calls this, with a positive multiple of [`ALIGN`](Self::ALIGN).
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] or [`Error::OutOfMemory`].
    fn fill(&mut self, size: usize) -> Result<(), Error>;

    /// Reserves `size` uninitialised bytes for an object. It may collect.
    ///
    /// The bytes stay writable, whatever the collector does, until this pool next allocates or is
    /// dropped. To abandon them, do not commit.
    ///
    /// # Errors
    ///
    /// [`Error::ZeroSize`], [`Error::Misaligned`], or an error from [`fill`](Self::fill).
    #[inline(always)]
    fn reserve(&mut self, size: usize) -> Result<Reservation, Error> {
        let reservation = match room(self, size) {
            Some(reservation) => reservation,
            None => fill_checked(self, size)?,
        };
        self.point().reserve_to(reservation.end);
        Ok(reservation)
    }

    /// Makes the reserved bytes an object, which may then be published to other threads.
    ///
    /// `None` means that a flip came first, so the references in the object may be stale. Reserve
    /// again, and build it afresh from the roots.
    ///
    /// # Safety
    ///
    /// The reservation is this pool's latest allocation, and its bytes are now one valid object.
    #[inline(always)]
    #[must_use = "a commit that fails must be retried"]
    unsafe fn commit(&mut self, reservation: Reservation) -> Option<NonNull<u8>> {
        let (point, Reservation { object, end, .. }) = (self.point(), reservation);
        if point.try_commit(end, Self::FLIPS_RUNNING) {
            return Some(object);
        }
        hint::cold_path();
        // SAFETY: this is the owner, and it has just stored `init`.
        unsafe { point.trip() }.then_some(object)
    }

    /// Reserves, calls `initialise` and commits, until a commit succeeds.
    ///
    /// If `initialise` panics, the reservation is abandoned. A `move` closure compiles best.
    ///
    /// # Errors
    ///
    /// As for [`reserve`](Self::reserve).
    ///
    /// # Safety
    ///
    /// Each call of `initialise` makes the `size` bytes one valid object, from references that it
    /// loads from roots. It does not poll or block.
    #[inline(always)]
    unsafe fn allocate(
        &mut self,
        size: usize,
        mut initialise: impl FnMut(NonNull<u8>),
    ) -> Result<NonNull<u8>, Error> {
        // Only a flip at a poll reads `alloc`, and there is no poll here, so it is not stored.
        let mut tripped = None;
        if let Some(Reservation { point, object, end }) = room(self, size) {
            initialise(object);
            // SAFETY: it is this pool's point.
            if unsafe { point.as_ref() }.try_commit(end, Self::FLIPS_RUNNING) {
                return Ok(object);
            }
            tripped = Some(object);
        }
        // SAFETY: the same contract.
        let object = unsafe { allocate_slowly(self, size, tripped, initialise) }?;
        // Returning that result whole would send the fast path's through memory too.
        Ok(object)
    }

    /// Takes `size` uninitialised bytes with no commit. It never polls or collects.
    ///
    /// On `None`, root what must survive and call [`refill`](Self::refill). Before publishing the
    /// object to other threads, use a release store or `barriers::fence::release`.
    ///
    /// # Safety
    ///
    /// This thread is only ever flipped at its polls. It makes the bytes one valid object before it
    /// next polls, blocks, fills or drops the pool (ap.bump.polls).
    #[inline(always)]
    unsafe fn bump(&mut self, size: usize) -> Option<NonNull<u8>> {
        let Reservation { point, object, end } = room(self, size)?;
        // SAFETY: it is this pool's point.
        unsafe { point.as_ref() }.advance(end);
        Some(object)
    }

    /// The slow path of [`bump`](Self::bump): fills the point, which may collect, and takes `size`
    /// bytes from it.
    ///
    /// # Errors
    ///
    /// As for [`reserve`](Self::reserve).
    ///
    /// # Safety
    ///
    /// As for [`bump`](Self::bump).
    #[inline]
    unsafe fn refill(&mut self, size: usize) -> Result<NonNull<u8>, Error> {
        let Reservation { object, end, .. } = fill_checked(self, size)?;
        self.point().advance(end);
        Ok(object)
    }
}

/// Bytes that [`Pool::reserve`] set aside for an object.
#[derive(Debug)]
#[must_use = "a reservation that is not committed is abandoned"]
pub struct Reservation {
    /// Saves `allocate` from loading it again. It is stale once the pool is borrowed anew.
    point: NonNull<AllocationPoint>,
    object: NonNull<u8>,
    end: *mut u8,
}

impl Reservation {
    #[inline(always)]
    fn new(point: &AllocationPoint, object: NonNull<u8>, size: usize) -> Self {
        let (point, end) = (point.into(), object.as_ptr().wrapping_add(size));
        Self { point, object, end }
    }

    /// The first of the bytes.
    #[inline(always)]
    pub fn object(&self) -> NonNull<u8> {
        self.object
    }
}

/// Refuses sizes that no object can have. For a constant size this compiles to nothing.
#[inline(always)]
pub(crate) fn check_size(size: usize, align: usize) -> Result<(), Error> {
    if size == 0 {
        Err(Error::ZeroSize)
    } else if !size.is_multiple_of(align) {
        Err(Error::Misaligned { size, align })
    } else {
        Ok(())
    }
}

#[inline(always)]
fn room<P: Pool + ?Sized>(pool: &P, size: usize) -> Option<Reservation> {
    const { assert!(P::ALIGN.is_power_of_two()) };
    check_size(size, P::ALIGN).ok()?;
    let point = pool.point();
    Some(Reservation::new(point, point.room(size)?, size))
}

#[cold]
#[inline(never)]
fn fill_checked<P: Pool + ?Sized>(pool: &mut P, size: usize) -> Result<Reservation, Error> {
    check_size(size, P::ALIGN)?;
    pool.fill(size)?;
    // The limit is not consulted: a flip since the fill leaves the buffer writable, and commit
    // will find it out.
    Ok(Reservation::new(pool.point(), pool.point().next(), size))
}

/// All of [`Pool::allocate`] but its straight line. `tripped` is an object whose commit is undecided.
///
/// # Safety
///
/// As for that method.
#[cold]
#[inline(never)]
unsafe fn allocate_slowly<P: Pool + ?Sized>(
    pool: &mut P,
    size: usize,
    tripped: Option<NonNull<u8>>,
    mut initialise: impl FnMut(NonNull<u8>),
) -> Result<NonNull<u8>, Error> {
    // SAFETY: this is the owner, and it has just stored `init`.
    let mut outcome = tripped.filter(|_| unsafe { pool.point().trip() });
    loop {
        if let Some(object) = outcome {
            return Ok(object);
        }
        let reservation = fill_checked(pool, size)?;
        initialise(reservation.object);
        // SAFETY: it is the latest reservation, and the caller vouches for `initialise`.
        outcome = unsafe { pool.commit(reservation) };
    }
}
