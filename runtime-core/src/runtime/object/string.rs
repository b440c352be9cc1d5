//! Compact strings.

use super::allocate::{Allocator, new_sequence};
use super::place::cell;
use super::reference::Ref;
use super::slice::bounds;
use crate::runtime::class::Str;
use crate::runtime::error::Error;
use crate::runtime::layout::{ClassWord, Extent, Sequence, Type};
use crate::runtime::state::Mutator;
use intrinsics::{Element, Padded, PaddedStr, Racy, Text, array, latin1};
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::mem::{MaybeUninit, offset_of};
use std::ops::RangeBounds;

/// In UTF-8, every character above U+00FF starts with a byte from here up.
const FIRST_WIDE_LEAD: u8 = 0xC4;
/// Likewise for the characters that need a surrogate pair.
const FIRST_PAIR_LEAD: u8 = 0xF0;

impl Mutator {
    /// Allocates a string. It may collect.
    ///
    /// ```
    /// use runtime_core::{Config, Runtime, intrinsics::Text};
    ///
    /// let mut m = Runtime::new(Config::default())?.attach("main")?;
    /// let word = m.new_string("café")?;
    /// assert!(matches!(word.text(), Text::Latin1(_)));
    /// assert_eq!(word.text().index_of_char('é' as i32, 0), Some(3));
    /// # Ok::<(), runtime_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Error::Heap`] or [`Error::TooLong`].
    #[inline]
    pub fn new_string(&mut self, text: &str) -> Result<Ref<'_, Str>, Error> {
        from_utf8(self, text)
    }

    /// Like [`new_string`](Self::new_string), but it never collects.
    ///
    /// # Errors
    /// Also [`Error::PollNeeded`], as for [`alloc`](Self::alloc).
    #[inline]
    pub fn alloc_string(&self, text: &str) -> Result<Ref<'_, Str>, Error> {
        from_utf8(self, text)
    }

    /// Allocates a string from Latin-1 or UTF-16, which may have unpaired surrogates. It may
    /// collect.
    ///
    /// # Errors
    /// As for [`new_string`](Self::new_string).
    pub fn new_string_from_units(
        &mut self,
        text: intrinsics::Str<'_>,
    ) -> Result<Ref<'_, Str>, Error> {
        from_units(self, text)
    }

    /// Like [`new_string_from_units`](Self::new_string_from_units), but it never collects.
    ///
    /// # Errors
    /// As for [`alloc_string`](Self::alloc_string).
    pub fn alloc_string_from_units(
        &self,
        text: intrinsics::Str<'_>,
    ) -> Result<Ref<'_, Str>, Error> {
        from_units(self, text)
    }
}

#[inline(always)]
fn from_utf8<'m>(mut from: impl Allocator<'m>, text: &str) -> Result<Ref<'m, Str>, Error> {
    match from.pass_over(text.len(), || latin1::count_ascii(text.as_bytes())) == text.len() {
        true => copy(from, text.as_bytes()),
        false => transcode(from, text),
    }
}

#[inline(never)]
fn transcode<'m>(mut from: impl Allocator<'m>, text: &str) -> Result<Ref<'m, Str>, Error> {
    let (chars, highest) = from.pass_over(text.len(), || {
        (text.chars().count(), text.bytes().fold(0, u8::max))
    });
    match highest {
        ..FIRST_WIDE_LEAD => collect(from, chars, text.chars().map(|unit| unit as u8)),
        FIRST_WIDE_LEAD..FIRST_PAIR_LEAD => {
            collect(from, chars, text.chars().map(|unit| unit as u16))
        }
        FIRST_PAIR_LEAD.. => {
            let pairs = || text.bytes().filter(|&byte| byte >= FIRST_PAIR_LEAD).count();
            let units = chars + from.pass_over(text.len(), pairs);
            collect(from, units, text.encode_utf16())
        }
    }
}

#[inline(always)]
fn from_units<'m>(
    mut from: impl Allocator<'m>,
    text: intrinsics::Str<'_>,
) -> Result<Ref<'m, Str>, Error> {
    let units = match text {
        Text::Latin1(bytes) => return copy(from, bytes),
        Text::Utf16(units) => units,
    };
    if from.pass_over(size_of_val(units), || {
        units.iter().fold(0, |all, unit| all | unit)
    }) > 0xFF
    {
        return copy(from, units);
    }
    build(from, units.len(), |blank| {
        _ = latin1::compress(units, racy(blank)).expect(FITS)
    })
}

const FITS: &str = "the string was made long enough";

