//! Tagged values, for dynamically typed languages.

use super::reference::Ref;
use super::root::Root;
use super::value::{Assign, Value, never_erased, sealed};
use crate::runtime::class::Managed;
use crate::runtime::error::{Error, wrong_runtime};
use crate::runtime::layout::{Bits, Type, Word};
use crate::runtime::state::Mutator;
use std::fmt;

/// The type of a field or element that holds a [`Val`], in 64 bits. It starts as constant 0.
#[derive(Debug)]
pub enum Tagged {}

/// A tagged value: a float, a 32-bit integer, one of 256 constants, or a reference.
///
/// It borrows the mutator, as a [`Ref`] does. To keep it across a collection, put it in a [`Tagged`]
/// field or element, on the thread's [`Stack`](crate::Stack), or in a [`ValRoot`].
///
/// ```
/// use runtime_core::{Config, Runtime, Str, Tagged, Val, class};
///
/// const NIL: Val = Val::constant(0);
///
/// class! {
///     struct Variable { value: Tagged }
/// }
///
/// let runtime = Runtime::new(Config::default())?;
/// let m = runtime.attach("main")?;
/// let variable = m.alloc(&runtime.class::<Variable>()?)?;
/// assert!(variable.get(Variable::value).is(NIL));
/// variable.set(Variable::value, 1.5);
/// assert_eq!(variable.get(Variable::value).as_float(), Some(1.5));
/// variable.set(Variable::value, m.alloc_string("text")?);
/// assert!(variable.get(Variable::value).downcast::<Str>().is_some());
/// # Ok::<(), runtime_core::Error>(())
/// ```
///
/// ```compile_fail,E0502
/// fn stale(m: &mut runtime_core::Mutator) -> bool {
///     let stale = m.stack().pop().unwrap();
///     m.poll();
///     stale.as_object().is_some()
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Val<'m> {
    word: Word,
    /// Present if it is a reference. It is never stored in the heap, and where the compiler can see
    /// that there is one mutator it takes no register.
    mutator: Option<&'m Mutator>,
}

/// A [`Val`], taken apart for `match`.
#[derive(Clone, Copy, Debug)]
pub enum Unpacked<'m> {
    /// From [`Val::float`].
    Float(f64),
    /// From [`Val::int`].
    Int(i32),
    /// From [`Val::constant`].
    Constant(u8),
    /// From a [`Ref`].
    Object(Ref<'m>),
}

impl<'m> Val<'m> {
    #[inline(always)]
    const fn immediate(word: Word) -> Self {
        Self {
            word,
            mutator: None,
        }
    }

    /// # Safety
    /// If `word` is a reference, it is the present address of an object in `mutator`'s runtime.
    #[inline(always)]
    pub(crate) unsafe fn from_word(word: Word, mutator: &'m Mutator) -> Self {
        Self {
            word,
            mutator: Some(mutator),
        }
    }

    #[inline(always)]
    pub(crate) fn word(self) -> Word {
        self.word
    }

    /// Any float. A NaN stays a NaN, but may lose its sign and payload.
    #[inline(always)]
    pub const fn float(value: f64) -> Self {
        Self::immediate(Word::float(value))
    }

    /// An integer, which is distinct from the float of the same value.
    #[inline(always)]
    pub const fn int(value: i32) -> Self {
        Self::immediate(Word::int(value))
    }

    /// A constant that the host gives a meaning, such as nil or true.
    #[inline(always)]
    pub const fn constant(number: u8) -> Self {
        Self::immediate(Word::constant(number))
    }

    /// The float, if it is one.
    #[inline(always)]
    pub fn as_float(self) -> Option<f64> {
        self.word.as_float()
    }

    /// The integer, if it is one.
    #[inline(always)]
    pub fn as_int(self) -> Option<i32> {
        self.word.as_int()
    }

    /// The constant's number, if it is one.
    #[inline(always)]
    pub fn as_constant(self) -> Option<u8> {
        self.word.as_constant()
    }

    /// The object, if it is a reference.
    #[inline(always)]
    pub fn as_object(self) -> Option<Ref<'m>> {
        let object = self.word.object()?;
        // SAFETY: only `from_word` makes a reference, which has its mutator.
        Some(unsafe { Ref::new(object, self.mutator.unwrap_unchecked()) })
    }

    /// The object, if it is a reference to a `T`.
    #[inline(always)]
    pub fn downcast<T: Managed>(self) -> Option<Ref<'m, T>> {
        self.as_object()?.downcast()
    }

    /// Whichever of the four it is.
    #[inline(always)]
    pub fn unpack(self) -> Unpacked<'m> {
        (self.as_float().map(Unpacked::Float))
            .or_else(|| self.as_object().map(Unpacked::Object))
            .or_else(|| self.as_int().map(Unpacked::Int))
            .unwrap_or(Unpacked::Constant(self.word.bits() as u8))
    }

    /// Whether both have the same bits: the same object, constant or integer, or a float with the same
    /// sign and payload.
    #[inline(always)]
    pub fn is(self, other: Val<'_>) -> bool {
        self.word.bits() == other.word.bits()
    }

    /// Keeps the value across collections.
    ///
    /// # Panics
    /// As for [`Ref::root`].
    #[inline]
    pub fn root(self) -> ValRoot {
        ValRoot(match self.as_object() {
            Some(object) => Rooted::Object(object.root()),
            None => Rooted::Immediate(self.word.bits()),
        })
    }
}

