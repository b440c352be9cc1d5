//! Enter, exit and hash, in any order and from any state.

use std::collections::HashSet;

use runtime_core_monitors::NotOwner;

use super::*;

#[test]
fn a_word_is_four_zero_bytes() {
    // SAFETY: a word is a `u32`.
    let bits: u32 = unsafe { std::mem::transmute(LockWord::new()) };
    assert_eq!(bits, 0);
    assert_eq!(align_of::<LockWord>(), 4);
    assert_eq!(format!("{:?}", LockWord::new()), "Fresh");
}

#[test]
fn locks_are_released_in_any_order() {
    for vm in POLICIES.map(Vm::new) {
        let [mut me, mut rival] = ["me", "rival"].map(|name| vm.owner(name));
        let (a, b) = (LockWord::new(), LockWord::new());
        vm.enter(&mut me, &a);
        vm.enter(&mut me, &b);
        me.exit(&a).unwrap();
        me.notify(&b).unwrap();
        assert!(vm.visit(&mut rival, &a) && !vm.visit(&mut rival, &b));
        me.exit(&b).unwrap();
        assert!(vm.visit(&mut rival, &b));
    }
}

#[test]
fn misuse_is_an_error_that_changes_nothing() {
    for vm in POLICIES.map(Vm::new) {
        for depth in [0, 1, DEEP] {
            let [mut holder, mut other] = ["holder", "other"].map(|name| vm.owner(name));
            let word = LockWord::new();
            (0..depth).for_each(|_| vm.enter(&mut holder, &word));
            other.handle().interrupt();
            let state = || {
                (
                    format!("{word:?}"),
                    vm.monitors.snapshot(),
                    vm.monitors.stats(),
                )
            };
            let before = state();

            assert_eq!(other.exit(&word), Err(NotOwner));
            assert_eq!(other.notify(&word), Err(NotOwner));
            assert_eq!(other.notify_all(&word), Err(NotOwner));
            assert_eq!(other.wait(&mut vm.host(&word), None), Err(NotOwner));

            assert_eq!(state(), before);
            assert!(other.take_interrupt());
            (0..depth).for_each(|_| holder.exit(&word).unwrap());
            assert_eq!(holder.exit(&word), Err(NotOwner));
        }
    }
}

/// Owners are tokens, so one thread can play several and compare them with a trivial lock.
#[test]
fn random_operations_agree_with_a_reference() {
    for (seed, policy) in
        (0..scaled(30, 4) as u64).zip(POLICIES.into_iter().chain([Policy::ADAPTIVE]).cycle())
    {
        let (vm, mut random) = (Vm::new(policy), fastrand::Rng::with_seed(seed));
        let mut owners = ["a", "b", "c"].map(|name| vm.owner(name));
        let words = words(1 + random.usize(..scaled(200, 40)));
        let mut holders = vec![Vec::new(); words.len()];
        let mut hashes = vec![None; words.len()];
        let enters = random.u32(20..60);
        for _ in 0..scaled(5000, 150) {
            let (who, at) = (
                random.usize(..3).saturating_sub(seed as usize % 2),
                random.usize(..words.len()),
            );
            let (owner, word, holds) = (&mut owners[who], &words[at], &mut holders[at]);
            let mine = holds.last() == Some(&who);
            assert_eq!(owner.holds(word), mine, "seed {seed}");
            match random.u32(..100) {
                0 => {
                    let hash = vm.hash(owner, word);
                    assert_eq!(*hashes[at].get_or_insert(hash), hash, "seed {seed}");
                }
                1 => assert_eq!(
                    owner.wait(&mut vm.host(word), Some(Duration::ZERO)).is_ok(),
                    mine
                ),
                2 => assert_eq!(owner.notify(word).is_ok(), mine),
                roll if roll < enters => {
                    let entered = owner.try_enter(word, || &vm.class);
                    assert_eq!(entered, mine || holds.is_empty(), "seed {seed}");
                    holds.extend(entered.then_some(who));
                }
                _ => {
                    assert_eq!(owner.exit(word).is_ok(), mine, "seed {seed}");
                    holds.pop_if(|_| mine);
                }
            }
        }
        // SAFETY: the words are alive and have not moved.
        owners
            .iter_mut()
            .for_each(|owner| unsafe { owner.exit_all() });
        assert!(words.iter().all(|word| vm.visit(&mut owners[0], word)));
        let stats = vm.monitors.stats();
        assert_eq!((stats.monitors, stats.deflations), (0, stats.inflations));
    }
}

