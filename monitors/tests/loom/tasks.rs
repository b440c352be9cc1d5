//! Futures that are dropped at the worst moment.

use std::pin::{Pin, pin};
use std::task::{Context, Poll, Wake as WakeTask, Waker};

use super::*;

fn poll_once<F: Future>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// Polls only when it is woken, so that a lost wake-up is a deadlock.
fn run<F: Future>(future: F) -> F::Output {
    struct Signal(loom::sync::Mutex<bool>, loom::sync::Condvar);

    impl WakeTask for Signal {
        fn wake(self: Arc<Self>) {
            *self.0.lock().unwrap() = true;
            self.1.notify_one();
        }
    }

    let signal = Arc::new(Signal(Default::default(), Default::default()));
    let (waker, mut future) = (Waker::from(signal.clone()), pin!(future));
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        let mut woken = signal.0.lock().unwrap();
        while !std::mem::take(&mut *woken) {
            woken = signal.1.wait(woken).unwrap();
        }
    }
}

impl Actor {
    async fn enter_async(&mut self) {
        let host = &mut Stationary(&self.world.objects[0].word, &self.world.class);
        self.owner.enter_async(host).await;
    }

    async fn wait_async(&mut self) -> Wake {
        let host = &mut Stationary(&self.world.objects[0].word, &self.world.class);
        self.owner.wait_async(host, None).await.unwrap()
    }

    fn visit_as_task(&mut self) {
        run(self.enter_async());
        self.touch(0);
        self.exit(0);
    }
}

#[test]
fn a_task_races_with_the_exit_that_wakes_it() {
    model(|| {
        let mut holder = Actor::first(THIN);
        holder.enter_inflated();
        let task = holder.another().spawn(Actor::visit_as_task);
        holder.touch(0);
        holder.exit(0);
        holder.finish([task]);
    });
}

#[test]
fn a_cancelled_wait_races_with_notify_and_passes_it_on() {
    shallow_model(2, || {
        let mut first = Actor::first(THIN);
        let [mut second, notifier] = [first.another(), first.another()];
        first.enter(0);
        let mut cancelled = Box::pin(first.wait_async());
        assert!(poll_once(cancelled.as_mut()).is_pending());
        second.enter(0);
        let mut patient = Box::pin(second.wait_async());
        assert!(poll_once(patient.as_mut()).is_pending());

        let notifier = notifier.spawn(|notifier| {
            notifier.enter(0);
            notifier.touch(0);
            notifier.notify();
            notifier.exit(0);
        });
        drop(cancelled);
        assert_eq!(run(patient), Wake::Notified);
        second.touch(0);
        second.exit(0);
        first.finish([notifier]);
    });
}

#[test]
fn a_cancelled_enter_races_with_its_wake_up_or_its_reservation() {
    for starving in [false, true] {
        shallow_model(2, move || {
            let mut holder = Actor::first(THIN);
            let [mut first, mut second] = [holder.another(), holder.another()];
            holder.enter_inflated();
            let mut cancelled = Box::pin(first.enter_async());
            assert!(poll_once(cancelled.as_mut()).is_pending());
            let mut patient = Box::pin(second.enter_async());
            assert!(poll_once(patient.as_mut()).is_pending());
            if starving {
                holder.exit(0);
                holder.enter(0);
                assert!(poll_once(cancelled.as_mut()).is_pending());
            }

            let holder = holder.spawn(|holder| {
                holder.touch(0);
                holder.exit(0);
            });
            drop(cancelled);
            run(patient);
            second.touch(0);
            second.exit(0);
            first.finish([holder]);
        });
    }
}

#[test]
fn a_cancelled_enter_races_with_a_new_entrant() {
    shallow_model(2, || {
        let mut holder = Actor::first(THIN);
        let mut first = holder.another();
        holder.enter_inflated();
        let mut cancelled = Box::pin(first.enter_async());
        assert!(poll_once(cancelled.as_mut()).is_pending());
        let entrant = holder.another().spawn(|entrant| entrant.visit(0));
        holder.touch(0);
        holder.exit(0);
        drop(cancelled);
        entrant.join().unwrap();
        holder.visit(0);
        holder.finish::<()>([]);
    });
}

#[test]
fn a_parked_task_races_with_unpark() {
    model(|| {
        let mut task = Actor::first(THIN);
        let handle = task.owner.handle().clone();
        let other = task.another().spawn(move |other| {
            other.touch(0);
            handle.unpark();
        });
        assert_eq!(run(task.owner.park_async(&mut (), None)), Wake::Notified);
        task.touch(0);
        task.finish([other]);
    });
}
