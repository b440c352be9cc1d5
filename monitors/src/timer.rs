//! Wakes tasks at their deadlines, so that they need no executor's timer.
//!
//! Its thread exists only while some task has a deadline, and for a moment afterwards.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::Waker;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use barriers::sync::{Condvar, Instant, Mutex, MutexGuard};

/// How long the thread outlasts its last alarm. Miri rejects a thread that outlives `main`.
const LINGER: Duration = Duration::from_millis(if cfg!(miri) { 0 } else { 500 });

#[derive(Default)]
pub(crate) struct Timer(Arc<Inner>);

#[derive(Default)]
struct Inner {
    schedule: Mutex<Schedule>,
    changed: Condvar,
}

/// No waker is called, cloned or dropped under its mutex.
#[derive(Default)]
pub(crate) struct Schedule {
    alarms: BTreeMap<Key, Waker>,
    alarms_set: u64,
    /// When the thread will next look at the alarms by itself. `None` while there is no thread.
    next_check: Option<Instant>,
    thread: Option<JoinHandle<()>>,
    closed: bool,
}

/// A deadline, and a number to tell equal ones apart.
type Key = (Instant, u64);

/// Dropping it cancels it.
pub(crate) struct Alarm<'a>(&'a Timer, Key);

impl Timer {
    pub(crate) fn schedule(&self) -> MutexGuard<'_, Schedule> {
        self.0.schedule.lock()
    }

    /// Where no thread can be started, it wakes the task at once, so that the task polls the clock.
    pub(crate) fn set(&self, at: Instant, waker: &Waker) -> Alarm<'_> {
        let copy = waker.clone();
        let mut schedule = self.schedule();
        schedule.alarms_set += 1;
        let key = (at, schedule.alarms_set);
        schedule.alarms.insert(key, copy);
        match schedule.next_check {
            Some(next) if next <= at => {}
            Some(_) => self.0.changed.notify_one(),
            None => self.start(&mut schedule),
        }
        let unattended = schedule.next_check.is_none();
        drop(schedule);
        if unattended {
            waker.wake_by_ref();
        }
        Alarm(self, key)
    }

    /// In the child of a fork: starts a thread for the alarms that it has inherited, if any.
    pub(crate) fn restart(&self) {
        let mut schedule = self.schedule();
        if schedule.next_check.is_none() {
            self.start(&mut schedule);
        }
    }

    fn start(&self, schedule: &mut Schedule) {
        if let Some((&(first, _), _)) = schedule.alarms.first_key_value() {
            let inner = self.0.clone();
            let builder = thread::Builder::new().name("monitors-timer".into());
            schedule.thread = builder.spawn(move || inner.run()).ok();
            schedule.next_check = schedule.thread.as_ref().map(|_| first);
        }
    }
}

impl Inner {
    fn run(&self) {
        let mut schedule = self.schedule.lock();
        let mut idle_until = None;
        while !schedule.closed {
            let now = Instant::now();
            let next = match schedule.alarms.first_entry() {
                Some(due) if due.key().0 <= now => {
                    let waker = due.remove();
                    drop(schedule);
                    // One executor's panic must not cost the other tasks their deadlines.
                    _ = catch_unwind(AssertUnwindSafe(|| waker.wake()));
                    (schedule, idle_until) = (self.schedule.lock(), None);
                    continue;
                }
                Some(first) => first.key().0,
                None if *idle_until.get_or_insert(now + LINGER) <= now => break,
                None => now + LINGER,
            };
            schedule.next_check = Some(next);
            schedule = self.changed.wait_until(schedule, Some(next));
        }
        schedule.next_check = None;
    }
}

impl Schedule {
    /// In the child of a fork, where the thread is gone. The next alarm starts another.
    pub(crate) fn lose_thread(&mut self) {
        self.next_check = None;
        std::mem::forget(self.thread.take());
    }
}

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        let _waker = { self.0.schedule().alarms.remove(&self.1) };
    }
}

#[cfg(not(loom))]
impl Drop for Timer {
    fn drop(&mut self) {
        let mut schedule = self.schedule();
        schedule.closed = true;
        let timer = schedule.thread.take();
        drop(schedule);
        // A waker may own the last task, and so drop the instance on the timer's own thread.
        if let Some(timer) = timer.filter(|it| it.thread().id() != thread::current().id()) {
            self.0.changed.notify_one();
            _ = timer.join();
        }
    }
}