#[test]
fn an_owner_keeps_its_locks_when_it_changes_threads() {
    for vm in POLICIES.map(Vm::new) {
        let (mut owner, word) = (vm.owner("green"), LockWord::new());
        vm.enter(&mut owner, &word);
        thread::scope(|scope| scope.spawn(|| owner.exit(&word)).join().unwrap()).unwrap();
        assert!(vm.visit(&mut vm.owner("other"), &word));
    }
}

#[test]
fn a_hashed_object_locks_without_inflating() {
    for vm in POLICIES.map(Vm::new) {
        let [mut me, mut other] = ["me", "other"].map(|name| vm.owner(name));
        for depth in 0..3 {
            let word = LockWord::new();
            (0..depth).for_each(|_| vm.enter(&mut me, &word));
            let hash = vm.hash(&mut me, &word);
            for _ in 0..depth {
                assert!(!vm.visit(&mut other, &word));
                assert_eq!(vm.hash(&mut other, &word), hash);
                me.exit(&word).unwrap();
            }
            assert!(vm.visit(&mut other, &word) && vm.visit(&mut me, &word));
            assert_eq!(vm.hash(&mut me, &word), hash);
        }
        assert_eq!(vm.monitors.stats().inflations, 0);
    }
}

#[test]
#[cfg_attr(miri, ignore = "it needs thousands of hashes")]
fn hashes_are_spread_over_all_their_bits() {
    let vm = Vm::new(Policy::ADAPTIVE);
    let mut owners = ["a", "b"].map(|name| vm.owner(name));
    let hashes: HashSet<_> = (0..4096)
        .map(|at| vm.hash(&mut owners[at % 2], &LockWord::new()))
        .collect();
    assert!(hashes.len() > 4090 && hashes.iter().all(|&hash| hash < 1 << 29));
    for bit in 0..29 {
        let set = hashes.iter().filter(|&hash| hash >> bit & 1 == 1).count();
        assert!(
            (1850..2250).contains(&set),
            "bit {bit} is set in {set} hashes"
        );
    }
}

#[test]
fn nobody_inherits_a_lock_from_an_owner_that_ended() {
    for vm in POLICIES.map(Vm::new) {
        for depth in [1, DEEP] {
            let (released, leaked) = (LockWord::new(), LockWord::new());
            let mut dead = vm.owner("dead");
            let handle = dead.handle().clone();
            assert!(vm.visit(&mut dead, &released));
            (0..depth).for_each(|_| vm.enter(&mut dead, &leaked));
            drop(dead);
            for _ in 0..10 {
                let mut heir = vm.owner("heir");
                handle.interrupt();
                assert!(vm.visit(&mut heir, &released) && !heir.take_interrupt());
                assert_eq!(heir.exit(&leaked), Err(NotOwner));
                assert!(!vm.visit(&mut heir, &leaked));
            }
            assert_eq!(activity(&vm.monitors.snapshot(), "dead"), Activity::Ended);
        }
    }
}

#[test]
fn a_handle_does_not_reach_the_next_owner_of_its_record() {
    let vm = Vm::new(Policy::ADAPTIVE);
    let first = vm.owner("first");
    let (handle, record) = (first.handle().clone(), first.as_ptr());
    handle.interrupt();
    drop(first);
    let mut second = vm.owner("second");
    handle.interrupt();
    assert_eq!((second.as_ptr(), handle.name()), (record, "first"));
    assert!(!second.take_interrupt() && !handle.is_interrupted());
}