/// Constant 0.
impl Default for Val<'_> {
    #[inline]
    fn default() -> Self {
        Self::constant(0)
    }
}

impl From<f64> for Val<'_> {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self::float(value)
    }
}

impl From<i32> for Val<'_> {
    #[inline(always)]
    fn from(value: i32) -> Self {
        Self::int(value)
    }
}

impl<'m, T: Managed> From<Ref<'m, T>> for Val<'m> {
    #[inline(always)]
    fn from(object: Ref<'m, T>) -> Self {
        // SAFETY: a `Ref` is a present address.
        unsafe { Self::from_word(Word::reference(object.object), object.mutator) }
    }
}

impl fmt::Debug for Val<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.unpack().fmt(f)
    }
}

/// Keeps a [`Val`] across collections, as a [`Root`] keeps a [`Ref`]. The default is constant 0.
#[derive(Clone, Debug)]
pub struct ValRoot(Rooted);

#[derive(Clone, Debug)]
enum Rooted {
    /// The bits of a word that is not a reference.
    Immediate(u64),
    Object(Root),
}

impl ValRoot {
    /// The value, with any object at its present address.
    ///
    /// # Panics
    /// If it is an object of another runtime than `mutator`'s.
    #[inline]
    #[track_caller]
    pub fn get<'m>(&self, mutator: &'m Mutator) -> Val<'m> {
        let Some(value) = sealed::Store::resolve(self, mutator) else {
            wrong_runtime()
        };
        value
    }

    /// Holds `value` from now on. Clones keep the value that they had.
    #[inline]
    pub fn set<'m>(&mut self, value: impl Into<Val<'m>>) {
        *self = value.into().root();
    }
}

impl Default for ValRoot {
    fn default() -> Self {
        Val::default().root()
    }
}

impl sealed::Sealed for Tagged {}

impl Value for Tagged {
    const TYPE: Type = Type::Tagged;
    type Read<'m> = Val<'m>;
    type Raw = Bits;
    never_erased!();

    #[inline(always)]
    fn encode(value: Val<'_>) -> Bits {
        value.word.0
    }

    #[inline(always)]
    unsafe fn decode(raw: Bits, mutator: &Mutator) -> Val<'_> {
        // SAFETY: the caller's promise.
        unsafe { Val::from_word(Word(raw), mutator) }
    }

    #[inline(always)]
    fn referent(value: Self::Read<'_>) -> Option<Ref<'_>> {
        value.as_object()
    }
}

impl sealed::Store<Tagged> for Val<'_> {
    #[inline(always)]
    fn resolve(self, mutator: &Mutator) -> Option<Val<'_>> {
        let is_ours = self.mutator.is_none_or(|own| own.shares_runtime(mutator));
        // SAFETY: a reference is of this runtime, where nothing moves while either mutator is borrowed.
        (is_ours || self.word.object().is_none())
            .then(|| unsafe { Val::from_word(self.word, mutator) })
    }
}

impl sealed::Store<Tagged> for f64 {
    #[inline(always)]
    fn resolve(self, _: &Mutator) -> Option<Val<'_>> {
        Some(self.into())
    }
}

impl sealed::Store<Tagged> for i32 {
    #[inline(always)]
    fn resolve(self, _: &Mutator) -> Option<Val<'_>> {
        Some(self.into())
    }
}

impl<T: Managed> sealed::Store<Tagged> for Ref<'_, T> {
    #[inline(always)]
    fn resolve(self, mutator: &Mutator) -> Option<Val<'_>> {
        self.lend_to(mutator).map(Val::from)
    }
}

impl<T: Managed> sealed::Store<Tagged> for &Root<T> {
    #[inline(always)]
    fn resolve(self, mutator: &Mutator) -> Option<Val<'_>> {
        self.try_get(mutator).map(Val::from)
    }
}

impl sealed::Store<Tagged> for &ValRoot {
    #[inline(always)]
    fn resolve(self, mutator: &Mutator) -> Option<Val<'_>> {
        match &self.0 {
            &Rooted::Immediate(bits) => Some(Val::immediate(Word::immediate(bits))),
            Rooted::Object(root) => root.try_get(mutator).map(Val::from),
        }
    }
}

impl Assign<Tagged> for Val<'_> {}
impl Assign<Tagged> for &ValRoot {}
