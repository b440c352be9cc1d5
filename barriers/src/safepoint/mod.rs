//! Cooperative stops.
//!
//! Each thread of a runtime [attaches](World::attach) to its [`World`], [polls](Participant::poll)
//! now and then, and wraps whatever may wait in a [blocked region](Participant::blocked). A
//! [`Stop`] exists while every thread is parked at a poll or is in such a region.
//!
//! ```
//! use runtime_core_barriers::{Volatile, safepoint::World};
//!
//! let world = World::new();
//! let (steps, done) = (Volatile::new(0_u64), Volatile::new(false));
//! std::thread::scope(|scope| {
//!     scope.spawn(|| {
//!         let mut worker = world.attach("worker");
//!         while !done.load() {
//!             steps.add(1);
//!             worker.poll();
//!         }
//!     });
//!     let stop = world.stop();
//!     assert_eq!(steps.load(), steps.load());
//!     done.store(true);
//!     drop(stop);
//! });
//! ```
//!
//! A thread can carry [data](Participant::set_data), which a stop can reach with no `unsafe`. That
//! is how a stack trace is taken, and how a collector finds the stacks.
//!
//! ```
//! use runtime_core_barriers::safepoint::World;
//! use std::time::Duration;
//!
//! type Frames = Vec<&'static str>;
//!
//! let world = World::new();
//! let mut worker = world.attach("worker");
//! worker.set_data::<Frames>(vec!["main", "read"]);
//! worker.enter_blocked();
//!
//! let trace = world.run_for(worker.id(), Duration::MAX, |mut thread| {
//!     thread.data::<Frames>().cloned()
//! })?;
//! assert_eq!(trace.unwrap(), ["main", "read"]);
//! # Ok::<(), runtime_core_barriers::safepoint::StopError>(())
//! ```

// Tags such as `stop.handshake` cite the rules in docs/internals/barriers.md.

mod error;
mod info;
mod participant;
mod record;
mod registry;
mod rendezvous;
mod stop;
mod world;

pub use error::StopError;
pub use info::{ThreadInfo, ThreadState};
pub use participant::Participant;
pub use record::ThreadId;
pub use stop::{ForkGuard, Stop, Stopped};
pub use world::World;
