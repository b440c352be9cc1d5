//! A lock word that its holder cannot enter twice, owned by the calling thread.
//!
//! Safe code can forget a guard and then move or free the lock. Nothing follows the address that
//! stays on the lock stack, and it is believed only if the word agrees (`stack.stale`).

use std::marker::PhantomData;
use std::panic::Location;

use super::process;
use crate::host::{Blocking, Host, Stationary};
use crate::inflated::{Inflated, Notify};
use crate::instance::Locker;
use crate::owner::{Kind, Wake};
use crate::policy::{Class, Policy};
use crate::protocol::block;
use crate::time::Deadline;
use crate::word::LockWord;

/// Which class a lock belongs to. Sites that share a slot share a policy.
#[derive(Clone, Copy, Debug)]
pub(super) struct Site(u8);

impl Site {
    pub(super) const UNBIASED: Self = Self(0);

    pub(super) const fn at(place: &Location<'_>) -> Self {
        let mixed = place.line() as usize * 31 + place.column() as usize + place.file().len() * 97;
        Self((mixed % u8::MAX as usize) as u8 + 1)
    }

    #[inline]
    fn class(self) -> &'static Class {
        static UNBIASED: Class = Class::with_policy(Policy::NEVER_BIAS);
        static CLASSES: [Class; u8::MAX as usize] = [const { Class::new() }; _];
        self.0
            .checked_sub(1)
            .map_or(&UNBIASED, |slot| &CLASSES[usize::from(slot)])
    }
}

/// A biased mutex for version 0.5 of the `lock_api` crate. All of them share one [`Class`].
///
/// It panics if its holder locks it again. The holder's timed attempts wait out their time and fail.
///
/// ```
/// # #[cfg(feature = "lock_api")] {
/// type Mutex<T> = lock_api::Mutex<runtime_core_monitors::RawMutex, T>;
///
/// static TOTAL: Mutex<u32> = Mutex::new(0);
/// *TOTAL.lock() += 1;
/// # }
/// ```
#[derive(Debug)]
#[repr(C)]
#[cfg_attr(not(feature = "lock_api"), expect(unreachable_pub))]
pub struct RawMutex {
    pub(super) word: LockWord,
    site: Site,
}

/// The thread that holds a [`RawMutex`]. It is not `Send`, because that thread must unlock.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "lock_api"), expect(unreachable_pub))]
pub struct Holder(pub(super) &'static Locker, PhantomData<*const ()>);

/// A lock, and the way that its thread waits.
struct OnThread<'a, B>(&'a RawMutex, &'a mut B);

impl<B: Blocking> Host for OnThread<'_, B> {
    fn word(&self) -> &LockWord {
        &self.0.word
    }

    fn class(&self) -> &Class {
        self.0.class()
    }

    fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.1.blocked(wait)
    }
}

impl RawMutex {
    pub(super) const fn new(site: Site) -> Self {
        Self {
            word: LockWord::new(),
            site,
        }
    }

    #[inline]
    pub(super) fn class(&self) -> &Class {
        self.site.class()
    }

