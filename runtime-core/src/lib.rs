//! The layer that every multi-threaded managed runtime needs: fences, volatile fields, safepoints,
//! allocation points, object monitors, and array and string kernels.
//!
//! Take one part or several, each behind the feature of its name, or take the default feature,
//! `runtime`, which joins them into a safe object model with a generational, moving collector.
//!
//! | Feature | Gives |
//! |---|---|
//! | `barriers` | Fences, `Volatile` and `Microlock`; safepoints with `std` |
//! | `alloc-point` | Allocation points, over your own collector |
//! | `heap` | Allocation points and the built-in collector |
//! | `monitors` | Java monitors in a 32-bit word, and `Monitor<T>` |
//! | `intrinsics` | Array and string kernels |
//! | `runtime` | All of those, as classes, objects, arrays, strings, tagged values and weak references |
//! | `abi` | Offsets and `extern "C"` helpers, for a JIT or C |
//! | `std` | Safepoints, and the other conveniences that need an operating system |
//! | `signals` | Threads that the heap stops by signal, on Unix |
//! | `lock_api` | A raw mutex for version 0.5 of the `lock_api` crate |
//! | `tracing` | Spans and events on the slow paths |
//!
#![cfg_attr(
    all(feature = "runtime", not(loom)),
    doc = include_str!("runtime/overview.md")
)]
#![cfg_attr(not(feature = "std"), no_std)]
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "alloc-point")]
pub use alloc_point;
#[cfg(feature = "barriers")]
pub use barriers;
#[cfg(feature = "intrinsics")]
pub use intrinsics;
#[cfg(feature = "monitors")]
pub use monitors;

// Objects overlay atomics on raw memory, which loom cannot model. It checks the parts.
#[cfg(all(feature = "runtime", not(loom)))]
mod runtime;
#[cfg(all(feature = "runtime", not(loom)))]
pub use runtime::*;

/// Compiles and runs the manual's examples.
#[cfg(all(doctest, feature = "runtime"))]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/adopting.md")]
#[doc = include_str!("../../docs/intrinsics.md")]
#[doc = include_str!("../../docs/barriers.md")]
#[doc = include_str!("../../docs/heap.md")]
#[doc = include_str!("../../docs/monitors.md")]
#[doc = include_str!("../../docs/threads.md")]
#[doc = include_str!("../../docs/runtime.md")]
#[doc = include_str!("../../docs/lifetimes.md")]
struct Manual;
