//! Words that are freed or moved one at a time, whether or not the host says so.

use std::ptr::NonNull;

use runtime_core_monitors::{InUse, NotOwner};

use super::*;

/// The ways in which an owner can come to hold a lock, with the number of holds.
const HOLDS: [Hold; 5] = [
    |vm, owner, word| (vm.enter(owner, word), 1).1,
    |vm, owner, word| (0..2).inspect(|_| vm.enter(owner, word)).count(),
    |vm, owner, word| (vm.hash(owner, word), vm.enter(owner, word), 1).2,
    |vm, owner, word| {
        (
            vm.enter(owner, word),
            vm.hash(&mut vm.owner("rival"), word),
            1,
        )
            .2
    },
    |vm, owner, word| (0..DEEP).inspect(|_| vm.enter(owner, word)).count(),
];

type Hold = fn(&Vm, &mut Owner, &LockWord) -> usize;

fn each_case(test: impl Fn(&Vm, &mut Owner, &mut Owner, [Hold; 2])) {
    for policy in POLICIES {
        for holds in HOLDS
            .into_iter()
            .flat_map(|old| HOLDS.map(|new| [old, new]))
        {
            let vm = Vm::new(policy);
            test(&vm, &mut vm.owner("a"), &mut vm.owner("b"), holds);
        }
    }
}

fn release(owner: &mut Owner, word: &LockWord, depth: usize) {
    (0..depth).for_each(|_| owner.exit(word).unwrap());
    assert_eq!(owner.exit(word), Err(NotOwner));
}

#[test]
fn a_word_that_replaces_a_locked_one_has_one_holder() {
    each_case(|vm, a, b, [old, new]| {
        let mut word = LockWord::new();
        old(vm, a, &word);
        word = LockWord::new();
        let depth = new(vm, b, &word);
        assert!(!a.holds(&word) && a.notify(&word).is_err());
        assert!(!a.try_enter(&word, || &vm.class));
        release(b, &word, depth);
        assert!(vm.visit(a, &word) && vm.visit(b, &word));
    });
}

#[test]
fn a_stale_hold_neither_unlocks_nor_adds_to_the_next_lock_at_its_address() {
    each_case(|vm, a, b, [old, new]| {
        let [mut theirs, mut ours] = [(); 2].map(|()| LockWord::new());
        old(vm, a, &theirs);
        theirs = LockWord::new();
        let depth = new(vm, b, &theirs);
        _ = a.exit(&theirs);
        assert!(!vm.visit(a, &theirs));
        release(b, &theirs, depth);

        old(vm, a, &ours);
        ours = LockWord::new();
        let depth = new(vm, a, &ours);
        release(a, &ours, depth);
        assert!(vm.visit(b, &ours));
    });
}

#[test]
fn a_forgotten_word_leaves_nothing_behind() {
    each_case(|vm, a, b, [old, new]| {
        let (word, mut ended) = (LockWord::new(), vm.owner("ended"));
        old(vm, &mut ended, &word);
        drop(ended);
        vm.monitors.forget(&word).unwrap();
        for hold in [old, new] {
            hold(vm, a, &word);
            vm.monitors.forget(&word).unwrap();
        }
        assert_eq!(vm.monitors.stats().monitors, 0);
        assert_eq!(
            vm.monitors.snapshot().to_string(),
            "\"a\" RUNNABLE\n\"b\" RUNNABLE\n"
        );
        assert!(vm.visit(b, &word) && !a.holds(&word) && vm.visit(a, &word));
    });
}

#[test]
fn locks_that_shift_down_a_table_keep_their_holders_and_depths() {
    each_case(|vm, a, b, [first, second]| {
        let mut table = words(4);
        vm.enter(a, &table[0]);
        assert!(vm.visit(a, &table[2]));
        let depths = [first(vm, a, &table[1]), 0, second(vm, a, &table[3])];

        vm.monitors.forget(&table[0]).unwrap();
        let from: Vec<_> = table[1..].iter().map(NonNull::from).collect();
        table.remove(0);
        std::iter::zip(from, &table).for_each(|(from, word)| vm.monitors.moved(from, word));

        assert_eq!(
            vm.monitors.snapshot().owners[0].holds,
            [0, 2].map(|at| (&raw const table[at]).addr())
        );
        assert_eq!([0, 1, 2].map(|at| a.holds(&table[at])), [true, false, true]);
        assert_eq!(
            [0, 1, 2].map(|at| vm.visit(b, &table[at])),
            [false, true, false]
        );
        std::iter::zip(&table, depths).for_each(|(word, depth)| release(a, word, depth));
        assert_eq!(vm.monitors.stats().monitors, 0);
    });
}

#[test]
fn forgetting_a_word_that_is_not_held_takes_no_fence() {
    let (vm, words) = (Vm::new(Policy::ADAPTIVE), words(100));
    let mut owner = vm.owner("owner");
    for word in &words {
        assert!(vm.visit(&mut owner, word));
        vm.monitors.forget(word).unwrap();
    }
    assert_eq!(vm.monitors.stats(), Default::default());
}

#[test]
fn a_word_with_a_waiter_is_not_forgotten() {
    let (vm, word) = (Vm::new(Policy::ADAPTIVE), LockWord::new());
    let (mut owner, mut host) = (vm.owner("waiter"), vm.host(&word));
    owner.enter(&mut host);
    let mut wait = Box::pin(owner.wait_async(&mut host, None));
    assert!(poll_once(wait.as_mut()).is_pending());
    assert_eq!(vm.monitors.forget(&word), Err(InUse));
    drop(wait);
    assert_eq!(vm.monitors.forget(&word), Ok(()));
    assert_eq!(vm.monitors.stats().monitors, 0);
}
