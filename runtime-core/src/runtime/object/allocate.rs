//! Allocation, written once for the calls that may collect and for those that never do.

use super::class::Class;
use super::reference::Ref;
use crate::runtime::class::Managed;
use crate::runtime::error::{ClassName, Error};
use crate::runtime::layout::{ClassWord, Header, RawHeader, Sequence, Type, size_with};
use crate::runtime::state::Mutator;
use alloc_point::Pool;
use std::ops::Deref;
use std::ptr::NonNull;

/// The heap never moves a larger object, and can give it pages that are zero already.
const LARGE: usize = 32 << 10;
/// A pass over more bytes than this would hold up a stop for long enough to notice.
const LONG: usize = 256 << 10;

/// `&mut Mutator`, which may collect, or `&Mutator`, which never does.
pub(crate) trait Allocator<'m>: Deref<Target = Mutator> {
    /// The slow path: `size` bytes, which are zero if `zeroed`. That is only for a large object.
    ///
    /// # Safety
    /// `size` is aligned, and the caller makes the bytes an object before any poll.
    unsafe fn refill(&mut self, size: usize, zeroed: bool) -> Result<NonNull<u8>, Error>;

    /// Runs `work`, which goes over `bytes` outside the heap. If it can, it lets other threads collect
    /// during a long pass.
    #[inline(always)]
    fn pass_over<R>(&mut self, _bytes: usize, work: impl FnOnce() -> R) -> R {
        work()
    }

    /// Like `pass_over`, for `work` that initialises `bytes` of `object`, which stays in place.
    ///
    /// # Safety
    /// `object` is fresh, and valid apart from those bytes, which the collector never reads.
    #[inline(always)]
    unsafe fn fill(
        &mut self,
        _object: NonNull<Header>,
        _bytes: usize,
        work: impl FnOnce(),
    ) -> Result<(), Error> {
        work();
        Ok(())
    }

    fn into_mutator(self) -> &'m Mutator;
}

impl<'m> Allocator<'m> for &'m Mutator {
    #[inline(always)]
    unsafe fn refill(&mut self, size: usize, zeroed: bool) -> Result<NonNull<u8>, Error> {
        // SAFETY: the same contract.
        unsafe { self.take(size, zeroed) }
    }

    #[inline(always)]
    fn into_mutator(self) -> &'m Mutator {
        self
    }
}

impl<'m> Allocator<'m> for &'m mut Mutator {
    #[inline(always)]
    unsafe fn refill(&mut self, size: usize, zeroed: bool) -> Result<NonNull<u8>, Error> {
        // SAFETY: the same contract.
        unsafe { self.poll_and_take(size, zeroed) }
    }

    #[inline(always)]
    fn pass_over<R>(&mut self, bytes: usize, work: impl FnOnce() -> R) -> R {
        let _blocked = (bytes > LONG).then(|| Blocked::enter(self));
        work()
    }

    #[inline(always)]
    unsafe fn fill(
        &mut self,
        object: NonNull<Header>,
        bytes: usize,
        work: impl FnOnce(),
    ) -> Result<(), Error> {
        // SAFETY: it is an object. If it is long then it is large, and never moves.
        let _root = (bytes > LONG)
            .then(|| unsafe { <Ref>::new(object, self) }.try_root())
            .transpose()?;
        self.pass_over(bytes, work);
        Ok(())
    }

    #[inline(always)]
    fn into_mutator(self) -> &'m Mutator {
        self
    }
}

/// A blocked region as a guard, so that the work inside needs no second copy for the short case.
struct Blocked<'a>(&'a mut Mutator);

impl<'a> Blocked<'a> {
    #[cold]
    fn enter(mutator: &'a mut Mutator) -> Self {
        // SAFETY: the participant is not replaced, and the guard holds the mutator until the region ends.
        unsafe { mutator.heap.participant_mut() }.enter_blocked();
        Self(mutator)
    }
}

impl Drop for Blocked<'_> {
    #[cold]
    fn drop(&mut self) {
        // SAFETY: the participant is not replaced.
        unsafe { self.0.heap.participant_mut() }.leave_blocked();
    }
}

impl Mutator {
    /// # Safety
    /// As for [`Allocator::refill`].
    #[cold]
    #[inline(never)]
    unsafe fn take(&self, size: usize, zeroed: bool) -> Result<NonNull<u8>, Error> {
        // SAFETY: the same contract.
        let bytes = unsafe {
            if zeroed {
                self.heap.take_zeroed(size)
            } else {
                self.heap.take(size)
            }
        };
        self.shortage.judge(size, bytes)
    }

