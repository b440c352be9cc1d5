//! What all groups in a process share, and whose turn it is to use it (suspend.turn).

use super::gate::Gate;
use super::roll_call::RollCall;
use crate::process_lock::{ProcessGuard, ProcessLock};

/// A static, which loom makes afresh for each execution.
macro_rules! global {
    ($(#[$meta:meta])* static $name:ident: $type:ty = $value:expr;) => {
        #[cfg(not(loom))]
        $(#[$meta])* pub(super) static $name: $type = $value;
        #[cfg(loom)]
        loom::lazy_static! { pub(super) static ref $name: $type = $value; }
    };
}

global! {
    /// Only the holder of the turn gathers and dismisses.
    static ROLL_CALL: RollCall = RollCall::idle();
}

global! {
    /// Closed while a round gathers threads (suspend.shield).
    static SHIELD: Gate = Gate::opened();
}

/// One round at a time, or two stoppers could stop each other.
static TURN: ProcessLock = ProcessLock::new();

/// Waits for the turn. In a child of `fork`, it first ends any round that the parent was in.
pub(super) fn take() -> ProcessGuard<'static> {
    TURN.lock(|| {
        ROLL_CALL.abandon();
        SHIELD.reopen();
    })
}

/// Ends a round that a thread of the parent process was in, if there is one.
pub(super) fn end_inherited_round() {
    if TURN.is_orphaned() {
        drop(take());
    }
}
