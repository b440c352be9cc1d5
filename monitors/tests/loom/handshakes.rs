//! An owner against a rival who revokes its ticket.

use barriers::sync::disable_heavy_fence;

use super::*;

fn revoke_against_enter_and_exit() {
    let mut owner = Actor::first(ONE_BY_ONE);
    owner.visit(0);
    let rival = owner.another().spawn(|rival| rival.visit(0));
    owner.visit(0);
    owner.finish([rival]);
}

#[test]
fn revocation_races_with_enter_and_exit() {
    model(revoke_against_enter_and_exit);
}

#[test]
#[should_panic(expected = "Causality violation")]
fn revocation_needs_the_heavy_fence() {
    model(|| {
        disable_heavy_fence();
        revoke_against_enter_and_exit();
    });
}

#[test]
fn revocation_races_with_the_first_bias() {
    model(|| {
        let mut owner = Actor::first(ONE_BY_ONE);
        let rival = owner.another().spawn(|rival| rival.visit(0));
        owner.visit(0);
        owner.finish([rival]);
    });
}

#[test]
fn revocation_races_with_reentry() {
    model(|| {
        let mut owner = Actor::first(ONE_BY_ONE);
        owner.enter(0);
        let rival = owner.another().spawn(|rival| rival.visit(0));
        owner.visit(0);
        owner.touch(0);
        owner.exit(0);
        owner.finish([rival]);
    });
}

#[test]
fn revocation_races_with_exits_out_of_order() {
    for policy in [ONE_BY_ONE, IN_BULK, THIN] {
        model(move || {
            let mut owner = Actor::first(policy);
            owner.enter(0);
            let rival = owner.another().spawn(|rival| rival.visit(0));
            owner.enter(1);
            owner.touch(0);
            owner.exit(0);
            owner.exit(1);
            owner.finish([rival]);
        });
    }
}

#[test]
fn thin_exit_races_with_a_contender() {
    for hashed in [false, true] {
        model(move || {
            let mut holder = Actor::first(THIN);
            let hash = hashed.then(|| holder.hash(0));
            holder.enter(0);
            let contender = holder.another().spawn(|contender| contender.visit(0));
            holder.touch(0);
            holder.exit(0);
            holder.try_visit(0);
            assert_eq!(hashed.then(|| holder.hash(0)), hash);
            holder.finish([contender]);
        });
    }
}

#[test]
#[should_panic(expected = "the hash changed")]
fn thin_exit_needs_the_heavy_fence() {
    model(|| {
        disable_heavy_fence();
        let mut holder = Actor::first(THIN);
        holder.enter(0);
        let hasher = holder.another().spawn(|hasher| hasher.hash(0));
        holder.exit(0);
        let hash = hasher.join().unwrap();
        assert_eq!(holder.hash(0), hash, "the hash changed");
    });
}

#[test]
fn hashing_races_with_a_holder_who_hashes() {
    for policy in [ONE_BY_ONE, THIN] {
        model(move || {
            let mut holder = Actor::first(policy);
            holder.enter(0);
            let other = holder.another().spawn(|other| other.hash(0));
            let hash = holder.hash(0);
            holder.exit(0);
            assert_eq!(holder.hash(0), hash);
            assert_eq!(holder.finish([other]), [hash]);
        });
    }
}

#[test]
fn rivals_that_revoke_at_once_count_as_one_strike() {
    for (policy, at) in [(ONE_BY_ONE, 0), (IN_BULK, 1)] {
        shallow_model(2, move || {
            let mut owner = Actor::first(policy);
            (0..2).for_each(|at| owner.visit(at));
            let other = owner.another().spawn(move |other| other.try_visit(at));
            owner.another().try_visit(0);
            other.join().unwrap();
            assert_eq!(owner.world.monitors.stats().revocations, 1);
        });
    }
}

/// The owner's inline enter pushes an expired bias, and pops it again (`handshake.failed`).
#[test]
fn revocation_races_with_an_enter_that_fails() {
    shallow_model(2, || {
        let mut owner = Actor::first(IN_BULK);
        let mut rival = owner.another();
        owner.visit(0);
        // A lock that is carried into the next epoch sends takers to the lock stack.
        owner.enter(1);
        owner.lose_biases_to(&mut rival);
        owner.exit(1);
        let rival = rival.spawn(|rival| rival.try_visit(0));
        owner.try_visit(0);
        owner.finish([rival]);
    });
}

#[test]
fn a_word_may_name_an_owner_that_has_only_just_attached() {
    for policy in [ONE_BY_ONE, THIN] {
        model(move || {
            let mut first = Actor::first(policy);
            let world = first.world.clone();
            let newcomer = thread::spawn(move || Actor::of(world).try_visit(0));
            thread::yield_now();
            first.hash(0);
            first.finish([newcomer]);
        });
    }
}
