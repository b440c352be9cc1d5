//! Revocation, epochs and the policy.

use super::*;

#[test]
fn a_rival_gets_in_after_the_last_exit_and_not_before() {
    for (policy, junk) in POLICIES
        .into_iter()
        .flat_map(|policy| [(policy, 0), (policy, DEEP)])
    {
        let (vm, word, junk) = (Vm::new(policy), LockWord::new(), words(junk));
        let mut owner = vm.owner("owner");
        // Leaves old entries in every slot of the lock stack.
        junk.iter().for_each(|word| vm.enter(&mut owner, word));
        junk.iter().for_each(|word| owner.exit(word).unwrap());

        vm.enter(&mut owner, &word);
        thread::scope(|scope| {
            let rival = scope.spawn(|| vm.enter(&mut vm.owner("rival"), &word));
            vm.until_blocked("rival");
            vm.enter(&mut owner, &word);
            owner.exit(&word).unwrap();
            assert!(owner.holds(&word) && !vm.visit(&mut vm.owner("probe"), &word));
            assert!(!rival.is_finished());
            owner.exit(&word).unwrap();
        });
    }
}

#[test]
fn a_sleeping_owner_costs_one_fence_and_an_ended_one_none() {
    let (vm, words) = (Vm::new(ONE_BY_ONE), words(200));
    let [mut owner, mut rival] = ["owner", "rival"].map(|name| vm.owner(name));
    assert!(words.iter().all(|word| vm.visit(&mut owner, word)));
    assert!(words[..100].iter().all(|word| vm.visit(&mut rival, word)));
    drop(owner);
    assert!(words[100..].iter().all(|word| vm.visit(&mut rival, word)));
    let stats = vm.monitors.stats();
    assert_eq!(
        (stats.revocations, stats.heavy_fences),
        if biasing() { (100, 1) } else { (0, 0) }
    );
}

#[test]
fn an_owner_gives_up_its_own_bias_with_no_fence_and_no_strike() {
    let (vm, word) = (Vm::new(ONE_BY_ONE), LockWord::new());
    let mut owner = vm.owner("owner");
    assert!(vm.visit(&mut owner, &word));
    vm.hash(&mut owner, &word);
    assert_eq!(vm.monitors.stats(), Default::default());
}

#[test]
fn a_class_goes_from_revocation_to_bulk_rebias_to_no_bias() {
    let vm = Vm::new(Policy {
        decay: Duration::MAX,
        ..Policy::ADAPTIVE
    });
    let [mut producer, mut consumer] = ["producer", "consumer"].map(|name| vm.owner(name));
    let mut pass_on = |count| {
        let words = words(count);
        assert!(words.iter().all(|word| vm.visit(&mut producer, word)));
        assert!(words.iter().all(|word| vm.visit(&mut consumer, word)));
        let stats = vm.monitors.stats();
        (
            stats.revocations,
            stats.bulk_rebiases,
            stats.bulk_revocations,
        )
    };
    let expect = |counts| if biasing() { counts } else { (0, 0, 0) };
    assert_eq!(pass_on(3), expect((3, 0, 0)));
    assert_eq!(pass_on(scaled(1000, 10)), expect((4, 1, 0)));
    (0..scaled(1000, 1)).for_each(|_| _ = pass_on(10));
    assert_eq!(pass_on(10), expect((16, 13, 1)));
    assert_eq!(vm.class.is_biasing(), !biasing());
}

#[test]
fn a_class_biases_again_once_its_strikes_have_decayed() {
    let vm = Vm::new(Policy {
        rebias_after: 1,
        revoke_after: 1,
        decay: Duration::from_millis(5),
    });
    let [mut owner, mut rival] = ["owner", "rival"].map(|name| vm.owner(name));
    let word = LockWord::new();
    assert!(vm.visit(&mut owner, &word) && vm.visit(&mut rival, &word));
    assert_eq!(vm.class.is_biasing(), !biasing());
    until(|| words(500).iter().all(|word| vm.visit(&mut owner, word)) && vm.class.is_biasing());
}

#[test]
fn a_class_that_never_biases_never_revokes() {
    let (vm, words) = (Vm::new(Policy::NEVER_BIAS), words(scaled(5000, 20)));
    let [mut first, mut second] = ["first", "second"].map(|name| vm.owner(name));
    assert!(
        words
            .iter()
            .all(|word| vm.visit(&mut first, word) && vm.visit(&mut second, word))
    );
    assert_eq!(vm.monitors.stats(), Default::default());
}

/// The taker that is paused across a wrap is in the loom models.
#[test]
#[cfg_attr(miri, ignore = "nothing is biased there")]
fn locks_stay_exclusive_at_every_epoch_of_a_wrap() {
    const REBIASES: usize = 1030;
    let (vm, held, untouched) = (Vm::new(IN_BULK), words(2), words(REBIASES));
    let [mut owner, mut rival] = ["owner", "rival"].map(|name| vm.owner(name));
    held.iter().for_each(|word| vm.enter(&mut owner, word));
    assert!(untouched.iter().all(|word| vm.visit(&mut owner, word)));
    for (epoch, word) in untouched.iter().enumerate() {
        let bait = LockWord::new();
        assert!(vm.visit(&mut owner, &bait) && vm.visit(&mut rival, &bait));
        let (first, second) = if epoch % 2 == 0 {
            (&mut owner, &mut rival)
        } else {
            (&mut rival, &mut owner)
        };
        if !(10..1020).contains(&epoch) {
            vm.enter(first, word);
            assert!(!vm.visit(second, word));
            first.exit(word).unwrap();
        }
        if epoch == 500 {
            assert!(!vm.visit(&mut rival, &held[0]));
        }
    }
    assert!(!biasing() || vm.monitors.stats().bulk_rebiases >= REBIASES);
    for word in &held {
        assert!(!vm.visit(&mut rival, word));
        owner.exit(word).unwrap();
        assert!(vm.visit(&mut rival, word));
    }
}
