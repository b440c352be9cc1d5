//! The heavy fence on Windows.

use super::Mode;
use core::ffi::{c_char, c_void};

#[link(name = "kernel32")]
unsafe extern "system" {
    safe fn FlushProcessWriteBuffers();
    fn GetModuleHandleA(name: *const c_char) -> *mut c_void;
    fn GetProcAddress(module: *mut c_void, name: *const c_char) -> *mut c_void;
}

/// Some versions of Wine accept the call and do nothing, and a stub cannot be told by its result.
fn is_wine() -> bool {
    // SAFETY: both names are C strings, and `ntdll` is never unloaded.
    unsafe {
        let ntdll = GetModuleHandleA(c"ntdll.dll".as_ptr());
        !ntdll.is_null() && !GetProcAddress(ntdll, c"wine_get_version".as_ptr()).is_null()
    }
}

pub(super) fn register() -> Mode {
    if is_wine() {
        Mode::Fallback
    } else {
        Mode::Asymmetric
    }
}

pub(super) fn fence_all_threads() -> Result<(), i32> {
    FlushProcessWriteBuffers();
    Ok(())
}
