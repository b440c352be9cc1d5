//! A thread that polls.

use core::cell::Cell;
use core::fmt;
use core::ptr::NonNull;

use barriers::fence;
use barriers::safepoint::{Participant, Stop};
use barriers::sync::Arc;

use super::deferred::{Debt, LastChance};
use super::member::Member;
use super::memory::LARGE;
use super::pause::{Caller, Pause};
use super::store::{Contents, Want};
use super::{Heap, Host, Progress, Shared};
use crate::{AllocationPoint, Error, Pool};

/// A thread's member, attached to a heap until this is dropped.
pub(super) struct Attachment<H: Host> {
    /// The contents of `owner`. An `Arc` would add its offset to each access.
    member: NonNull<Member>,
    pub(super) heap: Heap<H>,
    owner: Arc<Member>,
}

// SAFETY: the pointer stands for a borrow of `owner`, which is `Send` and `Sync`.
unsafe impl<H: Host> Send for Attachment<H> {}
// SAFETY: as above.
unsafe impl<H: Host> Sync for Attachment<H> {}

impl<H: Host> Attachment<H> {
    pub(super) fn new(heap: &Heap<H>, is_preemptible: bool) -> Self {
        let owner = Arc::new(Member::new(is_preemptible));
        heap.0.store.lock().members.attach(&owner);
        Self {
            member: NonNull::from(&*owner),
            heap: heap.clone(),
            owner,
        }
    }

    #[inline(always)]
    pub(super) fn member(&self) -> &Member {
        // SAFETY: `owner` keeps it.
        unsafe { self.member.as_ref() }
    }
}

impl<H: Host> Drop for Attachment<H> {
    fn drop(&mut self) {
        let mut store = self.heap.0.store.lock();
        // SAFETY: this is the owner, whose reservations end here, and the lock excludes flips.
        unsafe { store.take_back(self.member()) };
        store.members.detach(self.member());
    }
}

impl<H: Host> fmt::Debug for Attachment<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.member().point.fmt(f)
    }
}

/// A thread that allocates from a [`Heap`], and stops for collections at its polls.
///
/// It allocates through [`Pool`]. Objects move only while it polls, is blocked, fills or collects.
/// Until it does one of those, no other thread can collect, so poll in long loops and wait inside
/// [`blocked`](Self::blocked). It is `Send`, and dropping it detaches the thread.
///
/// [`Heap`] has an example.
#[derive(Debug)]
pub struct Mutator<H: Host> {
    attachment: Attachment<H>,
    participant: Participant,
    pub(super) debt: Cell<Debt>,
    pub(super) last_chance: Cell<Option<LastChance>>,
}

impl<H: Host> Mutator<H> {
    pub(super) fn new(heap: &Heap<H>, mut participant: Participant) -> Self {
        let attachment = Attachment::new(heap, false);
        // A stop sends the thread's next allocation to the slow path, which polls (heap.ring).
        let member = attachment.owner.clone();
        participant.on_request(move || member.point.close());
        Self {
            attachment,
            participant,
            debt: Cell::default(),
            last_chance: Cell::default(),
        }
    }

    #[inline(always)]
    pub(super) fn member(&self) -> &Member {
        self.attachment.member()
    }

    pub(super) fn split(&mut self) -> (&Shared<H>, Caller<'_>) {
        (&self.attachment.heap.0, Some(&mut self.participant))
    }

    /// The heap that it is attached to.
    #[inline]
    pub fn heap(&self) -> &Heap<H> {
        &self.attachment.heap
    }

    /// Whether [`poll`](Self::poll) has anything to do. It is one load.
    #[inline(always)]
    pub fn is_poll_due(&self) -> bool {
        self.participant.is_poll_due()
    }

    /// Stops here if another thread wants to collect, or collects if [`take`](Self::take) or the
    /// barrier has put that off. Otherwise it is one load and one branch.
    #[inline]
    pub fn poll(&mut self) {
        if self.is_poll_due() {
            self.poll_slowly();
        }
    }

    #[cold]
    #[inline(never)]
    fn poll_slowly(&mut self) {
        if !self.participant.is_blocked() {
            let (shared, mut caller) = self.split();
            if shared.crew.is_led() {
                shared.await_leader(&mut caller);
            }
            self.participant.poll();
            self.pay_debt();
        }
    }

    /// Like [`Pool::refill`], but the bytes are zero. It may collect.
    ///
    /// Use it for a large array. Fresh pages are not cleared again, so it holds up no stop for long,
    /// and a minor collection does not have to scan it.
    ///
    /// # Errors
    ///
    /// As for that method.
    ///
    /// # Safety
    ///
    /// As for that method. Every reference that is stored in the object, even to initialise it, goes
    /// through the [barrier](Self::write_barrier) if the host has one.
    pub unsafe fn zeroed(&mut self, size: usize) -> Result<NonNull<u8>, Error> {
        let contents = self.fill_wanted(Want {
            size,
            is_blank: size > LARGE,
        })?;
        Ok(self.claim_zeroed(size, contents))
    }

