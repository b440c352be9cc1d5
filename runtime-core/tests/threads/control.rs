//! Sleeping, parking, interrupts, and one thread's view of another.

use super::*;
use runtime_core::monitors::Monitor;

#[test]
fn a_reference_locks_notifies_and_hashes_without_a_root() {
    let (_runtime, mut m, root) = start(Config::default());
    m.set_tag(7);
    let object = root.get(&m);
    assert_eq!(
        [object.exit(), object.notify(), object.notify_all()],
        [const { Err(Error::NotOwner) }; 3]
    );
    assert!(object.try_enter() && object.try_enter() && object.holds_lock());
    let (lock, hash) = (object.lock_state(), object.identity_hash());
    assert_eq!(
        (lock.holder.and_then(|it| it.tag()), lock.depth),
        (Some(7), 2)
    );
    m.collect().unwrap();
    assert_eq!(m.identity_hash(&root), hash);
    assert_eq!(
        [root.get(&m).notify(), root.get(&m).exit(), m.exit(&root)],
        [const { Ok(()) }; 3]
    );
    assert!(!m.holds_lock(&root));
}

#[test]
fn a_field_that_moves_is_the_interrupt_flag_of_every_wait() {
    let waits: [fn(&mut Mutator, &Root<Guest>) -> Wake; 3] = [
        |m, _| m.sleep(Duration::MAX),
        |m, object| m.synchronized(object, |m| m.wait(object, None)).unwrap(),
        |m, _| m.park(None),
    ];
    for (wait, stays_set) in waits.into_iter().zip([false, false, true]) {
        let (runtime, mut m, guest) = start(Config::default().stress(true));
        let field = |name| runtime.class::<Guest>().unwrap().field(name).unwrap();
        assert!(matches!(
            m.keep_interrupt_in(&guest, &field("count")),
            Err(Error::WrongType { .. })
        ));
        m.keep_interrupt_in(&guest, &field("interrupted")).unwrap();
        let handle = m.handle().clone();
        thread::scope(|scope| {
            scope.spawn(|| {
                until(|| handle.state() != ThreadState::Runnable);
                let mut m = runtime.attach("interrupter").unwrap();
                m.collect().unwrap();
                guest.get(&m).set(Guest::interrupted, true);
                handle.interrupt();
            });
            assert_eq!(wait(&mut m, &guest), Wake::Interrupted);
        });
        assert_eq!(guest.get(&m).get(Guest::interrupted), stays_set);
        assert_eq!([m.take_interrupt(), m.take_interrupt()], [stays_set, false]);
    }
}

#[test]
fn a_thread_that_waits_on_a_rust_monitor_lets_others_collect() {
    let ((runtime, mut m, _), monitor) = (start(Config::default()), Monitor::new(()));
    let mut guard = monitor.lock_in(&mut m);
    thread::scope(|scope| {
        scope.spawn(|| {
            runtime.attach("collector").unwrap().collect().unwrap();
            monitor.lock().notify();
        });
        assert_eq!(guard.wait_in(&mut m, None), Wake::Notified);
    });
}

#[test]
fn a_dump_of_a_collection_that_hangs_names_who_waits_and_who_has_not_polled() {
    let (runtime, mut m, _) = start(Config::default());
    thread::scope(|scope| {
        scope.spawn(|| runtime.attach("collector").unwrap().collect());
        until(|| runtime.thread_dump().to_string().contains("has not polled"));
        let dump = runtime.thread_dump().to_string();
        m.poll();
        assert!(
            dump.starts_with("\"main\" RUNNABLE\n\t- holding up a stop"),
            "{dump}"
        );
        assert!(dump.contains("\"collector\" WAITING\n"), "{dump}");
    });
}

#[test]
fn a_thread_reads_the_frames_of_a_parked_one() {
    let (runtime, mut m, _) = start(Config::default());
    let handle = m.handle().clone();
    m.set_data(vec!["main"]);
    m.data::<Vec<&str>>().unwrap().push("park");
    thread::scope(|scope| {
        let tracer = scope.spawn(|| {
            let mut m = runtime.attach("tracer").unwrap();
            let frames = m.run_for(&handle, Duration::MAX, |mut it| {
                it.data::<Vec<&str>>().cloned()
            });
            handle.unpark();
            frames
        });
        assert_eq!(m.park(None), Wake::Notified);
        assert_eq!(tracer.join().unwrap(), Ok(Some(vec!["main", "park"])));
    });
}
