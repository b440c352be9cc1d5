//! Guest threads that are async tasks.

use super::carrier::{Pool, Running};
use super::host::header;
use crate::runtime::class::Managed;
use crate::runtime::error::Error;
use crate::runtime::layout::Header;
use crate::runtime::object::Root;
use crate::runtime::roots::{Lease, OwnedStack, RootSlot};
use crate::runtime::state::{Identity, InterruptField, Mutator, Runtime};
use barriers::sync::Instant;
use monitors::{Blocking, Handle, Host, LockWord, Owner, Wake};
use std::future::poll_fn;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::sync::Arc;
use std::task::ready;
use std::time::Duration;
use std::{fmt, mem, pin};

/// A guest thread that is an async task, on any executor. It shares locks with real threads.
///
/// A task has a [`Mutator`] only inside [`run`](Self::run), whose closure cannot `await`. So
/// whatever else it awaits, it never holds up a collection. Its locks, its interrupt and its
/// [`Stack`](crate::Stack) last from one `run` to the next, and so do roots.
///
/// Dropping it, as an executor does when it cancels a task, releases its locks.
///
/// ```
/// use runtime_core::{Error, Root, Runtime, class};
///
/// class! { struct Latch { open: bool } }
///
/// async fn pass(runtime: &Runtime, latch: &Root<Latch>) -> Result<(), Error> {
///     let mut task = runtime.task("guest")?;
///     task.enter(latch).await;
///     while !task.run(|m| latch.get(m).get(Latch::open)).await {
///         task.wait(latch, None).await?;
///     }
///     task.run(|m| m.exit(latch)).await
/// }
/// ```
pub struct Task {
    identity: ManuallyDrop<Identity>,
    stack: OwnedStack,
    /// Last, since it keeps the runtime alive.
    pool: Arc<Pool>,
}

impl Runtime {
    /// Makes a task, called `name` in diagnostics.
    ///
    /// # Errors
    /// [`Error::TooManyThreads`].
    pub fn task(&self, name: &str) -> Result<Task, Error> {
        let pool = Pool::of(self)?;
        Ok(Task {
            identity: ManuallyDrop::new(Identity::attach(self.model(), name)?),
            // SAFETY: the pool keeps the table alive, and the stack is used only inside a running
            // mutator (object.borrow).
            stack: unsafe { OwnedStack::new(&self.model().stacks) },
            pool,
        })
    }
}

/// Each method that takes a root panics if it is from another runtime.
impl Task {
    /// The handle by which others interrupt and unpark this task, and read its state.
    pub fn handle(&self) -> &Handle {
        &self.identity.handle
    }

    /// Runs `body` as this task. If a collection is under way, the future is pending until it ends.
    ///
    /// `body` may allocate, poll, unlock and notify. Like any code, it keeps the executor's thread
    /// for as long as it runs, a collection that it starts or polls for included. So wait through
    /// the task's own methods, and not through those of the mutator.
    pub async fn run<R>(&mut self, body: impl FnOnce(&mut Mutator) -> R) -> R {
        let Self {
            identity,
            stack,
            pool,
        } = self;
        let mut body = Some(body);
        poll_fn(|context| {
            pool.poll_running(context).map(|running| {
                let mut mounted = Mounted::new(running, &pool.runtime, identity, stack);
                body.take().expect("it is ready only once")(mounted.running.mutator())
            })
        })
        .await
    }

    /// [`Mutator::enter`]. If the future is dropped, the lock has not been taken.
    pub async fn enter<T: Managed>(&mut self, object: &Root<T>) {
        let (owner, task, pool) = self.split();
        let host = &mut Rooted(&object.slot, &pool.runtime, task);
        running(pool, pin::pin!(owner.enter_async(host))).await;
    }

    /// [`Mutator::wait`]. If the future is dropped after the wait has begun, the task no longer holds
    /// the lock, and a notification that had chosen it goes to the next waiter. A collection can keep
    /// a pending wait from beginning, so ask [`Mutator::holds_lock`] before you enter again.
    ///
    /// # Errors
    /// [`Error::NotOwner`].
    pub async fn wait<T: Managed>(
        &mut self,
        object: &Root<T>,
        timeout: Option<Duration>,
    ) -> Result<Wake, Error> {
        let (owner, task, pool) = self.split();
        let host = &mut Rooted(&object.slot, &pool.runtime, task);
        Ok(running(pool, pin::pin!(owner.wait_async(host, timeout))).await?)
    }

