//! The thread helpers, called as generated code calls them.

use super::*;
use runtime_core::abi::{HELPERS, LockUsage, Status, Thread};
use runtime_core::{FieldName, FieldSpec, Type};
use std::ptr;

#[test]
fn sleep_and_park_follow_java() {
    let (runtime, mut m, _) = start(Config::default());
    let class = runtime
        .define("Thread", &[FieldSpec::new("interrupted", Type::Boolean)])
        .unwrap();
    let (flag, guest) = (
        FieldName::new("Thread", "interrupted"),
        m.new_object(&class).unwrap().root(),
    );
    let (handle, object) = (m.handle().clone(), guest.get(&m).as_raw());
    let (thread, mut pending, mut state) = (&mut Thread::new(&mut m), false, 0);
    // SAFETY: each pointer is valid, and nothing collects.
    unsafe {
        assert_eq!(
            [-1, 0].map(|time| (HELPERS.sleep)(thread, time)),
            [Status::BadArgument, Status::Ok]
        );
        assert_eq!((HELPERS.unpark)(&handle), Status::Ok);
        assert_eq!(
            [-1, 1000].map(|time| (HELPERS.park)(thread, time)),
            [Status::Ok, Status::TimedOut]
        );
        assert_eq!((HELPERS.interrupt)(&handle), Status::Ok);
        assert_eq!((HELPERS.park)(thread, i64::MAX), Status::Interrupted);
        assert_eq!(
            ((HELPERS.take_interrupt)(thread, &mut pending), pending),
            (Status::Ok, true)
        );
        assert_eq!(
            ((HELPERS.thread_state)(&handle, &mut state), state),
            (Status::Ok, 1)
        );
        assert_eq!((HELPERS.unpark)(ptr::null()), Status::NullPointer);

        assert_eq!(
            (HELPERS.keep_interrupt_in)(thread, object, &flag),
            Status::Ok
        );
        let guest = guest.get(thread.mutator().unwrap());
        flag.resolved().unwrap().set(guest, true).unwrap();
        assert_eq!((HELPERS.sleep)(thread, i64::MAX), Status::Interrupted);
    }
}

#[test]
fn the_usage_of_a_lock_gives_threads_by_their_tags() {
    let (runtime, mut m, object) = start(Config::default());
    (0..2).for_each(|_| m.enter(&object));
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut m = runtime.attach("entrant").unwrap();
            m.set_tag(8);
            m.enter(&object);
        });
        until(|| !object.get(&m).lock_state().entrants.is_empty());
        let (raw, mut tags, mut usage) = (object.get(&m).as_raw(), [0; 2], LockUsage::default());
        // SAFETY: each pointer is valid, and nothing collects.
        let statuses = unsafe {
            let thread = &mut Thread::new(&mut m);
            [
                (HELPERS.set_tag)(thread, 7),
                (HELPERS.lock_usage)(thread, raw, tags.as_mut_ptr(), 2, &mut usage),
            ]
        };
        drop(m);
        let expected = LockUsage {
            holder: 7,
            depth: 2,
            entrants: 1,
            waiters: 0,
        };
        assert_eq!((statuses, usage, tags), ([Status::Ok; 2], expected, [8, 0]));
    });
}
