//! Tasks, polled by hand and on tokio.

use super::*;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll, Waker};

fn poll_once<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

pub(super) fn now<R>(future: impl Future<Output = R>) -> R {
    match poll_once(pin!(future)) {
        Poll::Ready(result) => result,
        Poll::Pending => panic!("the future is pending"),
    }
}

/// A stop arms its threads one by one, under a lock that a dump must wait for.
fn until_a_stop_has_begun(m: &Mutator) {
    until(|| m.is_poll_due());
    m.runtime().thread_dump();
}

#[derive(Default)]
pub(super) struct Wakes(pub(super) AtomicUsize);

impl std::task::Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

#[test]
fn a_task_keeps_its_locks_and_its_stack_while_others_run_and_collect() {
    let (runtime, mut m, object) = start(Config::default().stress(true));
    let [mut first, mut second] = ["first", "second"].map(|name| runtime.task(name).unwrap());
    now(first.enter(&object));
    now(first.run(|m| m.stack().push(&object))).unwrap();
    assert_eq!(
        now(second.run(|m| (m.stack().len(), m.try_enter(&object)))),
        (0, false)
    );
    m.collect().unwrap();
    now(first.run(|m| {
        assert!(m.stack().pop().unwrap().is(object.get(m).into()));
        assert_eq!((m.exit(&object), m.handle().name()), (Ok(()), "first"));
    }));
    let names: Vec<_> = runtime
        .thread_dump()
        .owners
        .into_iter()
        .map(|it| it.name)
        .collect();
    assert_eq!(names, ["main", "first", "second"]);
}

#[test]
fn during_a_collection_tasks_are_pending_and_one_that_is_dropped_gives_up_its_locks() {
    let (runtime, mut m, object) = start(Config::default());
    let [mut first, mut second, mut dropped] = [(); 3].map(|()| runtime.task("task").unwrap());
    now(dropped.enter(&object));
    let wakes = Arc::new(Wakes::default());
    let waker = wakes.clone().into();
    let mut runs = [&mut first, &mut second].map(|task| Box::pin(task.run(|_| ())));
    thread::scope(|scope| {
        // It cannot end until this thread polls.
        let collector = scope.spawn(|| runtime.attach("collector").unwrap().collect());
        until_a_stop_has_begun(&m);
        let pending = runs
            .each_mut()
            .map(|run| run.as_mut().poll(&mut Context::from_waker(&waker)));
        drop(dropped);
        m.blocked(|| collector.join()).unwrap().unwrap();
        assert_eq!(pending, [Poll::Pending; 2]);
    });
    assert_eq!(wakes.0.load(SeqCst), 2);
    runs.into_iter().for_each(now);
    m.enter(&object);
}

#[test]
fn a_task_survives_a_closure_that_panics_or_swaps_its_mutator() {
    let ((runtime, mut m, object), (_other, mut foreign, _)) =
        (start(Config::default()), start(Config::default()));
    let mut task = runtime.task("task").unwrap();
    now(task.enter(&object));
    if cfg!(panic = "unwind") {
        let panics = || now(task.run(|_| std::panic::resume_unwind(Box::new(()))));
        assert!(std::panic::catch_unwind::<_, ()>(std::panic::AssertUnwindSafe(panics)).is_err());
        m.collect().unwrap();
    }
    now(task.run(|m| std::mem::swap(m, &mut foreign)));
    assert!(foreign.holds_lock(&object));
    drop(foreign);
    now(task.enter(&object));
    m.collect().unwrap();
    assert_eq!(now(task.run(|m| m.exit(&object))), Ok(()));
}

#[cfg(not(target_family = "wasm"))]
#[test]
fn tasks_on_tokio_take_turns_with_a_thread_while_every_allocation_collects() {
    const TASKS: i64 = if cfg!(miri) { 2 } else { 4 };
    const TURNS: i64 = if cfg!(miri) { 1 } else { 25 };
    for workers in [1, 3] {
        let (runtime, mut m, object) = start(Config::default().stress(true));
        let mut executor = tokio::runtime::Builder::new_multi_thread();
        let executor = executor
            .worker_threads(workers)
            .enable_time()
            .build()
            .unwrap();
        let is_turn_of = |m: &Mutator, object: &Root<Guest>, who| {
            object.get(m).get(Guest::count) % (TASKS + 1) == who
        };
        let take_turn = |m: &mut Mutator, object: &Root<Guest>| {
            let count = object.get(m).get(Guest::count);
            m.new_string("garbage").unwrap();
            object.get(m).set(Guest::count, count + 1);
            m.notify_all(object).and_then(|()| m.exit(object)).unwrap();
        };
        let spawn = |who| {
            let (mut task, object) = (runtime.task("task").unwrap(), object.clone());
            executor.spawn(async move {
                for _ in 0..TURNS {
                    task.enter(&object).await;
                    while !task.run(|m| is_turn_of(m, &object, who)).await {
                        let timeout = (who == 0).then_some(BRIEFLY);
                        let patience = if who == 1 {
                            BRIEFLY
                        } else {
                            Duration::from_secs(3600)
                        };
                        let wait =
                            tokio::time::timeout(patience, task.wait(&object, timeout)).await;
                        if wait.is_err() && !task.run(|m| m.holds_lock(&object)).await {
                            task.enter(&object).await;
                        }
                    }
                    // Something that the runtime knows nothing of, with the lock held.
                    tokio::task::yield_now().await;
                    task.run(|m| take_turn(m, &object)).await;
                    task.run(|m| m.new_string("more").map(drop)).await.unwrap();
                }
                task.handle().unpark();
                [task.sleep(BRIEFLY).await, task.park(None).await]
            })
        };
        let tasks: Vec<_> = (0..TASKS).map(spawn).collect();
        for _ in 0..TURNS {
            m.enter(&object);
            while !is_turn_of(&m, &object, TASKS) {
                m.wait(&object, None).unwrap();
            }
            take_turn(&mut m, &object);
        }
        for task in tasks {
            assert_eq!(
                m.blocked(|| executor.block_on(task)).unwrap(),
                [Wake::TimedOut, Wake::Notified]
            );
        }
        assert_eq!(object.get(&m).get(Guest::count), (TASKS + 1) * TURNS);
        m.verify().unwrap();
    }
}

