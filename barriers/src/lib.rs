//! Memory barriers, volatile fields and safepoints for language runtimes.
//!
//! | Item | What it gives | Needs |
//! |---|---|---|
//! | [`fence`] | The JSR-133 barriers, and the light/heavy pair | |
//! | [`cookbook`] | Which barrier goes where, as data for compilers | |
//! | [`Volatile`] | Java's `volatile`, and the access modes of its `VarHandle` | |
//! | [`Microlock`] | A one-byte lock for a few instructions | |
//! | `safepoint` | Polls, blocked regions, stops and handshakes | feature `safepoint` |
//! | `suspend` | Stopping threads by signal, and scanning their stacks | feature `suspend`, Unix |
//!
//! ```
//! use runtime_core_barriers::Volatile;
//!
//! static PROGRESS: Volatile<i64> = Volatile::new(0);
//! std::thread::spawn(|| PROGRESS.add(1 << 40)).join().unwrap();
//! assert_eq!(PROGRESS.load(), 1 << 40);
//! ```

#![no_std]
#![cfg_attr(docsrs, feature(doc_cfg))]
#![cfg_attr(
    all(runtime_core_sparc_asm, target_arch = "sparc64"),
    feature(asm_experimental_arch)
)]

#[cfg(any(feature = "std", loom))]
extern crate std;

mod arch;
pub mod cookbook;
pub mod fence;
mod microlock;
#[cfg(any(
    all(unix, feature = "suspend"),
    all(target_os = "macos", not(any(loom, miri)))
))]
mod process_lock;
#[cfg(feature = "safepoint")]
pub mod safepoint;
#[cfg(all(unix, feature = "suspend"))]
pub mod suspend;
#[doc(hidden)]
pub mod sync;
mod volatile;

pub use microlock::{Microlock, MicrolockGuard};
pub use volatile::{Bitwise, Misaligned, Number, Order, Ordered, Scalar, Volatile};
