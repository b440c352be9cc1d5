//! Tasks that share locks with threads, and are cancelled at random.

use crate::Worker;
use fastrand::Rng;
use runtime_core::barriers::Volatile;
use runtime_core::{Error, Mutator, Root, Runtime, class};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Context, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

class! {
    struct Tally { count: i64, busy: bool }
}

pub(crate) const TALLIES: usize = 2;

pub(crate) struct Tasks {
    tallies: Vec<Root<Tally>>,
    additions: Volatile<i64>,
}

/// Marks a task as ready, and wakes the thread that runs it.
struct Ready(AtomicBool, Thread);

impl Wake for Ready {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
        self.1.unpark();
    }
}

impl Tasks {
    pub(crate) fn new(m: &mut Mutator) -> Result<Self, Error> {
        let class = m.runtime().class()?;
        let tallies = (0..TALLIES).map(|_| Ok(m.new_object(&class)?.root()));
        Ok(Self {
            tallies: tallies.collect::<Result<_, Error>>()?,
            additions: Volatile::new(0),
        })
    }

    /// An increment slow enough to go wrong, were the lock not held.
    fn add(&self, m: &mut Mutator, tally: &Root<Tally>) -> Result<(), Error> {
        assert!(
            !tally.get(m).swap(Tally::busy, true),
            "two owners hold one lock"
        );
        let count = tally.get(m).get(Tally::count);
        m.new_string("garbage that may start a collection")?;
        tally.get(m).set(Tally::count, count + 1);
        tally.get(m).set(Tally::busy, false);
        self.additions.add(1);
        m.notify(tally)
    }

    pub(crate) fn add_as_thread(&self, w: &mut Worker) -> Result<(), Error> {
        let tally = &self.tallies[w.rng.usize(..TALLIES)];
        w.m.synchronized(tally, |m| self.add(m, tally))
    }

    async fn add_as_task(&self, runtime: &Runtime, mut rng: Rng) -> Result<(), Error> {
        let (mut task, tally) = (runtime.task("task")?, &self.tallies[rng.usize(..TALLIES)]);
        let brief = Duration::from_micros(rng.u64(..200));
        task.enter(tally).await;
        match rng.u32(..8) {
            0 => _ = task.sleep(brief).await,
            1..4 => _ = task.wait(tally, Some(brief)).await?,
            _ => {}
        }
        task.run(|m| self.add(m, tally)).await?;
        // Otherwise dropping the task releases the lock.
        if rng.bool() {
            task.run(|m| m.exit(tally)).await?;
        }
        Ok(())
    }

    /// Runs a few tasks on this thread. Each is polled only when it has been woken, so a lost
    /// wake-up stops the round.
    pub(crate) fn run(&self, w: &mut Worker) -> Result<(), Error> {
        let (runtime, rng) = (&w.m.runtime().clone(), &mut w.rng);
        let spawn = |_| {
            let task: Pin<Box<_>> = Box::pin(self.add_as_task(runtime, rng.fork()));
            (task, Arc::new(Ready(true.into(), thread::current())))
        };
        let mut tasks: Vec<_> = (0..4).map(spawn).collect();
        w.m.blocked(|| {
            while !tasks.is_empty() {
                tasks.retain_mut(|(task, ready)| {
                    let waker = Waker::from(ready.clone());
                    let poll = || task.as_mut().poll(&mut Context::from_waker(&waker));
                    let done = ready.0.swap(false, SeqCst).then(poll);
                    let done =
                        done.is_some_and(|it| it.map(|it| it.expect("no task fails")).is_ready());
                    !done && rng.u32(..32) != 0
                });
                while !tasks.is_empty() && !tasks.iter().any(|(_, ready)| ready.0.load(SeqCst)) {
                    thread::park();
                }
            }
        });
        Ok(())
    }

    pub(crate) fn audit(&self, m: &mut Mutator) {
        // A task that was dropped during a collection may have yet to give its lock up.
        let count = |tally| m.synchronized(tally, |m| tally.get(m).get(Tally::count));
        assert_eq!(
            self.tallies.iter().map(count).sum::<i64>(),
            self.additions.load()
        );
    }
}
