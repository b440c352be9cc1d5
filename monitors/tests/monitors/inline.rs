//! The sequences that the manual gives to generated code, run against rivals.

use std::cell::UnsafeCell;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicU32};

use runtime_core_monitors::layout::*;

use super::*;

struct Generated<'a> {
    ticket: &'a AtomicU32,
    thin: u32,
    top: &'a AtomicPtr<AtomicU32>,
}

impl Generated<'_> {
    /// # Safety
    /// The result must not outlive `owner`.
    unsafe fn new(owner: &Owner) -> Self {
        // SAFETY: the offsets are those of fields with these types.
        unsafe {
            Self {
                ticket: owner.as_ptr().add(TICKET_OFFSET).cast().as_ref(),
                thin: owner.as_ptr().add(THIN_WORD_OFFSET).cast().read(),
                top: owner.as_ptr().add(TOP_OFFSET).cast().as_ref(),
            }
        }
    }

    fn enter(&self, word: &AtomicU32) -> bool {
        let (address, seen) = (ptr::from_ref(word).cast_mut(), word.load(Relaxed));
        if !self.top.load(Relaxed).is_null() {
            return false;
        }
        if seen != self.ticket.load(Relaxed) {
            let entered = word
                .compare_exchange(UNLOCKED_WORD, self.thin, Acquire, Relaxed)
                .is_ok();
            if entered {
                self.top
                    .store(address.wrapping_byte_add(THIN_ENTRY), Release);
            }
            return entered;
        }
        self.top.store(address, Release);
        fence::compiler();
        let entered = seen == self.ticket.load(Relaxed);
        if !entered {
            self.top.store(ptr::null_mut(), Release);
            fence::compiler();
        }
        entered
    }

    fn exit(&self, word: &AtomicU32) -> bool {
        let (address, top) = (ptr::from_ref(word).cast_mut(), self.top.load(Relaxed));
        let thin = top == address.wrapping_byte_add(THIN_ENTRY) && word.load(Relaxed) == self.thin;
        if top != address && !thin {
            return false;
        }
        self.top.store(ptr::null_mut(), Release);
        fence::compiler();
        if self.ticket.load(Relaxed) & TICKET_CLOSED != 0 {
            self.top.store(top, Release);
            return false;
        }
        if thin {
            word.store(UNLOCKED_WORD, Release);
        }
        true
    }
}

/// A rival comes between the push of an enter and its second look at the ticket (`handshake.failed`).
#[test]
fn the_slow_path_gives_back_a_monitor_that_was_inflated_for_a_failed_enter() {
    let (vm, word) = (Vm::new(ONE_BY_ONE), LockWord::new());
    let [mut owner, mut rival] = ["owner", "rival"].map(|name| vm.owner(name));
    assert!(vm.visit(&mut owner, &word));
    // SAFETY: `owner` outlives it.
    let top = unsafe { Generated::new(&owner) }.top;
    top.store(ptr::from_ref(&word).cast_mut().cast(), Release);
    assert_eq!(vm.visit(&mut rival, &word), !biasing());
    top.store(ptr::null_mut(), Release);

    vm.enter(&mut owner, &word);
    assert_eq!(vm.monitors.stats().monitors, 0);
    owner.exit(&word).unwrap();
    assert!(vm.visit(&mut rival, &word));
}

#[derive(Default)]
struct Object(LockWord, UnsafeCell<u64>);

// SAFETY: the counter is touched only under the lock.
unsafe impl Sync for Object {}

#[test]
fn the_inline_sequences_exclude_like_the_calls() {
    const VISITS: u64 = scaled(100, 5) as u64;
    for vm in POLICIES.map(Vm::new) {
        let objects: Vec<Object> = (0..scaled(500, 4)).map(|_| Object::default()).collect();
        let run = || {
            let (mut owner, mut inline) = (vm.owner("compiled"), 0);
            // SAFETY: `owner` outlives it.
            let code = unsafe { Generated::new(&owner) };
            for (visit, object) in objects
                .iter()
                .flat_map(|it| std::iter::repeat_n(it, VISITS as usize))
                .enumerate()
            {
                // SAFETY: a lock word is an atomic `u32`.
                let word = unsafe { &*ptr::from_ref(&object.0).cast() };
                if !code.enter(word) {
                    vm.enter(&mut owner, &object.0);
                }
                // SAFETY: the lock is held.
                let count = unsafe { *object.1.get() };
                // Lets the others catch up with a lock that is held, even on one core.
                if visit % 1000 == 1 {
                    thread::yield_now();
                }
                // SAFETY: as above.
                unsafe { *object.1.get() = count + 1 };
                if code.exit(word) {
                    inline += 1;
                } else {
                    owner.exit(&object.0).unwrap();
                }
            }
            assert_eq!(inline > 0, biasing());
        };
        thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(run))));
        assert!(
            objects
                .into_iter()
                .all(|object| object.1.into_inner() == 3 * VISITS)
        );
    }
}

/// A rival comes between the pop of an exit and its look at the ticket (`handshake.undo`).
#[test]
fn an_exit_that_was_undone_succeeds_although_a_rival_has_the_lock() {
    let (vm, word) = (Vm::new(ONE_BY_ONE), LockWord::new());
    let [mut owner, mut rival] = ["owner", "rival"].map(|name| vm.owner(name));
    if !biasing() {
        return;
    }
    vm.enter(&mut owner, &word);
    // SAFETY: it is not used after the owner.
    let top = unsafe { Generated::new(&owner) }.top;
    let entry = top.swap(ptr::null_mut(), Release);
    vm.enter(&mut rival, &word);
    top.store(entry, Release);
    assert_eq!(owner.exit(&word), Ok(()));
    assert!(!vm.visit(&mut owner, &word) && rival.holds(&word));
}
