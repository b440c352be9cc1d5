//! The instance behind every `Monitor`, and the calling thread's owner in it.

#![allow(
    clippy::missing_const_for_thread_local,
    reason = "it misreads `const` initialisers on Android"
)]

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::thread;

use crate::instance::{Instance, Locker};
use crate::owner::Tenancy;

/// It is private, because `relocate` could make it forget a lock whose guard is alive. It is set by
/// a race and not under a lock, which a fork could leave held.
static INSTANCE: AtomicPtr<Arc<Instance>> = AtomicPtr::new(ptr::null_mut());

thread_local! {
    /// These two have no destructor, so the destructors of other thread-locals can use them.
    static LOCKER: Cell<Option<&'static Locker>> = const { Cell::new(None) };
    static ENDING: Cell<bool> = const { Cell::new(false) };
    static FAREWELL: Farewell = const { Farewell };
}

struct Farewell;

impl Drop for Farewell {
    fn drop(&mut self) {
        ENDING.set(true);
        if let Some(me) = LOCKER.get() {
            me.linger();
            leave_if_ending(me);
        }
    }
}

fn existing_instance() -> Option<&'static Arc<Instance>> {
    // ORDERING: pairs with the exchange in `instance`.
    // SAFETY: it is null or a box that is never freed.
    unsafe { INSTANCE.load(Acquire).as_ref() }
}

pub(super) fn instance() -> &'static Arc<Instance> {
    loop {
        if let Some(instance) = existing_instance() {
            return instance;
        }
        #[cfg(all(unix, not(miri), not(target_os = "emscripten")))]
        fork::register();
        let new = Box::into_raw(Box::new(Instance::new()));
        // ORDERING: pairs with the load in `existing_instance`.
        if INSTANCE
            .compare_exchange(ptr::null_mut(), new, AcqRel, Acquire)
            .is_err()
        {
            // SAFETY: nobody else has seen it.
            drop(unsafe { Box::from_raw(new) });
        }
    }
}

pub(super) fn attach(name: Arc<str>, tenancy: Tenancy) -> &'static Locker {
    let locker = instance().attach(name, tenancy);
    locker.unwrap_or_else(|error| panic!("{error}"))
}

#[inline(always)]
pub(super) fn attached() -> Option<&'static Locker> {
    LOCKER.get()
}

#[inline]
pub(super) fn this_thread() -> &'static Locker {
    attached().unwrap_or_else(attach_thread)
}

#[cold]
fn attach_thread() -> &'static Locker {
    let thread = thread::current();
    let name = thread
        .name()
        .map_or_else(|| format!("{:?}", thread.id()).into(), Arc::from);
    let me = attach(name, Tenancy::Live);
    LOCKER.set(Some(me));
    if FAREWELL.try_with(|_| ()).is_err() {
        me.linger();
    }
    me
}

/// A thread that is running its destructors keeps its record only while it holds a lock.
pub(super) fn leave_if_ending(me: &'static Locker) {
    // Foreign code that the last operation called may have left already.
    if ENDING.get() && attached().is_some_and(|it| ptr::eq(it, me)) && me.holds_nothing() {
        LOCKER.set(None);
        me.detach();
    }
}

/// Any code in the process may fork, so this instance prepares itself.
#[cfg(all(unix, not(miri), not(target_os = "emscripten")))]
mod fork {
    use std::cell::Cell;
    use std::mem::ManuallyDrop;

    use crate::protocol::Frozen;

    thread_local! {
        static FROZEN: Cell<Option<ManuallyDrop<Frozen<'static>>>> = const { Cell::new(None) };
    }

    /// Threads that race may each register the handlers, so a second call of one does nothing.
    pub(super) fn register() {
        // SAFETY: the handlers are functions of this library, and take only its own mutexes.
        unsafe { libc::pthread_atfork(Some(prepare), Some(in_parent), Some(in_child)) };
    }

    fn take() -> Option<Frozen<'static>> {
        FROZEN.take().map(ManuallyDrop::into_inner)
    }

    extern "C" fn prepare() {
        let frozen = take().or_else(|| Some(super::existing_instance()?.freeze()));
        FROZEN.set(frozen.map(ManuallyDrop::new));
    }

    extern "C" fn in_parent() {
        drop(take());
    }

    extern "C" fn in_child() {
        if let Some(frozen) = take() {
            frozen.thaw_in_child(|it| super::attached().is_some_and(|me| me.id == it.id));
        }
    }
}
