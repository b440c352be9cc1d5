//! Memory from the system.

use core::alloc::Layout;
use core::ptr::NonNull;

/// Aligned memory that reads as zero at first, and is given back when this is dropped.
pub(super) struct Mapping {
    start: NonNull<u8>,
    /// What the system handed out, which may begin before `start`.
    origin: NonNull<u8>,
    layout: Layout,
}

impl Mapping {
    /// Memory that is ready for use. `None` means that the system refused.
    pub(super) fn new(layout: Layout) -> Option<Self> {
        let mapping = Self::reserve(layout)?;
        // SAFETY: that is all of the mapping.
        unsafe { commit(mapping.start, layout.size()) }.then_some(mapping)
    }

    /// Addresses only. Each part needs [`commit`] before it is used.
    pub(super) fn reserve(layout: Layout) -> Option<Self> {
        assert!(layout.size() > 0);
        let (origin, start) = system::reserve(layout)?;
        Some(Self {
            start,
            origin,
            layout,
        })
    }

    #[inline(always)]
    pub(super) fn start(&self) -> NonNull<u8> {
        self.start
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: `reserve` made it, and its owner is done with it.
        unsafe { system::release(self.origin, self.layout) };
    }
}

/// Makes a range of a mapping usable, and says whether the system agreed. Its contents stay.
///
/// # Safety
///
/// The range lies in a mapping.
#[cfg_attr(any(not(windows), miri), expect(unused_variables))]
pub(super) unsafe fn commit(start: NonNull<u8>, size: usize) -> bool {
    #[cfg(all(windows, not(miri)))]
    // SAFETY: the same contract.
    return unsafe { system::commit(start, size) };
    #[cfg(any(not(windows), miri))]
    true
}

/// `discard(start, size)` gives whole system pages back. They need [`commit`] again, and then read as
/// zero. It is unsafe because their contents are lost, and says whether it worked.
pub(super) use system::{discard, page_size};

#[cfg(all(unix, not(miri)))]
mod system {
    use super::{Layout, NonNull};

    const PROTECTION: libc::c_int = libc::PROT_READ | libc::PROT_WRITE;
    const FLAGS: libc::c_int = libc::MAP_PRIVATE | libc::MAP_ANON;

    pub(in crate::heap) fn page_size() -> usize {
        // SAFETY: it only reads a constant of the process.
        unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
    }

    pub(super) fn reserve(layout: Layout) -> Option<(NonNull<u8>, NonNull<u8>)> {
        let page = page_size();
        let size = layout.size().next_multiple_of(page);
        let slack = layout.align().saturating_sub(page);
        let total = size.checked_add(slack)?;
        // SAFETY: a fresh anonymous mapping aliases nothing, and only its ends are unmapped.
        unsafe {
            let mapped = libc::mmap(core::ptr::null_mut(), total, PROTECTION, FLAGS, -1, 0);
            if mapped == libc::MAP_FAILED {
                return None;
            }
            let before = mapped.addr().wrapping_neg() % layout.align();
            let start = mapped.byte_add(before);
            for (end, size) in [(mapped, before), (start.byte_add(size), slack - before)] {
                if size > 0 {
                    libc::munmap(end, size);
                }
            }
            NonNull::new(start.cast()).map(|start| (start, start))
        }
    }

    pub(super) unsafe fn release(origin: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller owns the mapping.
        unsafe { libc::munmap(origin.as_ptr().cast(), layout.size()) };
    }

    pub(in crate::heap) unsafe fn discard(start: NonNull<u8>, size: usize) -> bool {
        let start = start.as_ptr().cast();
        // SAFETY: the caller owns the pages, and does not need their contents.
        unsafe {
            if cfg!(any(target_os = "linux", target_os = "android")) {
                libc::madvise(start, size, libc::MADV_DONTNEED) == 0
            } else {
                // Elsewhere that advice frees nothing, but mapping over the pages does.
                libc::mmap(start, size, PROTECTION, FLAGS | libc::MAP_FIXED, -1, 0) == start
            }
        }
    }
}

#[cfg(all(windows, not(miri)))]
mod system {
    use windows_sys::Win32::System::Memory::{
        MEM_COMMIT, MEM_DECOMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_READWRITE, VirtualAlloc,
        VirtualFree,
    };