    /// # Safety
    /// As for [`Allocator::refill`].
    #[cold]
    #[inline(never)]
    unsafe fn poll_and_take(&mut self, size: usize, zeroed: bool) -> Result<NonNull<u8>, Error> {
        self.poll_slow();
        // SAFETY: the same contract, and this heap stops threads only at polls.
        self.refill_with(|heap| unsafe {
            if zeroed {
                heap.zeroed(size)
            } else {
                heap.refill(size)
            }
        })
    }

    /// Allocates an object whose fields are zero or null, and whose tail, if it has one, is empty. It
    /// may collect.
    ///
    /// # Errors
    /// [`Error::Heap`] or [`Error::WrongRuntime`], or [`Error::WrongClass`] for a class of arrays or
    /// strings.
    #[inline(always)]
    pub fn new_object<T: Managed>(&mut self, class: &Class<T>) -> Result<Ref<'_, T>, Error> {
        new_instance(self, class)
    }

    /// Like [`new_object`](Self::new_object), but it never collects, so every [`Ref`] stays good.
    ///
    /// Instead it makes a poll [due](Self::is_poll_due). Other threads may be waiting for that poll,
    /// and garbage is not freed until then.
    ///
    /// ```
    /// use runtime_core::{Class, Config, Error, Mutator, Ref, Runtime, class};
    ///
    /// class! {
    ///     struct Node { left: Node, right: Node }
    /// }
    ///
    /// fn build<'m>(m: &'m Mutator, nodes: &Class<Node>, depth: u32) -> Result<Ref<'m, Node>, Error> {
    ///     let node = m.alloc(nodes)?;
    ///     if depth > 0 {
    ///         node.set(Node::left, build(m, nodes, depth - 1)?);
    ///         node.set(Node::right, build(m, nodes, depth - 1)?);
    ///     }
    ///     Ok(node)
    /// }
    ///
    /// let runtime = Runtime::new(Config::default())?;
    /// let (nodes, mut m) = (runtime.class::<Node>()?, runtime.attach("main")?);
    /// let tree = m.retry(|m| Ok(build(m, &nodes, 5)?.root()))?;
    /// assert!(tree.get(&m).get(Node::left).is_some());
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Also [`Error::PollNeeded`] when there is no room without a collection. [`Error::Heap`] means
    /// that a poll would not help. To repeat a step that allocates much, use [`retry`](Self::retry),
    /// which can tell when the whole of it will never fit.
    #[inline(always)]
    pub fn alloc<T: Managed>(&self, class: &Class<T>) -> Result<Ref<'_, T>, Error> {
        new_instance(self, class)
    }

    /// Like [`new_object`](Self::new_object), with `length` zeros or nulls in the object's tail.
    ///
    /// # Errors
    /// Also [`Error::TooLong`], or [`Error::BadTail`] if the class has none.
    #[inline]
    pub fn new_object_with_tail<T: Managed>(
        &mut self,
        class: &Class<T>,
        length: usize,
    ) -> Result<Ref<'_, T>, Error> {
        new_with_tail(self, class, length)
    }

    /// Like [`new_object_with_tail`](Self::new_object_with_tail), but it never collects.
    ///
    /// # Errors
    /// Also [`Error::PollNeeded`], as for [`alloc`](Self::alloc).
    #[inline]
    pub fn alloc_with_tail<T: Managed>(
        &self,
        class: &Class<T>,
        length: usize,
    ) -> Result<Ref<'_, T>, Error> {
        new_with_tail(self, class, length)
    }

    /// Polls and runs `step`, and runs it again each time that it fails with [`Error::PollNeeded`].
    /// [`alloc`](Self::alloc) has an example.
    ///
    /// A step should allocate before it changes anything, since it may run several times.
    ///
    /// # Errors
    /// Any other error of `step`. That is [`Error::Heap`] if all that one run allocates does not fit.
    #[inline]
    pub fn retry<R>(
        &mut self,
        mut step: impl FnMut(&Self) -> Result<R, Error>,
    ) -> Result<R, Error> {
        loop {
            self.poll();
            self.shortage.is_in_step = true;
            let result = step(self);
            self.shortage.is_in_step = false;
            match result {
                // If no poll is due, the error is another mutator's.
                Err(Error::PollNeeded) if self.is_poll_due() => {}
                result => return result,
            }
        }
    }
}

#[inline(always)]
fn new_instance<'m, T: Managed>(
    from: impl Allocator<'m>,
    class: &Class<T>,
) -> Result<Ref<'m, T>, Error> {
    // SAFETY: this heap stops threads only at polls. The class is this runtime's and has this size,
    // which the writes cover, and zeros are valid fields.
    unsafe {
        if let Some(size) = class.fast_size(from.model())
            && let Some(bytes) = from.heap.bump_shared(size)
        {
            bytes.cast().write(class.header);
            clear(bytes, size_of::<Header>(), size);
            return Ok(Ref::new(bytes.cast(), from.into_mutator()));
        }
    }
    new_instance_slow(from, class)
}

