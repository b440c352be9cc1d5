//! Each thread's stack of tagged values.

use super::tagged::{Tagged, Val};
use super::value::Store;
use crate::runtime::error::Error;
use crate::runtime::layout::Word;
use crate::runtime::roots::Slots;
use crate::runtime::state::Mutator;
use std::fmt;

/// A thread's stack of [tagged values](Val), for an interpreter's operands and frames.
///
/// Every value on it is a root. It grows as needed, lies outside the heap, and lasts as long as its
/// [`Mutator`]. A minor collection looks only at the part that has changed since the last one.
///
/// ```
/// use runtime_core::{Config, Runtime, Str};
///
/// let mut m = Runtime::new(Config::default())?.attach("main")?;
/// m.stack().push(m.alloc_string("kept")?)?;
/// m.stack().push(2.5)?;
/// m.collect()?;
///
/// let stack = m.stack();
/// assert_eq!(stack.pop().unwrap().as_float(), Some(2.5));
/// assert_eq!(stack.get(0).unwrap().downcast::<Str>().unwrap(), "kept");
/// # Ok::<(), runtime_core::Error>(())
/// ```
///
/// The handle borrows the mutator, so fetch it again after a poll.
///
/// ```compile_fail,E0502
/// fn race(m: &mut runtime_core::Mutator) {
///     let stack = m.stack();
///     m.blocked(|| stack.pop());
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Stack<'m> {
    slots: &'m Slots,
    mutator: &'m Mutator,
}

impl Mutator {
    /// This thread's stack of tagged values.
    #[inline(always)]
    pub fn stack(&self) -> Stack<'_> {
        Stack {
            slots: self.stack.slots(),
            mutator: self,
        }
    }
}

impl<'m> Stack<'m> {
    /// The number of values.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.slots.len()
    }

    /// Whether there are no values.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Puts `value` on top.
    ///
    /// # Errors
    /// [`Error::StackOverflow`], [`Error::WrongRuntime`], or [`Error::Heap`] if the system refuses memory.
    /// A thread that uses [frames](Self::frame) may also get [`Error::PollNeeded`].
    #[inline(always)]
    pub fn push(self, value: impl Store<Tagged>) -> Result<(), Error> {
        // SAFETY: the value is of this runtime.
        unsafe { self.slots.push(resolve(value, self.mutator)?) }
            .map_err(|error| self.cannot_grow(error))
    }

    /// Pushes constant 0 `count` times, as for the locals of a new frame.
    ///
    /// # Errors
    /// As for [`push`](Self::push).
    #[inline]
    pub fn extend(self, count: usize) -> Result<(), Error> {
        self.slots
            .extend(count)
            .map_err(|error| self.cannot_grow(error))
    }

    /// Takes the top value off.
    #[inline(always)]
    pub fn pop(self) -> Option<Val<'m>> {
        self.slots.pop().map(|word| self.decode(word))
    }

    /// Drops the values above the first `len`.
    #[inline(always)]
    pub fn truncate(self, len: usize) {
        self.slots.truncate(len);
    }

    /// The value that has `depth` others above it.
    #[inline(always)]
    pub fn peek(self, depth: usize) -> Option<Val<'m>> {
        self.slots.peek(depth).map(|word| self.decode(word))
    }

    /// The value that has `index` others below it.
    #[inline(always)]
    pub fn get(self, index: usize) -> Option<Val<'m>> {
        self.slots.get(index).map(|word| self.decode(word))
    }

    /// Replaces the value that has `index` others below it.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`] or [`Error::WrongRuntime`].
    #[inline(always)]
    pub fn set(self, index: usize, value: impl Store<Tagged>) -> Result<(), Error> {
        // SAFETY: the value is of this runtime.
        unsafe { self.slots.set(index, resolve(value, self.mutator)?) }
    }

    /// The `len` values from index `start`, such as the registers of a call. A frame is faster to use
    /// than the stack, because the compiler can keep all of it in registers.
    ///
    /// The stack's memory cannot move while there may be frames. So the next push that needs more
    /// memory may fail with [`Error::PollNeeded`], and leave the growth to the poll that it makes due.
    ///
    /// ```
    /// # let m = runtime_core::Runtime::new(Default::default())?.attach("main")?;
    /// m.stack().extend(5)?;
    /// let registers = m.stack().frame(2, 3)?;
    /// registers.set(1, 7)?;
    /// assert_eq!(m.stack().get(3).unwrap().as_int(), Some(7));
    /// # Ok::<(), runtime_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::OutOfBounds`].
    #[inline(always)]
    pub fn frame(self, start: usize, len: usize) -> Result<Frame<'m>, Error> {
        Ok(Frame {
            first: self.slots.lend(start, len)?,
            len,
            mutator: self.mutator,
        })
    }

    /// Refuses to grow past `len` values from now on. At first the limit is 2<sup>24</sup>, or 128 MiB.
    pub fn set_limit(self, len: usize) {
        self.slots.set_limit(len);
    }

    #[cold]
    fn cannot_grow(self, error: Error) -> Error {
        if error == Error::PollNeeded {
            self.mutator.heap.participant().request_poll();
        }
        error
    }

    /// `word` has just been read from the stack.
    #[inline(always)]
    fn decode(self, word: Word) -> Val<'m> {
        // SAFETY: the stack has only values of this runtime, which the collector keeps up to date.
        unsafe { Val::from_word(word, self.mutator) }
    }
}

impl fmt::Debug for Stack<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries((0..).map_while(|index| self.get(index)))
            .finish()
    }
}

/// Some adjacent values of a [`Stack`], from [`Stack::frame`].
///
/// If they are popped meanwhile it stays safe to use, and sees whatever is pushed in their place.
/// It cannot be kept across a poll, at which the stack's memory may move.
///
/// ```compile_fail,E0502
/// fn stale(m: &mut runtime_core::Mutator) -> bool {
///     let frame = m.stack().frame(0, 1).unwrap();
///     m.poll();
///     frame.get(0).is_some()
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Frame<'m> {
    /// Each slot has been written since the last pause, or was traced in it.
    first: *mut Word,
    len: usize,
    mutator: &'m Mutator,
}

impl<'m> Frame<'m> {
    /// The value at `index` in the frame.
    #[inline(always)]
    pub fn get(self, index: usize) -> Option<Val<'m>> {
        // SAFETY: the memory stays in place for `'m`, and the slot holds a value of this runtime.
        (index < self.len)
            .then(|| unsafe { Val::from_word(self.first.add(index).read(), self.mutator) })
    }

    /// Replaces the value at `index` in the frame.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`] or [`Error::WrongRuntime`].
    #[inline(always)]
    pub fn set(self, index: usize, value: impl Store<Tagged>) -> Result<(), Error> {
        let (word, length) = (resolve(value, self.mutator)?, self.len);
        if index >= length {
            return Err(Error::OutOfBounds { index, length });
        }
        // SAFETY: the memory stays in place for `'m`, and the next pause will trace this part of it.
        unsafe { self.first.add(index).write(word) };
        Ok(())
    }
}

impl fmt::Debug for Frame<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries((0..).map_while(|index| self.get(index)))
            .finish()
    }
}

#[inline(always)]
fn resolve(value: impl Store<Tagged>, mutator: &Mutator) -> Result<Word, Error> {
    match value.resolve(mutator) {
        Some(value) => Ok(value.word()),
        None => Err(Error::WrongRuntime),
    }
}
