use core::ops::Range;
use core::ptr::NonNull;

/// A host's description of its objects.
///
/// Memory is a run of objects and padding, end to end. A reference is the address of an object's
/// first byte.
///
/// # Safety
///
/// Every method does what its documentation says, for every object that the host commits, and none
/// calls back into the heap. The tracer may call any of them again, on other objects and on several
/// threads at once, so none holds an exclusive lock while it traces. A panic in one of them during a collection aborts the process.
pub unsafe trait Format {
    /// The power of two that divides every object's address and size.
    const ALIGN: usize;

    /// Whether [`scan_part`](Self::scan_part) keeps to its range. If not, a large object is scanned in
    /// one piece, however long the pause.
    const SCANS_IN_PARTS: bool = false;

    /// The size in bytes of an object, as it was reserved, or of padding.
    ///
    /// # Safety
    ///
    /// `object` is padding, or a committed object that has not been forwarded.
    unsafe fn size(&self, object: NonNull<u8>) -> usize;

    /// Hands `tracer` each of the object's references into the heap, and stores back the answers.
    ///
    /// # Safety
    ///
    /// `object` is a committed object that has not been forwarded, and the mutators are stopped.
    unsafe fn scan(&self, object: NonNull<u8>, tracer: &mut impl Tracer);

    /// Like [`scan`](Self::scan), for the slots that start within `bytes`, which are offsets in an
    /// object of more than 32 KiB. Implement it together with [`SCANS_IN_PARTS`](Self::SCANS_IN_PARTS).
    ///
    /// # Safety
    ///
    /// As for [`scan`](Self::scan).
    #[inline(always)]
    unsafe fn scan_part(&self, object: NonNull<u8>, bytes: Range<usize>, tracer: &mut impl Tracer) {
        let _ = bytes;
        // SAFETY: the same contract.
        unsafe { self.scan(object, tracer) }
    }

    /// Like [`scan`](Self::scan), for one slot that the host passed to the write barrier.
    ///
    /// The address comes back unchanged, so its low bits can say what kind of slot it is. By default
    /// it is a plain pointer.
    ///
    /// # Safety
    ///
    /// The slot's object is committed and has not been forwarded, and the mutators are stopped.
    #[inline(always)]
    unsafe fn scan_slot(&self, slot: NonNull<u8>, tracer: &mut impl Tracer) {
        // SAFETY: a host that keeps this default logs only slots that hold a reference or null.
        unsafe { tracer.trace_slot(slot.cast().as_ptr()) }
    }

    /// Overwrites an object with the address of its copy. Its size need not survive.
    ///
    /// # Safety
    ///
    /// `object` has just been copied to `copy`, and the mutators are stopped.
    unsafe fn forward(&self, object: NonNull<u8>, copy: NonNull<u8>);

    /// The address that [`forward`](Self::forward) left in this object, if it has been called.
    ///
    /// # Safety
    ///
    /// `object` is padding or a committed object, and the mutators are stopped.
    unsafe fn forwarded(&self, object: NonNull<u8>) -> Option<NonNull<u8>>;

    /// Turns `size` bytes into padding, in one piece or several. Only an [`Arena`](crate::Arena) needs it.
    ///
    /// `size` is any multiple of [`ALIGN`](Self::ALIGN), from `ALIGN` up to 32 KiB or `ALIGN`,
    /// whichever is more.
    ///
    /// # Safety
    ///
    /// `start` is aligned, and the bytes are the caller's to write.
    unsafe fn pad(&self, start: NonNull<u8>, size: usize);

    /// Whether [`pad`](Self::pad) made this.
    ///
    /// # Safety
    ///
    /// As for [`size`](Self::size).
    unsafe fn is_padding(&self, object: NonNull<u8>) -> bool;
}

/// What a collector hands to [`Format::scan`] and to a host's roots.
pub trait Tracer {
    /// Keeps `object` alive and returns its address from now on.
    ///
    /// Tracing an answer again is harmless, so a slot may be visited twice.
    ///
    /// # Safety
    ///
    /// `object` is the first byte of a committed object of the heap that is being traced. Filter
    /// out tagged integers and pointers to anywhere else.
    #[must_use = "the object may have moved"]
    unsafe fn trace(&mut self, object: NonNull<u8>) -> NonNull<u8>;

    /// Traces the reference in `slot`, unless it is null, and updates it.
    ///
    /// # Safety
    ///
    /// `slot` is aligned, readable and writable, and holds null or what [`trace`](Self::trace)
    /// accepts.
    #[inline(always)]
    unsafe fn trace_slot(&mut self, slot: *mut *mut u8) {
        // SAFETY: the caller vouches for the slot and for what it holds.
        unsafe {
            if let Some(old) = NonNull::new(slot.read()) {
                let new = self.trace(old);
                // Skipping the store keeps the cache lines of unmoved objects clean.
                if new != old {
                    slot.write(new.as_ptr());
                }
            }
        }
    }
}

/// The most that [`Format::pad`] is asked to cover at once, unless the alignment is larger.
pub(crate) const MAX_PADDING: usize = 32 << 10;
