//! Compact strings.

use crate::runtime::error::Error;
use crate::runtime::layout::Type;
use crate::runtime::layout::{ClassWord, Extent, Sequence};
use crate::runtime::object::Ref;
use crate::runtime::object::value::{self, Str};
use crate::runtime::state::Mutator;
use intrinsics::{Element, Padded, PaddedStr, Racy, Text, array, latin1};
use std::cmp::Ordering;
use std::fmt;
use std::mem::{MaybeUninit, offset_of};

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
        if latin1::count_ascii(text.as_bytes()) == text.len() {
            self.copy_string(text.as_bytes())
        } else {
            self.transcode_string(text)
        }
    }

    fn transcode_string(&mut self, text: &str) -> Result<Ref<'_, Str>, Error> {
        let (chars, highest) = (text.chars().count(), text.bytes().fold(0, u8::max));
        if highest < FIRST_WIDE_LEAD {
            return self.collect_string(chars, text.chars().map(|unit| unit as u8));
        }
        let pairs = match highest {
            FIRST_PAIR_LEAD.. => text.bytes().filter(|&byte| byte >= FIRST_PAIR_LEAD).count(),
            _ => return self.collect_string(chars, text.chars().map(|unit| unit as u16)),
        };
        self.collect_string(chars + pairs, text.encode_utf16())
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
        match text {
            Text::Latin1(bytes) => self.copy_string(bytes),
            Text::Utf16(units) if units.iter().fold(0, |all, unit| all | unit) > 0xFF => {
                self.copy_string(units)
            }
            Text::Utf16(units) => {
                self.collect_string(units.len(), units.iter().map(|&unit| unit as u8))
            }
        }
    }

    /// Unlike `memcpy`, the kernel copies a short string with no call and no branch on its length.
    #[inline(always)]
    fn copy_string<U: Element>(&mut self, units: &[U]) -> Result<Ref<'_, Str>, Error> {
        self.build_string::<U>(units.len(), |blank| {
            // SAFETY: the units are aligned and exclusive, and are only written.
            let blank =
                unsafe { Racy::from_raw_parts(blank.as_mut_ptr().cast::<U>(), blank.len()) };
            array::copy(units, blank).expect("the lengths are equal");
        })
    }

    /// `units` has `length` items.
    #[inline(always)]
    fn collect_string<U>(
        &mut self,
        length: usize,
        units: impl Iterator<Item = U>,
    ) -> Result<Ref<'_, Str>, Error> {
        self.build_string(length, |blank| {
            blank
                .iter_mut()
                .zip(units)
                .for_each(|(to, unit)| _ = to.write(unit))
        })
    }

    /// `U` is `u8` or `u16`, and `fill` initialises every unit.
    #[inline(always)]
    fn build_string<U>(
        &mut self,
        length: usize,
        fill: impl FnOnce(&mut [MaybeUninit<U>]),
    ) -> Result<Ref<'_, Str>, Error> {
        let unit = if size_of::<U>() == 1 {
            Type::Byte
        } else {
            Type::Char
        };
        // SAFETY: the extent describes the units, which are this thread's alone until they are
        // filled.
        unsafe {
            let object =
                self.allocate_sequence(ClassWord::STR, length, unit, Extent::new(length, unit).0)?;
            fill(std::slice::from_raw_parts_mut(
                Sequence::elements(object),
                length,
            ));
            Ok(Ref::new(object, self))
        }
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

    /// Java's `String.hashCode`, which the string remembers.
    #[inline(always)]
    pub fn hash_code(self) -> i32 {
        // SAFETY: a string has this field, and every access to it is here.
        let cache = unsafe { value::cell(self.slot(offset_of!(Sequence, hash))) };
        // Racing threads store the same value.
        match cache.load_plain() {
            0 => {
                let hash = self.text().hash_code();
                cache.store_plain(hash);
                hash
            }
            hash => hash,
        }
    }
}

/// Compares the text, as `String.equals` does. [`Ref::is`] compares identity.
impl PartialEq for Ref<'_, Str> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

impl Eq for Ref<'_, Str> {}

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