    fn fill_wanted(&mut self, want: Want) -> Result<Contents, Error> {
        // The fill does whatever was put off.
        self.debt.take();
        self.last_chance.take();
        self.poll();
        // SAFETY: this is the owner, and a fill ends its reservations.
        let contents = unsafe {
            self.attachment
                .heap
                .0
                .fill(Some(&mut self.participant), self.attachment.member(), want)
        }?;
        // ORDERING: pairs with the heavy fence of a stop. Either that closes the new buffer, or its
        // request is seen here (heap.ring).
        fence::light();
        if self.is_poll_due() {
            self.member().point.close();
        }
        Ok(contents)
    }

    /// Bumps over the first `size` bytes of a buffer that has just been attached.
    pub(super) fn claim(&self, size: usize) -> NonNull<u8> {
        let point = &self.member().point;
        let object = point.next();
        point.advance(object.as_ptr().wrapping_add(size));
        object
    }

    pub(super) fn claim_zeroed(&self, size: usize, contents: Contents) -> NonNull<u8> {
        let object = self.claim(size);
        if contents != Contents::Zero {
            // SAFETY: the bytes are this thread's. More than a chunk is always fresh.
            unsafe { object.write_bytes(0, size) };
        }
        object
    }

    /// Runs `work`, which must not touch the heap, while other threads are free to collect.
    #[inline]
    pub fn blocked<R>(&mut self, work: impl FnOnce() -> R) -> R {
        self.participant.blocked(work)
    }

    /// This thread's membership of the heap's [`world`](Heap::world).
    #[inline]
    pub fn participant(&self) -> &Participant {
        &self.participant
    }

    /// The same, for unstructured blocked regions, stops and handshakes.
    ///
    /// # Safety
    ///
    /// The participant is not replaced. Inside a blocked region the mutator does not allocate.
    #[inline]
    pub unsafe fn participant_mut(&mut self) -> &mut Participant {
        &mut self.participant
    }

    /// [`Heap::collect`], from this thread.
    ///
    /// # Errors
    ///
    /// As that method.
    pub fn collect(&mut self) -> Result<(), Error> {
        self.attachment.heap.0.collect(Some(&mut self.participant))
    }

    /// Runs a minor collection now, or a whole one where there can be no other. It is for tests.
    ///
    /// # Errors
    ///
    /// As for [`collect`](Self::collect).
    pub fn collect_young(&mut self) -> Result<(), Error> {
        let (shared, caller) = self.split();
        shared.pause_now(caller, Pause::Minor { wholesale: false }, |_, _| {})
    }

    /// Runs a minor collection and a short slice of a marking cycle, which it begins if need be, and
    /// says whether the cycle is over. It is for tests.
    ///
    /// # Errors
    ///
    /// As for [`collect`](Self::collect).
    pub fn collect_slice(&mut self) -> Result<Progress, Error> {
        let (shared, caller) = self.split();
        let budget = if cfg!(loom) { 28 } else { 8192 };
        shared.pause_now(
            caller,
            Pause::Slice {
                wholesale: false,
                budget,
            },
            |store, _| match store.cycle.is_active() {
                true => Progress::Unfinished,
                false => Progress::Finished,
            },
        )
    }

    /// Runs `work` with the other mutators stopped and every lock of the heap held, so that it may
    /// fork. `work` must not use the heap.
    pub fn freeze<R>(&mut self, work: impl FnOnce(&mut Stop) -> R) -> R {
        self.attachment.heap.0.freeze(&mut self.participant, work)
    }

    /// [`Heap::walk`], from this thread.
    ///
    /// # Errors
    ///
    /// As that method.
    pub fn walk(&mut self, visit: impl FnMut(NonNull<u8>)) -> Result<(), Error> {
        self.attachment
            .heap
            .0
            .walk(Some(&mut self.participant), visit)
    }

    /// [`Heap::verify`], from this thread.
    ///
    /// # Errors
    ///
    /// As that method.
    pub fn verify(&mut self) -> Result<(), Error> {
        self.attachment.heap.0.verify(Some(&mut self.participant))
    }
}

// SAFETY: the attachment's point is this mutator's alone, and `Shared::fill` attaches enough to it.
unsafe impl<H: Host> Pool for Mutator<H> {
    const ALIGN: usize = H::ALIGN;
    const FLIPS_RUNNING: bool = false;

    #[inline(always)]
    fn point(&self) -> &AllocationPoint {
        &self.member().point
    }

    fn fill(&mut self, size: usize) -> Result<(), Error> {
        self.fill_wanted(Want {
            size,
            is_blank: false,
        })
        .map(drop)
    }
}
