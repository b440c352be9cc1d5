//! The operations other than enter and exit, on one thread.

use std::hint::black_box;
use std::time::{Duration, Instant};

use harness::{Suite, repeat};
use runtime_core::{Config, Runtime};
use runtime_core_monitors::{Class, LockWord, Monitor, Monitors, Stationary, Wake};

use crate::locks::Counter;

pub(crate) fn bench(suite: &mut Suite) {
    let (monitors, word, class) = (Monitors::new(), LockWord::new(), Class::new());
    let runtime = Runtime::new(Config::default()).unwrap();
    let (mut owner, mut m) = (
        monitors.attach("raw").unwrap(),
        runtime.attach("managed").unwrap(),
    );
    let object = m
        .new_object(&runtime.class::<Counter>().unwrap())
        .unwrap()
        .root();
    let host = Stationary(&word, &class);
    let (safe, peer, condvar) = (
        Monitor::new(()),
        parking_lot::ReentrantMutex::new(()),
        parking_lot::Condvar::new(),
    );
    let mutex = parking_lot::Mutex::new(());

    suite.row("monitors.enter_until", |row| {
        let end = Instant::now() + Duration::from_secs(3600);
        let mut raw = || {
            assert!(owner.enter_until(&mut black_box(host), end));
            owner.exit(&word).unwrap();
        };
        let mut managed = || {
            assert!(m.enter_until(black_box(&object), end));
            m.exit(&object).unwrap();
        };
        row.ours("raw", |n| repeat(n, &mut raw))
            .ours("synchronized", |n| repeat(n, &mut managed))
            .ours("Monitor<T>", |n| {
                repeat(n, || black_box(&safe).try_lock_until(end).unwrap())
            })
            .peer("parking_lot Mutex", |n| {
                repeat(n, || black_box(&mutex).try_lock_until(end).unwrap())
            })
            .run()
    });

    suite.row("monitors.park", |row| {
        let (raw, managed) = (owner.handle().clone(), m.handle().clone());
        let thread = std::thread::current();
        let mut raw = || assert_eq!((raw.unpark(), owner.park(&mut (), None)).1, Wake::Notified);
        let mut managed = || assert_eq!((managed.unpark(), m.park(None)).1, Wake::Notified);
        row.ours("raw", |n| repeat(n, &mut raw))
            .ours("synchronized", |n| repeat(n, &mut managed))
            .peer("std Thread", |n| {
                repeat(n, || (thread.unpark(), std::thread::park()))
            })
            .run()
    });
    suite.row("monitors.sleep", |row| {
        let time = Duration::from_micros(100);
        row.ours("raw", |n| repeat(n, || owner.sleep(&mut (), time)))
            .ours("synchronized", |n| repeat(n, || m.sleep(time)))
            .peer("std Thread", |n| repeat(n, || std::thread::sleep(time)))
            .run()
    });
    suite.row("monitors.forget", |row| {
        let mut forget = |is_held: bool| {
            let word = LockWord::new();
            owner.enter(&mut Stationary(black_box(&word), &class));
            if !is_held {
                owner.exit(&word).unwrap();
            }
            monitors.forget(&word).unwrap();
        };
        let forget = std::cell::RefCell::new(&mut forget);
        row.ours("free", |n| repeat(n, || forget.borrow_mut()(false)))
            .ours("held", |n| repeat(n, || forget.borrow_mut()(true)))
            .run()
    });

    owner.enter(&mut { host });
    m.enter(&object);
    let (mut guard, _peer_guard, mut mutex_guard) = (safe.lock(), peer.lock(), mutex.lock());
    suite.row("monitors.holds", |row| {
        row.ours("raw", |n| {
            repeat(n, || assert!(owner.holds(black_box(&word))))
        })
        .ours("synchronized", |n| {
            repeat(n, || assert!(m.holds_lock(black_box(&object))))
        })
        .peer("parking_lot ReentrantMutex", |n| {
            repeat(n, || assert!(black_box(&peer).is_owned_by_current_thread()))
        })
        .run()
    });
    suite.row("monitors.inspect", |row| {
        row.ours("a thread's state", |n| {
            repeat(n, || black_box(owner.handle()).state())
        })
        .ours("a lock's state", |n| {
            repeat(n, || monitors.inspect(black_box(&word)))
        })
        .run()
    });
    suite.row("monitors.notify_nobody", |row| {
        row.ours("raw", |n| {
            repeat(n, || owner.notify(black_box(&word)).unwrap())
        })
        .ours("synchronized", |n| {
            repeat(n, || m.notify_all(black_box(&object)).unwrap())
        })
        .ours("Monitor<T>", |n| repeat(n, || black_box(&guard).notify()))
        .peer("parking_lot Condvar", |n| {
            repeat(n, || black_box(&condvar).notify_one())
        })
        .run()
    });
    suite.row("monitors.hash_again", |row| {
        row.ours("raw", |n| {
            repeat(n, || owner.identity_hash(black_box(&word), || &class))
        })
        .ours("synchronized", |n| {
            repeat(n, || m.identity_hash(black_box(&object)))
        })
        .run()
    });
    suite.row("monitors.try_enter_held", |row| {
        let (mut rival, peer) = (
            monitors.attach("rival").unwrap(),
            parking_lot::Mutex::new(()),
        );
        let _held = peer.lock();
        row.ours("raw", |n| {
            repeat(n, || assert!(!rival.try_enter(black_box(&word), || &class)))
        })
        .peer("parking_lot Mutex", |n| {
            repeat(n, || assert!(black_box(&peer).try_lock().is_none()))
        })
        .run()
    });
    suite.row("monitors.wait_expired", |row| {
        let (none, out) = (Duration::ZERO, Wake::TimedOut);
        row.ours("raw", |n| {
            repeat(n, || {
                assert_eq!(owner.wait(&mut { host }, Some(none)), Ok(out))
            })
        })
        .ours("synchronized", |n| {
            repeat(n, || assert_eq!(m.wait(&object, Some(none)), Ok(out)))
        })
        .ours("Monitor<T>", |n| {
            repeat(n, || assert_eq!(guard.wait_timeout(none), out))
        })
        .peer("parking_lot Condvar", |n| {
            repeat(n, || {
                assert!(condvar.wait_for(&mut mutex_guard, none).timed_out())
            })
        })
        .run()
    });
    // The waits have inflated the locks, and they stay so while they are held.
    suite.row("monitors.inflated", |row| {
        let (rival, handle) = (
            &mut monitors.attach("rival").unwrap(),
            owner.handle().clone(),
        );
        let owner = std::cell::RefCell::new(&mut owner);
        row.ours("notify nobody", |n| {
            let mut owner = owner.borrow_mut();
            repeat(n, || owner.notify(black_box(&word)).unwrap())
        })
        .ours("hash again", |n| {
            repeat(n, || rival.identity_hash(black_box(&word), || &class))
        })
        .ours("enter again and exit", |n| {
            let mut owner = owner.borrow_mut();
            repeat(n, || {
                owner.enter(&mut black_box(host));
                owner.exit(&word).unwrap()
            })
        })
        .ours("interrupt and take it", |n| {
            let mut owner = owner.borrow_mut();
            repeat(n, || {
                handle.interrupt();
                assert!(owner.take_interrupt())
            })
        })
        .ours("attach and detach", |n| {
            repeat(n, || monitors.attach("brief").unwrap())
        })
        .run()
    });
}
