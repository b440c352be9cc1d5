//! Interned strings.

use crate::runtime::error::Error;
use crate::runtime::weak::{Address, Tables, TextHash};
use crate::{Mutator, Ref, Str};
use intrinsics::{Text, latin1};

impl Mutator {
    /// The runtime's one interned string with this text, so that [`Ref::is`] can compare texts.
    ///
    /// The table does not keep its strings alive. It never collects, and it allocates only if the
    /// string is new or is not ASCII.
    ///
    /// ```
    /// # let m = runtime_core::Runtime::new(Default::default())?.attach("main")?;
    /// let name = m.intern("length")?;
    /// let joined = m.alloc_string("len")?.concat(m.alloc_string("gth")?)?;
    /// assert!(!joined.is(name) && joined.intern()?.is(name));
    /// # Ok::<(), runtime_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`alloc_string`](Self::alloc_string).
    pub fn intern(&self, text: &str) -> Result<Ref<'_, Str>, Error> {
        let (strings, bytes) = (&self.model().weak.strings, text.as_bytes());
        if latin1::count_ascii(bytes) != bytes.len() {
            return self.alloc_string(text)?.intern();
        }
        let hash = strings.hash(bytes);
        let matches = |it: Ref<'_, Str>| matches!(it.text(), Text::Latin1(it) if *it == *bytes);
        // SAFETY: both addresses come from the table.
        unsafe {
            match strings.find(hash, |it| self.interned(it).is_some_and(matches)) {
                Some(string) => Ok(Ref::new(string.header(), self)),
                None => self.alloc_string(text)?.intern_with(hash),
            }
        }
    }

    /// The string, unless it is dead. Until marking is complete, using it is enough to revive it.
    ///
    /// # Safety
    /// `string` is in this runtime's table.
    #[inline]
    unsafe fn interned(&self, string: Address) -> Option<Ref<'_, Str>> {
        // SAFETY: a string leaves the table before it is swept.
        unsafe {
            let is_dead = self.model().weak.may_hold_dead() && !self.heap.is_reached(string.0);
            (!is_dead).then(|| Ref::new(string.header(), self))
        }
    }
}

impl Ref<'_, Str> {
    /// The [interned](Mutator::intern) string with this text, which is this one if there was none.
    ///
    /// # Errors
    /// [`Error::Heap`] if the system has no memory for the table to grow.
    pub fn intern(self) -> Result<Self, Error> {
        let strings = &self.mutator.model().weak.strings;
        // Equal texts have the same encoding, since a string is Latin-1 whenever it can be.
        self.intern_with(match self.text() {
            Text::Latin1(bytes) => strings.hash(&bytes),
            Text::Utf16(units) => strings.hash(&units),
        })
    }

    #[inline]
    fn intern_with(self, hash: TextHash) -> Result<Self, Error> {
        let (mutator, strings) = (self.mutator, &self.mutator.model().weak.strings);
        // SAFETY: the address comes from the table.
        let matches = |it| unsafe { mutator.interned(it) } == Some(self);
        match strings.find_or_add(hash, matches, self.object.into())? {
            // SAFETY: it has just matched.
            Some(string) => Ok(unsafe { Ref::new(string.header(), mutator) }),
            None => {
                mutator.charge(Tables::ENTRY_COST);
                Ok(self)
            }
        }
    }
}
