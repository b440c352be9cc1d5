//! Monitors as they are made, contended for, deflated and reused.

use super::*;

#[test]
fn deflation_races_with_enter() {
    shallow_model(2, || {
        let mut holder = Actor::first(THIN);
        holder.enter_inflated();
        let entrant = holder.another().spawn(|entrant| entrant.visit(0));
        holder.touch(0);
        holder.exit(0);
        holder.try_visit(0);
        holder.finish([entrant]);
    });
}

#[test]
fn deflation_races_with_hash() {
    model(|| {
        let mut holder = Actor::first(THIN);
        holder.enter_inflated();
        let hasher = holder.another().spawn(|hasher| hasher.hash(0));
        holder.exit(0);
        let hash = holder.hash(0);
        assert_eq!(holder.finish([hasher]), [hash]);
    });
}

#[test]
fn a_monitor_that_is_reused_admits_no_stale_entrant() {
    model(|| {
        let mut holder = Actor::first(THIN);
        holder.enter_inflated();
        let entrant = holder.another().spawn(|entrant| entrant.try_visit(0));
        holder.exit(0);
        holder.enter(1);
        holder.inflate(1);
        holder.try_visit(0);
        holder.exit(1);
        holder.finish([entrant]);
    });
}

#[test]
fn a_monitor_that_is_free_for_one_object_and_then_another_admits_no_stale_entrant() {
    model(|| {
        let mut waiter = Actor::first(THIN);
        waiter.owner.handle().time_out();
        let entrant = waiter.another().spawn(|entrant| entrant.try_visit(0));
        for at in 0..2 {
            waiter.enter(at);
            let host = &mut Stationary(&waiter.world.objects[at].word, &waiter.world.class);
            assert_eq!(waiter.owner.wait(host, Some(TIMEOUT)), Ok(Wake::TimedOut));
            waiter.touch(at);
            waiter.exit(at);
        }
        waiter.finish([entrant]);
    });
}

#[test]
fn the_last_holder_of_a_monitor_does_not_reenter_it_as_it_is_reused() {
    model(|| {
        let mut former = Actor::first(THIN);
        former.enter_inflated();
        former.exit(0);
        let mut holder = former.another();
        holder.enter(0);
        let former = former.spawn(|former| former.try_visit(0));
        holder.inflate(0);
        holder.touch(0);
        holder.exit(0);
        holder.finish([former]);
    });
}

#[test]
fn an_entrant_that_times_out_passes_its_wake_up_on() {
    shallow_model(1, || {
        let mut holder = Actor::first(THIN);
        holder.enter_inflated();
        let impatient = holder.another();
        let handle = impatient.owner.handle().clone();
        let impatient = impatient.spawn(|it| {
            let host = &mut Stationary(&it.world.objects[0].word, &it.world.class);
            if it.owner.enter_until(host, Instant::now() + TIMEOUT) {
                it.touch(0);
                it.exit(0);
            }
        });
        let patient = holder.another().spawn(|patient| patient.visit(0));
        thread::yield_now();
        handle.time_out();
        holder.exit(0);
        holder.finish([impatient, patient]);
    });
}

#[test]
fn a_word_publishes_its_new_monitor() {
    model(|| {
        let mut holder = Actor::first(THIN);
        holder.enter(0);
        let other = holder.another().spawn(|other| other.try_visit(0));
        holder.inflate(0);
        holder.touch(0);
        holder.exit(0);
        holder.finish([other]);
    });
}

/// The monitor of object 0 is reused for object 1, on behalf of a thread that may still see the
/// old word.
#[test]
fn the_holder_of_a_reused_monitor_does_not_hold_its_former_object() {
    shallow_model(1, || {
        let mut former = Actor::first(THIN);
        former.enter_inflated();
        let mut holder = former.another();
        (1..3).for_each(|at| holder.enter(at));
        // Revokes the holder's ticket now, so that no heavy fence comes between the monitor's uses.
        former.hash(2);
        let holder = holder.spawn(|holder| {
            assert!(!holder.owner.holds(&holder.world.objects[0].word));
            (1..3).for_each(|at| holder.exit(at));
        });
        former.exit(0);
        former.hash(1);
        former.finish([holder]);
    });
}

/// A model has no patience, so an entrant that is overtaken once is starving.
#[test]
fn an_entrant_that_was_overtaken_is_handed_the_lock() {
    // With no preemption, the entrant runs only at a yield, and until it sleeps.
    shallow_model(0, || {
        let mut greedy = Actor::first(THIN);
        greedy.enter_inflated();
        let meek = greedy.another().spawn(|meek| meek.visit(0));
        for overtakes in [true, false] {
            thread::yield_now();
            greedy.touch(0);
            greedy.exit(0);
            assert_eq!(greedy.try_enter(0), overtakes);
        }
        greedy.finish([meek]);
    });
}
