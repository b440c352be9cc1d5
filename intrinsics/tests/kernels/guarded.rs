//! Memory that cannot be overrun unnoticed.

pub(crate) use system::{allocate, free};

/// The size of the memory and of each guard: a multiple of any page size.
pub(crate) const BYTES: usize = if cfg!(miri) { 4 << 10 } else { 64 << 10 };

#[cfg(all(unix, not(miri)))]
mod system {
    use super::BYTES;
    use libc::{MAP_ANON, MAP_FAILED, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};
    use std::ptr::null_mut;

    pub(crate) fn allocate() -> *mut u8 {
        // SAFETY: a fresh private mapping, whose middle third is then opened.
        unsafe {
            let all = libc::mmap(
                null_mut(),
                3 * BYTES,
                PROT_NONE,
                MAP_PRIVATE | MAP_ANON,
                -1,
                0,
            );
            assert_ne!(all, MAP_FAILED);
            let start = all.byte_add(BYTES);
            assert_eq!(libc::mprotect(start, BYTES, PROT_READ | PROT_WRITE), 0);
            start.cast()
        }
    }

    pub(crate) unsafe fn free(start: *mut u8) {
        // SAFETY: the caller passes what `allocate` returned.
        unsafe { libc::munmap(start.sub(BYTES).cast(), 3 * BYTES) };
    }
}

#[cfg(all(windows, not(miri)))]
mod system {
    use super::BYTES;
    use std::ptr::null_mut;
    use windows_sys::Win32::System::Memory::*;

    pub(crate) fn allocate() -> *mut u8 {
        // SAFETY: a fresh reservation, whose middle third is then committed.
        unsafe {
            let all = VirtualAlloc(null_mut(), 3 * BYTES, MEM_RESERVE, PAGE_NOACCESS);
            assert!(!all.is_null());
            let start = VirtualAlloc(all.byte_add(BYTES), BYTES, MEM_COMMIT, PAGE_READWRITE);
            assert!(!start.is_null());
            start.cast()
        }
    }

    pub(crate) unsafe fn free(start: *mut u8) {
        // SAFETY: the caller passes what `allocate` returned.
        unsafe { VirtualFree(start.sub(BYTES).cast(), 0, MEM_RELEASE) };
    }
}

/// Miri guards the ends of every allocation. Wasm cannot, and has only the poison around an array.
#[cfg(any(miri, not(any(unix, windows))))]
mod system {
    use super::BYTES;

    #[repr(C, align(64))]
    struct Memory([u8; BYTES]);

    pub(crate) fn allocate() -> *mut u8 {
        Box::into_raw(Box::<Memory>::new_uninit()).cast()
    }

    pub(crate) unsafe fn free(start: *mut u8) {
        // SAFETY: the caller passes what `allocate` returned.
        drop(unsafe { Box::from_raw(start.cast::<std::mem::MaybeUninit<Memory>>()) });
    }
}