    use super::{Layout, NonNull};

    pub(in crate::heap) fn page_size() -> usize {
        4096
    }

    pub(super) fn reserve(layout: Layout) -> Option<(NonNull<u8>, NonNull<u8>)> {
        let total = layout.size().checked_add(layout.align())?;
        // SAFETY: a fresh reservation aliases nothing, and has room to be aligned.
        unsafe {
            let origin = VirtualAlloc(core::ptr::null(), total, MEM_RESERVE, PAGE_READWRITE);
            let origin = NonNull::new(origin)?.cast::<u8>();
            Some((
                origin,
                origin.add(origin.addr().get().wrapping_neg() % layout.align()),
            ))
        }
    }

    pub(super) unsafe fn release(origin: NonNull<u8>, _: Layout) {
        // SAFETY: the caller owns the reservation.
        unsafe { VirtualFree(origin.as_ptr().cast(), 0, MEM_RELEASE) };
    }

    pub(super) unsafe fn commit(start: NonNull<u8>, size: usize) -> bool {
        // SAFETY: the range is reserved, and pages that are committed already keep their contents.
        !unsafe { VirtualAlloc(start.as_ptr().cast(), size, MEM_COMMIT, PAGE_READWRITE) }.is_null()
    }

    pub(in crate::heap) unsafe fn discard(start: NonNull<u8>, size: usize) -> bool {
        // SAFETY: the caller owns the pages, and does not need their contents.
        unsafe { VirtualFree(start.as_ptr().cast(), size, MEM_DECOMMIT) != 0 }
    }
}

#[cfg(any(miri, not(any(unix, windows))))]
mod system {
    use std::alloc::{GlobalAlloc, System};

    use super::{Layout, NonNull};

    pub(in crate::heap) fn page_size() -> usize {
        4096
    }

    pub(super) fn reserve(layout: Layout) -> Option<(NonNull<u8>, NonNull<u8>)> {
        // SAFETY: `Mapping::reserve` has checked that the size is not zero.
        NonNull::new(unsafe { System.alloc_zeroed(layout) }).map(|start| (start, start))
    }

    pub(super) unsafe fn release(origin: NonNull<u8>, layout: Layout) {
        // SAFETY: `reserve` allocated it with this layout.
        unsafe { System.dealloc(origin.as_ptr(), layout) };
    }

    pub(in crate::heap) unsafe fn discard(_: NonNull<u8>, _: usize) -> bool {
        false
    }
}

/// Asks for huge pages, which spare the heap most of its faults and TLB misses, or against them: the
/// kernel would fill discarded pages in again to make one. Says whether the system took the advice.
#[cfg_attr(any(not(target_os = "linux"), miri), expect(unused_variables))]
pub(super) fn prefer_huge_pages(start: NonNull<u8>, size: usize, huge: bool) -> bool {
    #[cfg(all(target_os = "linux", not(miri)))]
    // SAFETY: this advice changes no contents, and the kernel checks the range.
    return unsafe {
        let advice = if huge {
            libc::MADV_HUGEPAGE
        } else {
            libc::MADV_NOHUGEPAGE
        };
        libc::madvise(start.as_ptr().cast(), size, advice) == 0
    };
    #[cfg(any(not(target_os = "linux"), miri))]
    false
}

/// The memory that the process's container allows it, if it is in one.
pub(in crate::heap) fn container_memory() -> Option<usize> {
    #[cfg(all(target_os = "linux", not(miri), not(loom)))]
    {
        use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

        // A lock, as in `OnceLock`, could be held by a thread that a fork leaves behind.
        // ORDERING: Relaxed has no partner; threads that race find the same figure.
        static KNOWN: AtomicUsize = AtomicUsize::new(0);
        if KNOWN.load(Relaxed) == 0 {
            let limits = sysinfo::System::new()
                .ok()
                .and_then(|system| system.cgroup_limits());
            let bytes = limits.and_then(|limits| limits.total_memory.try_into().ok());
            KNOWN.store(bytes.unwrap_or(usize::MAX), Relaxed);
        }
        Some(KNOWN.load(Relaxed)).filter(|&bytes| bytes != usize::MAX)
    }
    #[cfg(not(all(target_os = "linux", not(miri), not(loom))))]
    None
}