/// Unlike `memcpy`, the kernel copies a short string with no call and no branch on its length.
#[inline(always)]
fn copy<'m, U: Element>(from: impl Allocator<'m>, units: &[U]) -> Result<Ref<'m, Str>, Error> {
    build(from, units.len(), |blank| {
        array::copy(units, racy(blank)).expect(FITS)
    })
}

/// `units` has `length` items.
#[inline(always)]
fn collect<'m, U>(
    from: impl Allocator<'m>,
    length: usize,
    units: impl Iterator<Item = U>,
) -> Result<Ref<'m, Str>, Error> {
    build(from, length, |blank| {
        blank
            .iter_mut()
            .zip(units)
            .for_each(|(to, unit)| _ = to.write(unit))
    })
}

/// A destination for the kernels, which must not be read.
#[inline(always)]
fn racy<U: Element>(blank: &mut [MaybeUninit<U>]) -> Racy<'_, U> {
    // SAFETY: the units are aligned and exclusive, and are only written.
    unsafe { Racy::from_raw_parts(blank.as_mut_ptr().cast(), blank.len()) }
}

/// `U` is `u8` or `u16`, and `fill` initialises every unit.
#[inline(always)]
fn build<'m, U>(
    mut from: impl Allocator<'m>,
    length: usize,
    fill: impl FnOnce(&mut [MaybeUninit<U>]),
) -> Result<Ref<'m, Str>, Error> {
    let unit = if size_of::<U>() == 1 {
        Type::Byte
    } else {
        Type::Char
    };
    let extent = Extent::new(length, unit).0;
    // SAFETY: the extent describes the units, which are this thread's alone until they are filled.
    unsafe {
        let object = new_sequence(&mut from, ClassWord::STR, (length, unit), extent, false)?;
        let blank = std::slice::from_raw_parts_mut(Sequence::elements(object), length);
        from.fill(object, size_of_val(blank), || fill(blank))?;
        Ok(Ref::new(object, from.into_mutator()))
    }
}

impl<'m> Ref<'m, Str> {
    /// The units, with the kernels of [`intrinsics`] as methods.
    #[inline(always)]
    pub fn text(self) -> PaddedStr<'m> {
        // SAFETY: the units are aligned, immutable and in place for `'m`. The object's last word
        // is initialised, and the heap keeps more than the padding readable after it.
        unsafe {
            let (extent, object) = (Extent(Sequence::length(self.object)), self.object);
            match extent.unit() {
                Type::Byte => Text::Latin1(Padded::from_raw_parts(
                    Sequence::elements(object),
                    extent.units(),
                )),
                _ => Text::Utf16(Padded::from_raw_parts(
                    Sequence::elements(object),
                    extent.units(),
                )),
            }
        }
    }

    /// The number of UTF-16 code units, as in Java.
    #[inline(always)]
    pub fn len(self) -> usize {
        // SAFETY: it is a string.
        Extent(unsafe { Sequence::length(self.object) }).units()
    }

    /// Whether there are no units.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Java's `String.hashCode`, which the string remembers.
    #[inline(always)]
    pub fn hash_code(self) -> i32 {
        // SAFETY: a string has this field, and every access to it is here.
        let cache = unsafe { cell::<i32>(self.slot(offset_of!(Sequence, hash))) };
        let mask = self.mutator.model().hash_mask;
        // Racing threads store the same value.
        match cache.load_plain() {
            0 => {
                let hash = self.text().hash_code();
                cache.store_plain(hash ^ mask);
                hash
            }
            masked => masked ^ mask,
        }
    }

    /// A new string: this one, and then `other`. It copies each unit once, and never collects.
    ///
    /// It does not poll either, so a collection that another thread wants waits for the whole copy.
    ///
    /// ```
    /// # let m = runtime_core::Runtime::new(Default::default())?.attach("main")?;
    /// let name = m.alloc_string("Łódź")?.concat(m.alloc_string(" Kaliska")?)?;
    /// assert_eq!(name.substring(3..6)?, "ź K");
    /// # Ok::<(), runtime_core::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Mutator::alloc_string`].
    #[inline]
    pub fn concat(self, other: Ref<'_, Str>) -> Result<Self, Error> {
        let (split, length) = (self.len(), self.len() + other.len());
        match (self.text(), other.text()) {
            (Text::Latin1(first), Text::Latin1(second)) => build(self.mutator, length, |blank| {
                let (start, end) = blank.split_at_mut(split);
                array::copy(first, racy(start))
                    .and(array::copy(second, racy(end)))
                    .expect(FITS);
            }),
            (first, second) => concat_wide(self.mutator, first, second),
        }
    }

    /// A new string of the units in `range`. It copies each one once, and never collects.
    ///
    /// Like [`concat`](Self::concat), it does not poll.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`], or as for [`Mutator::alloc_string`].
    #[inline]
    pub fn substring(self, range: impl RangeBounds<usize>) -> Result<Self, Error> {
        let range = bounds(range, self.len())?;
        match self.text() {
            Text::Latin1(bytes) => copy(self.mutator, &bytes[range]),
            Text::Utf16(units) => self
                .mutator
                .alloc_string_from_units(Text::Utf16(&units[range])),
        }
    }
}

