//! Bitmaps that are read and written by ranges.

use core::iter;
use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const WIDTH: usize = usize::BITS as usize;

/// A view of a bitmap. One thread at a time writes it, except through [`claim`](Self::claim).
// ORDERING: every access is Relaxed and has no partner. The heap's lock, a stop or the work list's
// lock orders the writers, and the words are atomic only so that the barrier may read meanwhile.
#[derive(Clone, Copy)]
pub(in crate::heap) struct Bits {
    words: NonNull<AtomicUsize>,
    len: usize,
}

/// Passes `visit` each word that the range touches, with a mask of the range's bits in it.
#[inline(always)]
fn for_words(range: Range<usize>, mut visit: impl FnMut(usize, usize)) {
    if range.is_empty() {
        return;
    }
    let (first, last) = (range.start / WIDTH, (range.end - 1) / WIDTH);
    let head = usize::MAX << (range.start % WIDTH);
    let tail = usize::MAX >> (range.end.wrapping_neg() % WIDTH);
    if first == last {
        return visit(first, head & tail);
    }
    visit(first, head);
    (first + 1..last).for_each(|index| visit(index, usize::MAX));
    visit(last, tail);
}

/// The first set bit in the range of the bitmap whose words `word` gives, or the range's end.
#[inline(always)]
fn first_set(range: Range<usize>, word: impl Fn(usize) -> usize) -> usize {
    let mut at = range.start;
    while at < range.end {
        let rest = word(at / WIDTH) >> (at % WIDTH);
        if rest != 0 {
            return range.end.min(at + rest.trailing_zeros() as usize);
        }
        at = (at | (WIDTH - 1)) + 1;
    }
    range.end
}

impl Bits {
    /// The bytes that a bitmap of `bits` bits takes, a multiple of 8.
    pub(in crate::heap) const fn size(bits: usize) -> usize {
        bits.div_ceil(64) * 8
    }

    /// # Safety
    ///
    /// `start` is aligned to a word, and has [`size(bits)`](Self::size) initialised bytes, which
    /// outlive the view and are used only through such views.
    #[inline(always)]
    pub(in crate::heap) unsafe fn new(start: NonNull<u8>, bits: usize) -> Self {
        Self {
            words: start.cast(),
            len: bits.div_ceil(WIDTH),
        }
    }

    #[inline(always)]
    fn word(&self, index: usize) -> &AtomicUsize {
        assert!(index < self.len);
        // SAFETY: promised to `new`.
        unsafe { self.words.add(index).as_ref() }
    }

    #[inline(always)]
    fn load(self, index: usize) -> usize {
        self.word(index).load(Relaxed)
    }

    #[inline(always)]
    fn store(self, index: usize, word: usize) {
        self.word(index).store(word, Relaxed);
    }

    #[inline(always)]
    pub(in crate::heap) fn get(self, bit: usize) -> bool {
        self.load(bit / WIDTH) >> (bit % WIDTH) & 1 != 0
    }

    /// Where a bit is, for a prefetch.
    #[inline(always)]
    pub(in crate::heap) fn address(self, bit: usize) -> *const u8 {
        self.words.as_ptr().wrapping_add(bit / WIDTH).cast()
    }

    #[inline(always)]
    pub(in crate::heap) fn set(self, range: Range<usize>) {
        for_words(range, |index, mask| {
            self.store(index, self.load(index) | mask)
        });
    }

    #[inline(always)]
    pub(in crate::heap) fn clear(self, range: Range<usize>) {
        for_words(range, |index, mask| {
            self.store(index, self.load(index) & !mask)
        });
    }

    /// Sets a range that is all set or all clear, and says whether it was clear. If `SHARED`, other
    /// threads may be claiming too, and one of them wins each range.
    #[inline(always)]
    pub(in crate::heap) fn claim<const SHARED: bool>(self, range: Range<usize>) -> bool {
        if self.get(range.start) {
            return false;
        }
        if !SHARED {
            self.set(range);
            return true;
        }
        let mut won = None;
        for_words(range, |index, mask| {
            won.get_or_insert(self.word(index).fetch_or(mask, Relaxed) & mask == 0);
        });
        won == Some(true)
    }

    /// How many bits of the range are set.
    #[inline]
    pub(in crate::heap) fn count(self, range: Range<usize>) -> usize {
        let mut count = 0;
        for_words(range, |index, mask| count += ones(self.load(index) & mask));
        count
    }

    /// Replaces the range by that of `other`, and returns how many bits it had and has.
    #[inline]
    pub(in crate::heap) fn replace(self, range: Range<usize>, other: Self) -> (usize, usize) {
        let (mut before, mut after) = (0, 0);
        for_words(range, |index, mask| {
            let (old, new) = (self.load(index), other.load(index) & mask);
            self.store(index, old & !mask | new);
            before += ones(old & mask);
            after += ones(new);
        });
        (before, after)
    }

    /// The first bit in the range that equals `value`, or the range's end.
    #[inline(always)]
    pub(in crate::heap) fn find(self, value: bool, range: Range<usize>) -> usize {
        let flip = if value { 0 } else { usize::MAX };
        first_set(range, |index| self.load(index) ^ flip)
    }

    /// The last set bit at or before `bit`, or zero.
    pub(in crate::heap) fn last_set(self, bit: usize) -> usize {
        let mut index = bit / WIDTH;
        let mut word = self.load(index) & usize::MAX >> (WIDTH - 1 - bit % WIDTH);
        while word == 0 && index > 0 {
            index -= 1;
            word = self.load(index);
        }
        index * WIDTH + word.checked_ilog2().unwrap_or(0) as usize
    }

    /// The runs of set bits in `combine(self, other)`. Each is looked for only when it is asked for.
    #[inline(always)]
    pub(in crate::heap) fn runs_with(
        self,
        other: Self,
        mut range: Range<usize>,
        combine: impl Fn(usize, usize) -> usize,
    ) -> impl Iterator<Item = Range<usize>> {
        iter::from_fn(move || {
            let word = |index| combine(self.load(index), other.load(index));
            let start = first_set(range.clone(), word);
            range.start = first_set(start..range.end, |index| !word(index));
            (start < range.end).then_some(start..range.start)
        })
    }

    /// The runs of bits that equal `value`.
    #[inline(always)]
    pub(in crate::heap) fn runs(
        self,
        value: bool,
        range: Range<usize>,
    ) -> impl Iterator<Item = Range<usize>> {
        self.runs_with(self, range, move |word, _| if value { word } else { !word })
    }
}

/// Most words are empty or full, and the baseline x86-64 has no instruction that counts bits.
#[inline(always)]
fn ones(word: usize) -> usize {
    match word {
        0 => 0,
        usize::MAX => WIDTH,
        _ => word.count_ones() as usize,
    }
}