#[test]
fn tasks_dropped_during_a_stop_have_ended_by_the_time_that_it_has() {
    let (runtime, mut m, _) = start(Config::default());
    let (mut tasks, mut locks) = (Vec::new(), Vec::new());
    for _ in 0..if cfg!(miri) { 3 } else { 500 } {
        let mut task = runtime.task("task").unwrap();
        let object = m.new_string("lock").unwrap().root();
        now(task.enter(&object));
        locks.push((object, task.handle().clone()));
        tasks.push(task);
    }
    thread::scope(|scope| {
        let collector = scope.spawn(|| runtime.attach("collector").unwrap().collect());
        until_a_stop_has_begun(&m);
        drop(tasks);
        m.blocked(|| collector.join()).unwrap().unwrap();
    });
    for (object, task) in locks {
        assert_eq!(task.state(), ThreadState::Terminated);
        assert!(m.try_enter(&object));
    }
}

/// A drop that waited for a stop would wait for this thread's own mutator.
#[test]
fn dropping_a_task_never_waits_for_a_stop_that_is_just_beginning() {
    let (runtime, mut m, _) = start(Config::default());
    let other = runtime.clone();
    let stopper = thread::spawn(move || {
        let mut m = other.attach("stopper").unwrap();
        (0..if cfg!(miri) { 2 } else { 20000 }).for_each(|_| m.verify().unwrap());
    });
    let dropper = thread::spawn(move || {
        while !stopper.is_finished() {
            drop(runtime.task("task").unwrap());
            m.poll();
        }
    });
    until(|| dropper.is_finished());
    dropper.join().unwrap();
}

#[test]
fn a_wait_that_a_stop_kept_from_beginning_leaves_the_lock_held() {
    let (runtime, mut m, object) = start(Config::default());
    let mut task = runtime.task("task").unwrap();
    now(task.enter(&object));
    thread::scope(|scope| {
        let collector = scope.spawn(|| runtime.attach("collector").unwrap().collect());
        until_a_stop_has_begun(&m);
        let poll = poll_once(pin!(task.wait(&object, None)));
        m.blocked(|| collector.join()).unwrap().unwrap();
        assert!(poll.is_pending());
    });
    assert_eq!(now(task.run(|m| m.exit(&object))), Ok(()));
}

#[test]
#[cfg_attr(panic = "abort", ignore = "unwinds")]
fn a_waker_that_panics_at_the_end_of_a_stop_harms_no_other_task() {
    struct Panics;

    impl std::task::Wake for Panics {
        fn wake(self: Arc<Self>) {
            std::panic::resume_unwind(Box::new(()));
        }
    }

    let (runtime, mut m, object) = start(Config::default());
    let [mut first, mut second, mut dropped] = [(); 3].map(|()| runtime.task("task").unwrap());
    now(dropped.enter(&object));
    let wakes = Arc::new(Wakes::default());
    let wakers = [Waker::from(Arc::new(Panics)), wakes.clone().into()];
    let mut runs = [&mut first, &mut second].map(|task| Box::pin(task.run(|_| ())));
    let collected = thread::scope(|scope| {
        let collector = scope.spawn(|| runtime.attach("collector").unwrap().collect());
        until_a_stop_has_begun(&m);
        for (run, waker) in runs.iter_mut().zip(&wakers) {
            _ = run.as_mut().poll(&mut Context::from_waker(waker));
        }
        drop(dropped);
        m.blocked(|| collector.join().is_ok())
    });
    assert_eq!(
        (collected, wakes.0.load(SeqCst), m.try_enter(&object)),
        (true, 1, true)
    );
}
