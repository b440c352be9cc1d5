//! Safe programs that try to corrupt a runtime.
#![cfg(all(feature = "runtime", not(loom)))]
#![forbid(unsafe_code)]

use runtime_core::{Array, Config, Error, Mutator, Root, Runtime, Str, class};
use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::{mem, thread};

class! {
    struct Holder { text: Str }
}

fn attach() -> Mutator {
    let runtime = Runtime::new(Config::default().stress(true)).unwrap();
    runtime.attach("test").unwrap()
}

#[track_caller]
fn assert_refused<T>(attempt: impl FnOnce() -> T) {
    let panic = catch_unwind(AssertUnwindSafe(attempt))
        .err()
        .expect("it was accepted");
    assert_eq!(panic.downcast_ref(), Some(&Error::WrongRuntime.to_string()));
}

#[test]
#[cfg_attr(panic = "abort", ignore = "unwinds")]
fn nothing_crosses_from_one_runtime_to_another() -> Result<(), Error> {
    let (mut ours, mut theirs) = (attach(), attach());
    let (holders, arrays) = (
        ours.runtime().class::<Holder>()?,
        ours.runtime().class::<Array<Str>>()?,
    );
    let (holder, array) = (
        ours.new_object(&holders)?.root(),
        ours.new_array(&arrays, 1)?.root(),
    );
    let foreign = theirs.new_string("foreign")?.root();
    let (id, wrong) = (holders.field("text")?, Some(Error::WrongRuntime));

    assert_eq!(theirs.new_object(&holders).err(), wrong);
    assert_eq!(theirs.new_array(&arrays, 1).err(), wrong);
    assert_eq!(array.get(&ours).store(0, foreign.get(&theirs)).err(), wrong);
    assert_eq!(id.set(holder.get(&ours), &foreign).err(), wrong);
    // The same class, with the same index, in the other runtime.
    let twin = theirs.runtime().class::<Holder>()?;
    assert_eq!(id.get::<Str>(theirs.new_object(&twin)?).err(), wrong);

    assert_refused(|| foreign.get(&ours));
    assert_refused(|| holder.get(&ours).set(Holder::text, &foreign));
    assert_refused(|| {
        holder
            .get(&ours)
            .set(Holder::text, Some(foreign.get(&theirs)))
    });
    assert_refused(|| ours.enter(&foreign));
    assert_refused(|| ours.synchronized(&holder, |m| mem::swap(m, &mut theirs)));
    ours.verify().and(theirs.verify())
}

#[test]
fn a_root_may_outlive_its_runtime() -> Result<(), Error> {
    let orphan = attach().new_string("orphan")?.root();
    // One of these is likely to reuse the first runtime's address.
    for _ in 0..if cfg!(miri) { 2 } else { 10 } {
        assert!(orphan.try_get(&attach()).is_none());
    }
    Ok(())
}

#[test]
fn roots_are_dropped_by_unattached_threads_during_collections() -> Result<(), Error> {
    let mut m = attach();
    let (send, receive) = mpsc::channel::<Root<Str>>();
    let dropper = thread::spawn(move || receive.iter().count());
    let kept = m.new_string("kept")?.root();
    let count = if cfg!(miri) { 8 } else { 3000 };
    for _ in 0..count {
        send.send(m.new_string("sent")?.root()).unwrap();
    }
    drop(send);
    assert_eq!(dropper.join().unwrap(), count);
    m.collect()?;
    assert_eq!(
        (
            m.runtime().stats().heap.bytes_live,
            kept.get(&m).to_string()
        ),
        (24, "kept".into())
    );
    Ok(())
}

#[test]
#[cfg_attr(panic = "abort", ignore = "unwinds")]
fn a_panic_releases_the_lock_and_the_thread() -> Result<(), Error> {
    let mut m = attach();
    let (runtime, lock) = (m.runtime().clone(), m.new_string("lock")?.root());
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        m.synchronized(&lock, |m| m.blocked(|| panic!()))
    }));
    assert!(panicked.is_err() && !m.holds_lock(&lock));

    let fail = || {
        runtime
            .attach("doomed")
            .unwrap()
            .synchronized(&lock, |_| panic!())
    };
    assert!(
        m.blocked(|| thread::scope(|scope| scope.spawn(fail).join()))
            .is_err()
    );
    assert!(m.try_enter(&lock));
    m.collect()
}

#[test]
fn a_held_lock_may_die_with_its_object() -> Result<(), Error> {
    let mut m = attach();
    for inflate in [false, true].repeat(20) {
        let lock = m.new_string("abandoned")?.root();
        m.enter(&lock);
        if inflate {
            m.wait(&lock, Some(std::time::Duration::from_nanos(1)))?;
        }
    }
    let fresh = m.new_string("at a reused address")?.root();
    assert!(!m.holds_lock(&fresh));
    assert_eq!(m.runtime().stats().monitors.monitors, 0);
    Ok(())
}

#[test]
fn a_thread_local_destructor_can_use_the_runtime() -> Result<(), Error> {
    struct LastWords(Mutator, mpsc::Sender<Root<Str>>);

    impl Drop for LastWords {
        fn drop(&mut self) {
            let words = self.0.new_string("goodbye").unwrap().root();
            self.0.enter(&words);
            self.1.send(words).unwrap();
        }
    }

    thread_local!(static LAST: RefCell<Option<LastWords>> = const { RefCell::new(None) });
    let (migrant, (send, receive)) = (attach(), mpsc::channel());
    let runtime = migrant.runtime().clone();
    thread::spawn(|| LAST.set(Some(LastWords(migrant, send))));
    let words = receive.recv().unwrap();
    let mut m = runtime.attach("heir")?;
    assert_eq!(
        m.synchronized(&words, |m| words.get(m).to_string()),
        "goodbye"
    );
    Ok(())
}

#[test]
#[cfg_attr(panic = "abort", ignore = "unwinds")]
fn a_lock_leaves_with_a_mutator_that_is_swapped_out_of_its_critical_section() -> Result<(), Error> {
    let (mut m, mut other) = (attach(), attach());
    let lock = m.new_string("lock")?.root();
    let body = |m: &mut Mutator| {
        mem::swap(m, &mut other);
        panic!("unwinds through the release");
    };
    assert!(catch_unwind(AssertUnwindSafe(|| m.synchronized(&lock, body))).is_err());
    other.exit(&lock)
}

#[test]
fn a_macro_of_the_callers_cannot_name_a_field() -> Result<(), Error> {
    #[allow(unused_macros, reason = "`class!` must not find it")]
    macro_rules! stringify {
        ($field:tt) => {
            "number"
        };
    }
    class! {
        struct Pair { number: i64, text: Str }
    }
    let pairs = attach().runtime().class::<Pair>()?;
    assert_eq!(pairs.field("text")?.ty(), runtime_core::Type::Reference);
    Ok(())
}
