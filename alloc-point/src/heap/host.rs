//! What the heap asks of a runtime.

use core::ptr::NonNull;

use super::Survivors;
use crate::{Format, Tracer};

/// Which objects a trace judges. The others all survive it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Those allocated since the last pause, in a minor collection. The survivors become old.
    Young,
    /// The old ones, in a marking cycle that takes many pauses. Nothing moves.
    Old,
    /// All of them, in one pause.
    Whole,
}

/// Whether something that is done in pieces has any left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Call again.
    Unfinished,
    /// That was the last piece.
    Finished,
}

/// A runtime as the [`Heap`](super::Heap) sees it: its objects and its roots.
///
/// Only [`roots`](Self::roots) is required. Every hook runs on the collecting thread while the
/// mutators are stopped, and a trace calls them in this order:
///
/// | | Whole | Young | Old |
/// |---|---|---|---|
/// | first | [`begin`](Self::begin), [`ambiguous_roots`](Self::ambiguous_roots) | the same | the same |
/// | roots | [`roots`](Self::roots) | [`new_roots`](Self::new_roots) | [`root_slice`](Self::root_slice) |
/// | weak | [`trace_weak`](Self::trace_weak) | the same | the same |
/// | last | [`after_trace`](Self::after_trace) | the same | [`after_marking`](Self::after_marking) |
///
/// Without [`WRITE_BARRIER`](Self::WRITE_BARRIER) every trace is whole. With it, pauses are short, and
/// mutators and minor collections run between the calls of an old trace. The defaults are right in
/// every scope; override them when a table is too long to visit in each pause.
///
/// # Safety
///
/// The host uses no reference after a collection unless the hooks or a pin kept it valid. No hook
/// calls back into the heap, or waits for a lock that a stopped mutator may hold. A panic in a hook
/// during a collection aborts the process.
pub unsafe trait Host: Format + Send + Sync + Sized + 'static {
    /// Promises that every reference is stored through
    /// [`Mutator::write_barrier`](super::Mutator::write_barrier). Roots need no barrier.
    const WRITE_BARRIER: bool = false;

    /// A trace begins. A whole one also ends any old one that was in progress.
    ///
    /// # Safety
    ///
    /// The mutators are stopped.
    unsafe fn begin(&self, scope: Scope) {
        let _ = scope;
    }

    /// Hands `pin` each word that may be a reference.
    ///
    /// If it is the address of any byte of an object, that object survives and does not move. Any
    /// other value is ignored, and that includes the address just past an object's end.
    ///
    /// # Safety
    ///
    /// The mutators are stopped.
    unsafe fn ambiguous_roots(&self, pin: &mut impl FnMut(usize)) {
        let _ = pin;
    }

    /// Hands `tracer` each precise root, and stores back the answers. The verifier calls it too,
    /// without [`begin`](Self::begin).
    ///
    /// The tracer may call the methods of [`Format`], so hold no lock that they take.
    ///
    /// # Safety
    ///
    /// The mutators are stopped.
    unsafe fn roots(&self, tracer: &mut impl Tracer);

    /// Like [`roots`](Self::roots), for at least those written since the last collection.
    ///
    /// # Safety
    ///
    /// The mutators are stopped.
    unsafe fn new_roots(&self, tracer: &mut impl Tracer) {
        // SAFETY: the same contract.
        unsafe { self.roots(tracer) }
    }

    /// Like [`roots`](Self::roots), for the next thousand or so. Between them, the calls of one trace
    /// must cover every root that has not been written since it began.
    ///
    /// # Safety
    ///
    /// The mutators are stopped.
    unsafe fn root_slice(&self, tracer: &mut impl Tracer) -> Progress {
        // SAFETY: the same contract.
        unsafe { self.roots(tracer) };
        Progress::Finished
    }

    /// Keeps objects because of what else was reached, or was not: ephemerons and finalisation.
    ///
    /// It is called whenever all that can be reached so far has been, again and again until a call
    /// is finished and has kept nothing new. An old trace should do a thousand or so entries in each
    /// call. A young one should look only at those made since the last collection: to it every old key
    /// is alive, and a cycle in progress keeps what it keeps.
    ///
    /// # Safety
    ///
    /// The mutators are stopped.
    unsafe fn trace_weak(&self, tracer: &mut impl WeakTracer) -> Progress {
        let _ = tracer;
        Progress::Finished
    }

    /// Updates whatever refers to objects without keeping them alive, such as weak tables.
    ///
    /// # Safety
    ///
    /// The mutators are stopped.
    unsafe fn after_trace(&self, survivors: &Survivors<'_, Self>) {
        let _ = survivors;
    }

    /// [`after_trace`](Self::after_trace) for an old trace, a thousand or so entries at a time.
    ///
    /// Nothing is swept until it is finished. A host that lets mutators run in between must check
    /// each weak reference that they read, with [`Mutator::is_reached`](super::Mutator::is_reached).
    ///
    /// # Safety
    ///
    /// The mutators are stopped.
    unsafe fn after_marking(&self, survivors: &Survivors<'_, Self>) -> Progress {
        // SAFETY: the same contract.
        unsafe { self.after_trace(survivors) };
        Progress::Finished
    }
}

/// What [`Host::trace_weak`] is handed.
///
/// While a marking cycle is in progress, whatever a young trace is asked to keep is kept by that
/// cycle too. So entries that were made during the cycle need no second look.
pub trait WeakTracer: Tracer {
    /// Which objects this trace judges.
    fn scope(&self) -> Scope;

    /// The object's address from now on, if it has been reached so far or is not judged. What this
    /// call of the hook has traced may count only from the next.
    ///
    /// # Safety
    ///
    /// As for [`Survivors::get`].
    unsafe fn reached(&self, object: NonNull<u8>) -> Option<NonNull<u8>>;

    /// Keeps `value` if and when `key` is reached. So one pass over a table of ephemerons is enough,
    /// however they are chained. Ask for their new addresses afterwards.
    ///
    /// # Safety
    ///
    /// As for [`trace`](Tracer::trace), of both.
    unsafe fn trace_if(&mut self, key: NonNull<u8>, value: NonNull<u8>);
}
