//! The one shim that loom replaces, shared by the runtime-core crates. It is not a stable API.

cfg_if::cfg_if! {
    if #[cfg(loom)] {
        use loom as system;
        pub use loom::hint::spin_loop;
        use loom::sync::atomic;

        pub use crate::fence::process::disable_heavy_fence;

        /// Runs `test` under every interleaving that loom explores, with up to three preemptions.
        pub fn model(test: impl Fn() + Send + Sync + 'static) {
            shallow_model(3, test);
        }

        /// For a model too large for three preemptions. `LOOM_MAX_PREEMPTIONS` overrides either bound.
        pub fn shallow_model(preemptions: usize, test: impl Fn() + Send + Sync + 'static) {
            let mut builder = loom::model::Builder::new();
            builder.preemption_bound.get_or_insert(preemptions);
            builder.max_branches = builder.max_branches.max(10_000);
            builder.check(move || {
                crate::fence::process::prepare();
                test();
            });
        }
    } else {
        pub use core::hint::spin_loop;
        use portable_atomic as atomic;
        #[cfg(feature = "std")]
        use std as system;
    }
}

cfg_if::cfg_if! {
    if #[cfg(all(feature = "std", target_family = "wasm", target_os = "unknown"))] {
        mod ticks;
        pub use ticks::Instant;
    } else if #[cfg(feature = "std")] {
        pub use std::time::Instant;
    }
}

pub use atomic::{
    AtomicBool, AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicIsize, AtomicPtr, AtomicU8,
    AtomicU16, AtomicU32, AtomicU64, AtomicUsize, Ordering, fence,
};
#[cfg(feature = "std")]
pub use {
    blocking::{Condvar, Mutex},
    std::sync::Arc,
    system::{sync::MutexGuard, thread},
};

/// Defines a function that is `const` except under loom, whose constructors are not.
#[doc(hidden)]
#[macro_export]
macro_rules! const_unless_loom {
    ($(#[$meta:meta])* $vis:vis fn $($rest:tt)*) => {
        #[cfg(not(loom))]
        $(#[$meta])* $vis const fn $($rest)*
        #[cfg(loom)]
        $(#[$meta])* $vis fn $($rest)*
    };
}

#[cfg(feature = "std")]
mod blocking {
    use super::{Instant, MutexGuard, system::sync};
    use std::sync::PoisonError;

    /// A mutex that a panic does not poison.
    #[derive(Debug, Default)]
    pub struct Mutex<T>(sync::Mutex<T>);

    impl<T> Mutex<T> {
        const_unless_loom! {
            /// An unlocked mutex.
            pub fn new(value: T) -> Self {
                Self(sync::Mutex::new(value))
            }
        }

        /// Waits for the mutex.
        pub fn lock(&self) -> MutexGuard<'_, T> {
            self.0.lock().unwrap_or_else(PoisonError::into_inner)
        }

        /// The value, which nobody else can have locked.
        pub fn get_mut(&mut self) -> &mut T {
            self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
        }
    }

    /// A condition variable for [`Mutex`].
    #[derive(Debug, Default)]
    pub struct Condvar(sync::Condvar);

    impl Condvar {
        const_unless_loom! {
            /// A condition variable with no waiter.
            pub fn new() -> Self {
                Self(sync::Condvar::new())
            }
        }

        /// Sleeps until notified, or spuriously.
        pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
            self.0.wait(guard).unwrap_or_else(PoisonError::into_inner)
        }

        /// Like [`wait`](Self::wait), but not past `deadline`. Loom never times out.
        pub fn wait_until<'a, T>(
            &self,
            guard: MutexGuard<'a, T>,
            deadline: Option<Instant>,
        ) -> MutexGuard<'a, T> {
            let Some(deadline) = deadline else {
                return self.wait(guard);
            };
            // Without threads nobody could notify, and nothing can sleep.
            #[cfg(all(target_family = "wasm", target_os = "unknown"))]
            if cfg!(not(target_feature = "atomics")) {
                deadline.arrive();
                return guard;
            }
            let left = deadline.saturating_duration_since(Instant::now());
            let woken = self.0.wait_timeout(guard, left);
            let (guard, _outcome) = woken.unwrap_or_else(PoisonError::into_inner);
            #[cfg(all(target_family = "wasm", target_os = "unknown"))]
            if _outcome.timed_out() {
                deadline.arrive();
            }
            guard
        }

        /// Wakes one waiter.
        pub fn notify_one(&self) {
            self.0.notify_one();
        }

        /// Wakes every waiter.
        pub fn notify_all(&self) {
            self.0.notify_all();
        }
    }
}

/// How many threads can run at once, and so whether spinning may help. A model has one core.
#[cfg(feature = "std")]
#[inline]
pub fn cores() -> usize {
    // Not a `LazyLock`, which a child of `fork` could inherit half initialised.
    static CORES: portable_atomic::AtomicUsize = portable_atomic::AtomicUsize::new(0);

    #[cold]
    fn count() -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        CORES.store(cores, Ordering::Relaxed);
        cores
    }

    // ORDERING: Relaxed has no partner; any thread's answer will do.
    match CORES.load(Ordering::Relaxed) {
        _ if cfg!(loom) => 1,
        0 => count(),
        cores => cores,
    }
}
