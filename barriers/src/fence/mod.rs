//! Memory barriers. Each is also a compiler barrier.
//!
//! They order atomic accesses, `Relaxed` ones included. They do not make a data race on plain
//! memory defined.
//!
//! # The light/heavy pair
//!
//! A thread that does something often runs [`light`]; one that rarely interferes runs [`heavy`].
//! If each stores, fences and loads, at least one sees the other's store.
//!
//! ```
//! use runtime_core_barriers::fence;
//! use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
//!
//! static BUSY: AtomicBool = AtomicBool::new(false);
//! static STOP: AtomicBool = AtomicBool::new(false);
//!
//! fence::init();
//! let owner = std::thread::spawn(|| {
//!     BUSY.store(true, Relaxed);
//!     fence::light();
//!     STOP.load(Relaxed)
//! });
//! STOP.store(true, Relaxed);
//! fence::heavy();
//! let saw_busy = BUSY.load(Relaxed);
//! assert!(owner.join().unwrap() || saw_busy);
//! ```

#[cfg(any(test, all(target_os = "macos", not(any(loom, miri)))))]
mod mach;
mod mode;

cfg_if::cfg_if! {
    if #[cfg(loom)] {
        #[path = "model.rs"]
        pub(crate) mod process;
    } else if #[cfg(all(not(miri), any(target_os = "linux", target_os = "android")))] {
        #[path = "linux.rs"]
        mod process;
    } else if #[cfg(all(not(miri), target_os = "macos"))] {
        #[path = "macos.rs"]
        mod process;
    } else if #[cfg(all(not(miri), windows))] {
        #[path = "windows.rs"]
        mod process;
    } else {
        #[path = "unsupported.rs"]
        mod process;
    }
}

pub use mode::{Mode, TooLate, force_fallback, heavy, init, light};

use crate::arch;
use crate::cookbook::Barrier;

/// Keeps the compiler, but not the CPU, from moving memory accesses across this point.
#[inline(always)]
pub fn compiler() {
    arch::compiler_barrier();
}

/// Orders earlier loads before later loads.
#[inline(always)]
pub fn load_load() {
    arch::emit(Barrier::LoadLoad);
}

/// Orders earlier loads before later stores.
#[inline(always)]
pub fn load_store() {
    arch::emit(Barrier::LoadStore);
}

/// Orders earlier stores before later stores.
#[inline(always)]
pub fn store_store() {
    arch::emit(Barrier::StoreStore);
}

/// Orders earlier stores before later loads.
#[inline(always)]
pub fn store_load() {
    arch::emit(Barrier::StoreLoad);
}

/// Orders earlier loads before all later accesses.
#[inline(always)]
pub fn acquire() {
    arch::emit(Barrier::Acquire);
}

/// Orders all earlier accesses before later stores.
#[inline(always)]
pub fn release() {
    arch::emit(Barrier::Release);
}

/// Orders all earlier accesses before all later ones.
#[inline(always)]
pub fn full() {
    arch::emit(Barrier::Full);
}