    pub(super) fn host(&self) -> Stationary<'_> {
        Stationary(&self.word, self.class())
    }

    #[inline(always)]
    pub(super) fn acquire(&self, thread: &mut impl Blocking) -> Holder {
        self.acquire_inline()
            .or_else(|| self.acquire_inner())
            .unwrap_or_else(|| self.acquire_outlined(thread))
    }

    /// Takes the inner lock of a pair.
    #[inline(always)]
    fn acquire_inner(&self) -> Option<Holder> {
        std::hint::cold_path();
        let (me, word) = (process::attached()?, &self.word);
        let entered = me.stack.make_room_beside(word.into()) && me.enter_inline(word, || true);
        entered.then_some(Holder(me, PhantomData))
    }

    /// With no deadline, this only tries.
    #[inline]
    pub(super) fn try_acquire(&self, deadline: Option<Deadline>) -> Option<Holder> {
        self.acquire_inline()
            .or_else(|| self.acquire_short())
            .or_else(|| self.acquire_any(&mut (), deadline))
    }

    #[inline(always)]
    fn acquire_inline(&self) -> Option<Holder> {
        let me = process::attached()?;
        // A thread with nothing on its stack cannot re-enter by this path.
        let entered = me.stack.is_blank()
            && (me.enter_inline(&self.word, || true)
                || me.take_first_bias(&self.word, self.class()));
        entered.then_some(Holder(me, PhantomData))
    }

    #[inline(never)]
    fn acquire_outlined(&self, thread: &mut impl Blocking) -> Holder {
        self.acquire_short()
            .or_else(|| self.acquire_any(thread, Some(Deadline::NEVER)))
            .expect("this thread already holds the lock")
    }

    #[inline(always)]
    fn acquire_short(&self) -> Option<Holder> {
        let me = process::attached()?;
        let entered =
            !me.stack.contains((&self.word).into()) && me.enter_short(&self.word, || self.class());
        entered.then_some(Holder(me, PhantomData))
    }

    #[inline(never)]
    fn acquire_any(
        &self,
        thread: &mut impl Blocking,
        deadline: Option<Deadline>,
    ) -> Option<Holder> {
        let (me, word) = (process::this_thread(), &self.word);
        let attached = me.keep_attached();
        let mut contend =
            |end| block(me.enter_contended(&mut OnThread(self, thread), end, Kind::Thread));
        let is_taken = word.peek().is_thin() && !me.stack.contains(word.into());
        if !is_taken && me.enter_any(word, self.class()) || deadline.is_some_and(&mut contend) {
            // The thread may have a guard already, even one that `thread` or a waker took just now.
            if me.depth(word) == 1 {
                return Some(Holder(me, PhantomData));
            }
            _ = me.exit_any(word);
        }
        drop(attached);
        process::leave_if_ending(me);
        None
    }

    #[inline(always)]
    pub(super) fn release(&self, holder: Holder) {
        if !holder.0.exit_guarded(&self.word) {
            self.release_outlined(holder.0);
        }
    }

    #[inline(never)]
    fn release_outlined(&self, me: &'static Locker) {
        if !me.exit_outer(&self.word) {
            self.release_any(me);
        }
    }

    #[cold]
    #[inline(never)]
    fn release_any(&self, me: &'static Locker) {
        me.exit_any(&self.word).expect(HELD);
        process::leave_if_ending(me);
    }

    #[inline]
    pub(super) fn notify(&self, holder: &Locker, whom: Notify) {
        holder.notify(&self.word, whom).expect(HELD);
    }

    pub(super) fn inflate_to_wait(&self, holder: &'static Locker) -> &'static Inflated {
        holder.inflate_to_wait(&self.word).expect(HELD)
    }

    /// The lock is held again afterwards, even if `thread` or a waker panics.
    pub(super) fn wait(&self, holder: Holder, thread: &mut impl Blocking, end: Deadline) -> Wake {
        struct Relock<'a>(&'a RawMutex);

        impl Drop for Relock<'_> {
            fn drop(&mut self) {
                self.0.acquire(&mut ());
            }
        }

        let me = holder.0;
        if me.check_interrupt(thread, true) {
            return Wake::Interrupted;
        }
        let _attached = me.keep_attached();
        let (monitor, relock) = (self.inflate_to_wait(me), Relock(self));
        let wake = block(me.wait_on(monitor, thread, end, Kind::Thread));
        std::mem::forget(relock);
        me.finish_wait(thread, wake)
    }
}

const HELD: &str = "a guard's owner holds its lock";

/// Frees a monitor that a cancelled task left behind, and drops a hold whose guard this thread
/// forgot, so that it does not pass to the next lock here.
impl Drop for RawMutex {
    #[inline]
    fn drop(&mut self) {
        #[cold]
        fn forget(word: &LockWord) {
            // A future that was leaked stays queued, and keeps the monitor.
            _ = process::instance().forget(word);
            if let Some(me) = process::attached() {
                me.catch_up(word);
                process::leave_if_ending(me);
            }
        }

        let on_stack = |me: &Locker| me.stack.contains((&self.word).into());
        if self.word.peek().is_inflated() || process::attached().is_some_and(on_stack) {
            forget(&self.word);
        }
    }
}

#[cfg(feature = "lock_api")]
mod traits {
    use std::fmt;
    use std::panic::Location;
    use std::time::Duration;

    use barriers::sync::Instant;

    use super::{Deadline, Holder, RawMutex, Site, process};
    use crate::owner::Parker;

    // SAFETY: an `acquire` returns only to the one holder, and never to it a second time.
    unsafe impl lock_api::RawMutex for RawMutex {
        const INIT: Self = Self::new(Site::at(Location::caller()));

        type Guard = Holder;

        #[inline(always)]
        fn lock(&self) -> Holder {
            self.acquire(&mut ())
        }

        #[inline]
        fn try_lock(&self) -> Option<Holder> {
            self.try_acquire(None)
        }

        #[inline(always)]
        unsafe fn unlock(&self, holder: Holder) {
            self.release(holder);
        }

        fn is_locked(&self) -> bool {
            process::instance().holder(&self.word).is_some()
        }
    }

    // SAFETY: as above.
    unsafe impl lock_api::RawMutexTimed for RawMutex {
        type Duration = Duration;
        type Instant = Instant;

        fn try_lock_for(&self, timeout: Duration) -> Option<Holder> {
            let timed = || self.acquire_or_time_out(Deadline::after(Some(timeout)));
            self.acquire_inline().or_else(timed)
        }

        fn try_lock_until(&self, deadline: Instant) -> Option<Holder> {
            let timed = || self.acquire_or_time_out(Deadline(Some(deadline)));
            self.acquire_inline().or_else(timed)
        }
    }

    impl RawMutex {
        /// Fails only at the deadline, even for the holder, as the trait requires.
        fn acquire_or_time_out(&self, deadline: Deadline) -> Option<Holder> {
            self.try_acquire(Some(deadline)).or_else(|| {
                let parker = Parker::default();
                while !parker.has_passed(deadline) {
                    parker.park(deadline);
                }
                None
            })
        }
    }

    impl fmt::Debug for Holder {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.debug_tuple("Holder").field(&self.0.id).finish()
        }
    }
}