/// It does the whole job, so that the caller keeps nothing in registers for it.
#[cold]
#[inline(never)]
fn new_instance_slow<'m, T: Managed>(
    mut from: impl Allocator<'m>,
    class: &Class<T>,
) -> Result<Ref<'m, T>, Error> {
    if from.runtime != class.runtime {
        return Err(Error::WrongRuntime);
    }
    let size @ 1.. = class.instance_size else {
        return Err(class
            .data()
            .is_not(ClassName::Rust(|| "a class of instances")));
    };
    // SAFETY: the class is this runtime's and has this size, and zeros are valid fields.
    unsafe {
        let object = new_zeroed(&mut from, class.header, size)?;
        Ok(Ref::new(object, from.into_mutator()))
    }
}

#[inline(always)]
fn new_with_tail<'m, T: Managed>(
    mut from: impl Allocator<'m>,
    class: &Class<T>,
    length: usize,
) -> Result<Ref<'m, T>, Error> {
    if from.runtime != class.runtime {
        return Err(Error::WrongRuntime);
    }
    let Some(tail) = class.tail else {
        return Err(Error::BadTail(class.name().into()));
    };
    let size = checked_size(class.instance_size, length, tail.element)?;
    // SAFETY: the class is this runtime's, zeros are valid fields and elements, and the length gives
    // the object its size before any poll.
    unsafe {
        let object = new_zeroed(&mut from, class.header, size)?;
        object
            .byte_add(tail.length_offset)
            .cast()
            .write(length as u32);
        Ok(Ref::new(object, from.into_mutator()))
    }
}

/// Allocates an array or string whose length field is `stored_length`.
///
/// # Safety
/// That field and `class` describe `length` elements. Unless they are to be `zeroed`, they are not
/// traced, and the caller initialises them.
#[inline(always)]
pub(super) unsafe fn new_sequence<'m>(
    from: &mut impl Allocator<'m>,
    class: ClassWord,
    (length, element): (usize, Type),
    stored_length: u32,
    zeroed: bool,
) -> Result<NonNull<Header>, Error> {
    let (header, size) = (
        RawHeader::fresh(class),
        checked_size(size_of::<Sequence>(), length, element)?,
    );
    // SAFETY: the writes lie within `size`, and the length gives the object that size before any poll.
    unsafe {
        let object = if zeroed {
            new_zeroed(from, header, size)?
        } else {
            let bytes = new_bytes(from, size)?;
            bytes.cast().write(header);
            // Padded kernels read the last word whole. With no elements, it is overwritten next.
            clear(bytes, size - size_of::<u64>(), size);
            bytes.cast()
        };
        let sequence = object.cast::<Sequence>().as_ptr();
        (&raw mut (*sequence).length).write(stored_length);
        (&raw mut (*sequence).hash).write(0);
        Ok(object)
    }
}

#[inline(always)]
fn checked_size(start: usize, length: usize, element: Type) -> Result<usize, Error> {
    match length {
        ..=Sequence::MAX_LENGTH => Ok(size_with(start, length, element)),
        _ => Err(Error::TooLong(length)),
    }
}

/// A header, and zeros up to `size`.
///
/// # Safety
/// As for [`Allocator::refill`].
#[inline(always)]
pub(crate) unsafe fn new_zeroed<'m>(
    from: &mut impl Allocator<'m>,
    header: RawHeader,
    size: usize,
) -> Result<NonNull<Header>, Error> {
    // SAFETY: the same contract, and the writes lie within `size`.
    unsafe {
        let bytes = if size > LARGE {
            from.refill(size, true)?
        } else {
            new_bytes(from, size).inspect(|&bytes| clear(bytes, size_of::<Header>(), size))?
        };
        bytes.cast().write(header);
        Ok(bytes.cast())
    }
}

/// # Safety
/// As for [`Allocator::refill`].
#[inline(always)]
unsafe fn new_bytes<'m>(from: &mut impl Allocator<'m>, size: usize) -> Result<NonNull<u8>, Error> {
    // SAFETY: the same contract, and this heap stops threads only at polls.
    unsafe {
        match from.heap.bump_shared(size) {
            Some(bytes) => Ok(bytes),
            None => from.refill(size, false),
        }
    }
}

/// # Safety
/// The bytes from `start` to `end` are the caller's to write.
#[inline(always)]
unsafe fn clear(object: NonNull<u8>, start: usize, end: usize) {
    // SAFETY: the caller's promise.
    unsafe { object.add(start).write_bytes(0, end - start) }
}
