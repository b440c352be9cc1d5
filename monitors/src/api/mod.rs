//! The raw interface, for a host with its own object header and threads.

mod handle;
mod lock_state;
mod monitors;
mod owner;
mod snapshot;

pub use handle::Handle;
pub use lock_state::LockState;
pub use monitors::{Fork, Monitors};
pub use owner::Owner;
pub use snapshot::{Activity, OwnerState, Snapshot};
