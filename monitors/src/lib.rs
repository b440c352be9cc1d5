//! Java object monitors with biased locking in one 32-bit word, for threads and async tasks.
//!
//! A lock that one thread keeps using costs no atomic instruction, and a lock that threads share
//! costs one. Taking a bias away needs no help from its owner and stops nobody else.
//!
//! A virtual machine puts a [`LockWord`] in its object header, keeps a [`Class`] for each kind of
//! object, and gives each of its threads or tasks an [`Owner`] from one [`Monitors`]. If objects
//! move, it implements [`Host`] and calls [`Monitors::relocate`] from its collector. Generated code
//! inlines the fast paths with the help of [`layout`].
//!
//! ```
//! use runtime_core_monitors::{Class, LockWord, Monitors, Stationary};
//!
//! let (monitors, class, word) = (Monitors::new(), Class::new(), LockWord::new());
//! let mut owner = monitors.attach("main")?;
//! owner.enter(&mut Stationary(&word, &class));
//! owner.notify_all(&word)?;
//! owner.exit(&word)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Ordinary Rust uses [`Monitor`], which needs no set-up.
//!
//! Any lock can end in a wait, so the crate is empty without its default feature, `std`.

// Comments cite the rules of docs/internals/monitors.md by tag, such as `handshake.fence`.

#![cfg_attr(not(feature = "std"), no_std)]
#![cfg(feature = "std")]
#![cfg_attr(docsrs, feature(doc_cfg))]

// Each group imports only from those before it.
mod error;
mod slab;
mod stats;
mod time;
mod word;

mod policy;
mod timer;

mod host;
mod owner;

mod inflated;
pub mod layout;

mod instance;

mod protocol;

mod api;

#[cfg(not(loom))]
mod guard;

pub use api::{Activity, Fork, Handle, LockState, Monitors, Owner, OwnerState, Snapshot};
pub use error::{InUse, NotOwner, TooManyOwners};
#[cfg(all(feature = "lock_api", not(loom)))]
pub use guard::RawMutex;
#[cfg(not(loom))]
pub use guard::{Monitor, MonitorGuard, TaskGuard, threads};
pub use host::{Blocking, Host, Stationary};
pub use owner::{ThreadState, Wake};
pub use policy::{Class, Policy};
pub use stats::Stats;
pub use word::LockWord;
