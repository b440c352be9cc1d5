//! Parking and sleeping, against unpark and interrupt.

use super::*;

#[test]
fn park_races_with_unpark_and_interrupt() {
    shallow_model(2, || {
        let mut parked = Actor::first(THIN);
        let handles = [(); 2].map(|()| parked.owner.handle().clone());
        let [for_unpark, for_interrupt] = handles;
        let unparker = parked.another().spawn(move |it| {
            it.touch(0);
            for_unpark.unpark();
        });
        let interrupter = parked.another().spawn(move |it| {
            it.touch(1);
            for_interrupt.interrupt();
        });
        // Each arrives exactly once, and shows what came before it.
        let mut wakes = [(); 2].map(|()| {
            let wake = parked.owner.park(&mut (), None);
            parked.touch(usize::from(wake == Wake::Interrupted));
            assert!(wake == Wake::Notified || parked.owner.take_interrupt());
            wake
        });
        wakes.sort_by_key(|&wake| wake == Wake::Interrupted);
        assert_eq!(wakes, [Wake::Notified, Wake::Interrupted]);
        parked.finish([unparker, interrupter]);
    });
}

#[test]
fn a_sleep_that_races_with_unpark_leaves_the_permit() {
    model(|| {
        let mut sleeper = Actor::first(THIN);
        let handle = sleeper.owner.handle().clone();
        let other = thread::spawn(move || {
            handle.unpark();
            handle.interrupt();
        });
        assert_eq!(sleeper.owner.sleep(&mut (), TIMEOUT), Wake::Interrupted);
        assert_eq!(sleeper.owner.park(&mut (), None), Wake::Notified);
        sleeper.finish([other]);
    });
}
