//! Barrier placement as data, for compilers that cannot call [`fence`](crate::fence).
//!
//! The rules are those of Doug Lea's *JSR-133 Cookbook for Compiler Writers*.
//!
//! ```
//! use runtime_core_barriers::cookbook::{Access, Architecture, Barrier};
//!
//! let (store, load) = (Access::VolatileStore, Access::VolatileLoad);
//! assert_eq!(Barrier::between(store, load), Some(Barrier::StoreLoad));
//! assert_eq!(Architecture::Aarch64.between(store, load), "dmb ish");
//! ```
//!
//! On AArch64, Rust compiles a [`Volatile`](crate::Volatile) store to `stlr`, which a later plain
//! `ldr` may pass. Code that shares such a field must load it with `ldar`, or put `dmb ish` before
//! the load. The same holds for the leading `sync` on PowerPC and `fence rw, rw` on RISC-V.

use crate::arch;

/// A memory barrier. `XY` keeps every earlier `X` before every later `Y`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Barrier {
    /// Loads before loads.
    LoadLoad,
    /// Loads before stores.
    LoadStore,
    /// Stores before stores.
    StoreStore,
    /// Stores before loads.
    StoreLoad,
    /// `LoadLoad` and `LoadStore`.
    Acquire,
    /// `LoadStore` and `StoreStore`.
    Release,
    /// All four.
    Full,
}

/// A kind of memory access in the guest language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Access {
    /// A load of a field or element that is not volatile.
    PlainLoad,
    /// A store to a field or element that is not volatile.
    PlainStore,
    /// A load of a volatile field.
    VolatileLoad,
    /// A store to a volatile field.
    VolatileStore,
    /// Entry to a monitor.
    MonitorEnter,
    /// Exit from a monitor.
    MonitorExit,
    /// A constructor's store to a final field, which a later store may publish.
    FinalStore,
}

/// An architecture whose barrier instructions are known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Architecture {
    /// 64-bit Arm.
    Aarch64,
    /// 32-bit Arm, v7 or later.
    ArmV7,
    /// 32- and 64-bit PowerPC.
    PowerPc,
    /// 32- and 64-bit RISC-V.
    RiscV,
    /// SPARC V9.
    SparcV9,
    /// 32-bit x86.
    X86,
    /// x86-64.
    X86_64,
}

impl Barrier {
    /// The barrier needed between `first` and any later `second`, adjacent or not.
    pub const fn between(first: Access, second: Access) -> Option<Self> {
        use Access::*;
        match (first, second) {
            (VolatileLoad | MonitorEnter, PlainLoad | VolatileLoad | MonitorEnter) => {
                Some(Self::LoadLoad)
            }
            (VolatileLoad | MonitorEnter, _) | (PlainLoad, VolatileStore | MonitorExit) => {
                Some(Self::LoadStore)
            }
            (VolatileStore | MonitorExit, VolatileLoad | MonitorEnter) => Some(Self::StoreLoad),
            (_, VolatileStore | MonitorExit) | (FinalStore, PlainStore) => Some(Self::StoreStore),
            _ => None,
        }
    }

    /// The barrier in `architecture`'s assembly language (Intel syntax on x86). It is empty where
    /// only the compiler must keep the order.
    ///
    /// It is strong enough for every pair of accesses for which [`between`](Self::between) gives this
    /// barrier. On PowerPC that makes all four basic barriers `sync`, and
    /// [`Architecture::between`] says where `lwsync` will do.
    pub const fn instruction(self, architecture: Architecture) -> &'static str {
        match (architecture, self) {
            // A store can reach one PowerPC core before another. `lwsync` keeps one thread's order,
            // but only `sync` makes all threads agree on a single order of volatile accesses.
            (Architecture::PowerPc, Self::LoadLoad | Self::LoadStore | Self::StoreStore) => {
                arch::instruction(architecture, Self::Full)
            }
            _ => arch::instruction(architecture, self),
        }
    }
}

impl Access {
    /// Whether it has a place in the one order on which all threads agree.
    const fn synchronizes(self) -> bool {
        !matches!(self, Self::PlainLoad | Self::PlainStore | Self::FinalStore)
    }
}

impl Architecture {
    /// The cheapest instruction that orders `first` and any later `second`, or an empty string.
    pub const fn between(self, first: Access, second: Access) -> &'static str {
        match Barrier::between(first, second) {
            None => "",
            Some(barrier) if first.synchronizes() && second.synchronizes() => {
                barrier.instruction(self)
            }
            Some(barrier) => arch::instruction(self, barrier),
        }
    }
}