/// One of the two has a unit above U+00FF.
fn concat_wide<'m>(
    m: &'m Mutator,
    first: PaddedStr<'_>,
    second: PaddedStr<'_>,
) -> Result<Ref<'m, Str>, Error> {
    build(m, first.len() + second.len(), |blank| {
        let (start, end) = blank.split_at_mut(first.len());
        for (text, blank) in [(first, start), (second, end)] {
            match text {
                Text::Latin1(bytes) => latin1::inflate(bytes, racy(blank)),
                Text::Utf16(units) => array::copy(units, racy(blank)),
            }
            .expect(FITS);
        }
    })
}

/// Compares the text, as `String.equals` does. [`Ref::is`] compares identity.
impl PartialEq for Ref<'_, Str> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl Eq for Ref<'_, Str> {}

impl PartialEq<str> for Ref<'_, Str> {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        let (text, bytes) = (self.text(), other.as_bytes());
        // UTF-8 has as many bytes as units if it is ASCII, and otherwise more.
        if text.len() >= bytes.len() {
            return text.equals(intrinsics::Str::Latin1(bytes)) && other.is_ascii();
        }
        (0..)
            .map_while(|index| text.get(index))
            .eq(other.encode_utf16())
    }
}

impl PartialEq<&str> for Ref<'_, Str> {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        *self == **other
    }
}

/// Feeds the hasher the whole text. [`Ref::hash_code`] is faster, but anyone can make it collide.
impl Hash for Ref<'_, Str> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        // Equal strings have the same encoding.
        match self.text() {
            Text::Latin1(bytes) => bytes.as_slice().hash(state),
            Text::Utf16(units) => units.as_slice().hash(state),
        }
    }
}

impl PartialOrd for Ref<'_, Str> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Orders by UTF-16 code unit, as `String.compareTo` does.
impl Ord for Ref<'_, Str> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        self.text().cmp(&other.text())
    }
}

/// An unpaired surrogate is written as U+FFFD.
impl fmt::Display for Ref<'_, Str> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.width().is_none() && f.precision().is_none() {
            return write_text(f, self.text());
        }
        f.pad(&fmt::from_fn(|f| write_text(f, self.text())).to_string())
    }
}

fn write_text(f: &mut fmt::Formatter<'_>, text: PaddedStr<'_>) -> fmt::Result {
    match text {
        Text::Latin1(bytes) if latin1::count_ascii(bytes) == bytes.len() => {
            // SAFETY: ASCII is UTF-8.
            f.write_str(unsafe { str::from_utf8_unchecked(&bytes) })
        }
        Text::Latin1(bytes) => write_chars(f, bytes.iter().map(|&byte| byte.into())),
        Text::Utf16(units) => {
            let chars = char::decode_utf16(units.iter().copied());
            write_chars(f, chars.map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER)))
        }
    }
}

/// Writes in batches, because each write is an indirect call.
fn write_chars(f: &mut fmt::Formatter<'_>, mut chars: impl Iterator<Item = char>) -> fmt::Result {
    const BATCH: usize = 128;
    let mut buffer = [0; BATCH * char::MAX_LEN_UTF8];
    loop {
        let batch = chars.by_ref().take(BATCH);
        let end = batch.fold(0, |end, it| end + it.encode_utf8(&mut buffer[end..]).len());
        // SAFETY: those bytes are whole characters.
        f.write_str(unsafe { str::from_utf8_unchecked(&buffer[..end]) })?;
        if end < BATCH {
            return Ok(());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_of_zero_is_remembered() -> Result<(), Error> {
        let m = crate::Runtime::new(Default::default())?.attach("test")?;
        for text in ["", "\0\0\0", "pollinating sandboxes"] {
            let string = m.alloc_string(text)?;
            assert_eq!([string.hash_code(), string.hash_code()], [0, 0]);
            // SAFETY: a string has this field.
            let cache = unsafe { cell::<i32>(string.slot(offset_of!(Sequence, hash))) };
            assert_ne!(cache.load(), 0);
        }
        Ok(())
    }
}