    /// [`Mutator::sleep`].
    pub async fn sleep(&mut self, time: Duration) -> Wake {
        let (owner, mut task, pool) = self.split();
        running(pool, pin::pin!(owner.sleep_async(&mut task, time))).await
    }

    /// [`Mutator::park`].
    pub async fn park(&mut self, deadline: Option<Instant>) -> Wake {
        let (owner, mut task, pool) = self.split();
        running(pool, pin::pin!(owner.park_async(&mut task, deadline))).await
    }

    /// The second part may be used only inside [`running`].
    fn split(&mut self) -> (&mut Owner, Waiting<'_>, &Pool) {
        let identity = &mut *self.identity;
        let task = Waiting {
            // SAFETY: the pool keeps the table alive, and this lease fills nothing.
            lease: unsafe { Lease::new(&self.pool.runtime.model().roots) },
            interrupt: identity.interrupt.as_ref(),
        };
        (identity.owner.get_mut(), task, &self.pool)
    }
}

/// Keeps collections away during each poll of `operation`, which is when it reads objects.
fn running<F: Future>(pool: &Pool, mut operation: Pin<&mut F>) -> impl Future<Output = F::Output> {
    poll_fn(move |context| {
        let _running = ready!(pool.poll_running(context));
        operation.as_mut().poll(context)
    })
}

/// A carrier that has a task's identity and stack in place of its own.
struct Mounted<'a> {
    running: Running<'a>,
    runtime: &'a Runtime,
    identity: &'a mut Identity,
    stack: &'a mut OwnedStack,
}

impl<'a> Mounted<'a> {
    fn new(
        running: Running<'a>,
        runtime: &'a Runtime,
        identity: &'a mut Identity,
        stack: &'a mut OwnedStack,
    ) -> Self {
        let mut mounted = Self {
            running,
            runtime,
            identity,
            stack,
        };
        let participant = mounted.running.mutator().heap.participant().id();
        mounted
            .identity
            .owner
            .get_mut()
            .set_participant(Some(participant));
        mounted.swap();
        mounted
    }

    fn swap(&mut self) {
        let mutator = self.running.mutator();
        // If the closure has swapped in a mutator of another runtime, the task's parts have left.
        if mutator.runtime == *self.runtime {
            mem::swap(&mut mutator.identity, self.identity);
            mem::swap(&mut mutator.stack, self.stack);
        }
    }
}

impl Drop for Mounted<'_> {
    fn drop(&mut self) {
        self.swap();
        self.identity.owner.get_mut().set_participant(None);
    }
}

/// The part of a task that waits, split from its owner.
struct Waiting<'a> {
    lease: Lease,
    interrupt: Option<&'a InterruptField>,
}

impl Blocking for Waiting<'_> {
    fn blocked<R>(&mut self, _: impl FnOnce() -> R) -> R {
        unreachable!("a future does not block")
    }

    fn check_interrupt(&mut self, clear: bool) -> Option<bool> {
        // SAFETY: a future calls this only while it is polled, and so inside `running`.
        unsafe { self.interrupt?.check(&self.lease, clear) }
    }
}

/// A rooted object of a task's operation.
struct Rooted<'a>(&'a RootSlot, &'a Runtime, Waiting<'a>);

impl Rooted<'_> {
    fn header(&self) -> &Header {
        // SAFETY: a future uses this only during one poll, and so inside `running`.
        unsafe { header(self.0.borrow(), &self.2.lease) }
    }
}

impl Host for Rooted<'_> {
    fn word(&self) -> &LockWord {
        &self.header().lock
    }

    fn class(&self) -> &monitors::Class {
        // SAFETY: `header` checks the runtime.
        unsafe { self.1.bias_of(self.header()) }
    }

    fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.2.blocked(wait)
    }

    fn check_interrupt(&mut self, clear: bool) -> Option<bool> {
        self.2.check_interrupt(clear)
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let mut identity = unsafe { ManuallyDrop::take(&mut self.identity) };
        if identity.owner.get_mut().holds_any() {
            self.pool.retire(identity);
        }
    }
}

impl fmt::Debug for Task {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Task").field(&self.handle().name()).finish()
    }
}
