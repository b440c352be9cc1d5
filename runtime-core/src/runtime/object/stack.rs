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
    #[inline(always)]
    pub fn push(self, value: impl Store<Tagged>) -> Result<(), Error> {
        // SAFETY: the value is of this runtime.
        unsafe { self.slots.push(self.resolve(value)?) }
    }

    /// Pushes constant 0 `count` times, as for the locals of a new frame.
    ///
    /// # Errors
    /// As for [`push`](Self::push).
    #[inline]
    pub fn extend(self, count: usize) -> Result<(), Error> {
        self.slots.extend(count)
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
        unsafe { self.slots.set(index, self.resolve(value)?) }
    }

    /// Refuses to grow past `len` values from now on. At first the limit is 2<sup>24</sup>, or 128 MiB.
    pub fn set_limit(self, len: usize) {
        self.slots.set_limit(len);
    }

    #[inline(always)]
    fn resolve(self, value: impl Store<Tagged>) -> Result<Word, Error> {
        match value.resolve(self.mutator) {
            Some(value) => Ok(value.word()),
            None => Err(Error::WrongRuntime),
        }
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
