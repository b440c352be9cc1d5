//! What a runtime does in each pause.

use super::model::Model;
use crate::runtime::layout::Header;
use alloc_point::{Host, Progress, Scope, Survivors, Tracer, WeakTracer};
use monitors::LockWord;
use std::mem::offset_of;
use std::ptr::NonNull;

/// How many roots or monitors one call visits, when the heap asks for a bounded piece of work.
const PIECE: usize = 1000;

const LOCK: usize = offset_of!(Header, lock);

fn progress(is_finished: bool) -> Progress {
    if is_finished {
        Progress::Finished
    } else {
        Progress::Unfinished
    }
}

/// Where a lock word is from now on, unless its object is dead.
///
/// # Safety
/// `word` is the address of the lock word of an object in the heap that was traced.
unsafe fn follow(
    word: NonNull<LockWord>,
    survivors: &Survivors<'_, Model>,
) -> Option<NonNull<LockWord>> {
    // It may not be dereferenced beyond the word, so `get` only takes its address.
    let object = NonNull::new(word.as_ptr().cast::<u8>().wrapping_sub(LOCK))?;
    // SAFETY: the caller's promise, and the answer is an object.
    unsafe { Some(survivors.get(object)?.add(LOCK).cast()) }
}

// SAFETY: only roots, stacks and static fields outlive a poll (object.borrow), and each records what
// is written (object.written). Every store to an object runs the barrier (object.barrier). The blocks
// below rest on their methods' contracts, and on each root being an object of this runtime.
unsafe impl Host for Model {
    const WRITE_BARRIER: bool = true;

    unsafe fn begin(&self, scope: Scope) {
        self.weak.begin(scope);
        match scope {
            Scope::Young => {}
            Scope::Old => {
                self.roots.begin_marking();
                self.stacks.begin_marking();
                self.classes.begin_marking();
            }
            Scope::Whole => {
                self.roots.forget_written();
                // SAFETY: the mutators are stopped.
                unsafe { self.stacks.forget_written() };
                self.classes.take_written(|_| ());
            }
        }
    }

    unsafe fn roots(&self, tracer: &mut impl Tracer) {
        // SAFETY: see above.
        unsafe {
            self.roots.trace_all(|object| tracer.trace(object));
            self.stacks.trace_all(tracer);
            self.classes.trace_all(tracer);
            #[cfg(feature = "abi")]
            self.scanners.trace(tracer);
        }
    }

    unsafe fn new_roots(&self, tracer: &mut impl Tracer) {
        // SAFETY: see above.
        unsafe {
            self.roots.trace_written(|object| tracer.trace(object));
            self.stacks.trace_written(tracer);
            self.classes.trace_written(tracer);
            // Nothing says which of these changed. So they are all new.
            #[cfg(feature = "abi")]
            self.scanners.trace(tracer);
        }
    }

    unsafe fn root_slice(&self, tracer: &mut impl Tracer) -> Progress {
        // SAFETY: see above.
        let is_finished = unsafe {
            self.roots.mark_some(PIECE, |object| tracer.trace(object))
                && self.stacks.mark_some(PIECE, tracer)
                && self.classes.mark_some(PIECE, tracer)
        };
        // A cycle can end in the pause that began it, before any minor collection has shaded these.
        #[cfg(feature = "abi")]
        if is_finished {
            // SAFETY: see above.
            unsafe { self.scanners.trace(tracer) };
        }
        progress(is_finished)
    }

    unsafe fn trace_weak(&self, tracer: &mut impl WeakTracer) -> Progress {
        // SAFETY: the same contract.
        unsafe { self.weak.trace(tracer) }
    }

    unsafe fn after_trace(&self, survivors: &Survivors<'_, Self>) {
        // SAFETY: the same contract. It takes one piece, for these scopes.
        _ = unsafe { self.weak.sweep(survivors) };
        // SAFETY: these monitors know only the lock words of this runtime's objects, and they
        // followed each one through every earlier collection.
        let forward = |word| unsafe { follow(word, survivors) };
        match survivors.scope() {
            Scope::Young => self.monitors.relocate_recent(forward),
            Scope::Old | Scope::Whole => self.monitors.relocate(forward),
        }
    }

    unsafe fn after_marking(&self, survivors: &Survivors<'_, Self>) -> Progress {
        // SAFETY: the same contract.
        if unsafe { self.weak.sweep(survivors) } == Progress::Unfinished {
            return Progress::Unfinished;
        }
        // SAFETY: as in `after_trace`.
        progress(
            self.monitors
                .sweep(PIECE, |word| unsafe { follow(word, survivors) }.is_some()),
        )
    }
}
