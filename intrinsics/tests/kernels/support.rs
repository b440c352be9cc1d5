//! Guarded memory, the kinds of array, and the loop over back ends.

use crate::guarded;
use runtime_core_intrinsics::{Array, Element, Level, PADDING, Padded, PaddedRacy, Racy};
use std::slice;
use std::sync::{Mutex, PoisonError};

/// Past every threshold of a scan: four 64-byte vectors and a tail.
pub(crate) const MAX_LEN: usize = 300;
const CACHE_LINE: usize = 64;

/// Every length up to [`MAX_LEN`]. Miri has only the word back end, and gets a length for each of
/// its paths.
pub(crate) fn lengths() -> impl Iterator<Item = usize> {
    (0..=MAX_LEN).filter(|len| !cfg!(miri) || [0, 1, 7, 12, 43].contains(len))
}

/// `native`, or what Miri has time for.
pub(crate) const fn scaled(native: usize, miri: usize) -> usize {
    if cfg!(miri) { miri } else { native }
}

/// Runs `test` on each back end that this CPU has.
pub(crate) fn on_every_level(mut test: impl FnMut()) {
    // The level is process-wide.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    for level in Level::supported() {
        level.select().unwrap();
        assert_eq!(Level::current(), level);
        println!("level: {level}");
        test();
    }
}

/// Calls a generic function with each of the given lists of type arguments, on every level.
macro_rules! check {
    ($test:ident: $(<$($type:ty),*>),* $(,)?) => {
        crate::support::on_every_level(|| {$(
            println!("types: {}", stringify!($($type),*));
            $test::<$($type),*>();
        )*})
    };
}

/// A way to view test memory.
pub(crate) trait Kind {
    const PADDED: bool;
    type View<'a, T: Element>: Array<T>;

    fn view<'a, T: Element>(placed: &'a mut Placed<'_, T>) -> Self::View<'a, T>;
}

macro_rules! kinds {
    ($($name:ident, $padded:literal, $view:ty, $from_raw_parts:path;)*) => {$(
        pub(crate) struct $name;

        impl Kind for $name {
            const PADDED: bool = $padded;
            type View<'a, T: Element> = $view;

            fn view<'a, T: Element>(placed: &'a mut Placed<'_, T>) -> $view {
                assert!(placed.padded || !$padded);
                // SAFETY: the arena aligned and padded the array, and it is borrowed exclusively.
                unsafe { $from_raw_parts(placed.ptr, placed.len) }
            }
        }
    )*};
}

kinds! {
    Slice, false, &'a [T], slice::from_raw_parts;
    Pad, true, Padded<'a, T>, Padded::from_raw_parts;
    Race, false, Racy<'a, T>, Racy::from_raw_parts;
    PadRace, true, PaddedRacy<'a, T>, PaddedRacy::from_raw_parts;
}

/// Where an array goes in an [`Arena`].
#[derive(Clone, Copy, Debug)]
pub(crate) enum Place {
    /// This many bytes, rounded down to the alignment, after the first guard page.
    Offset(usize),
    /// As close to the second guard page as its kind allows.
    End,
}

impl Place {
    /// Every alignment within a cache line, the first against a guard page, and then the other end.
    pub(crate) fn all<K: Kind, T>() -> impl Iterator<Item = Self> {
        (0..CACHE_LINE)
            .step_by(alignment::<K, T>())
            .filter(|offset| !cfg!(miri) || [0, 1, 4].contains(offset))
            .map(Self::Offset)
            .chain([Self::End])
    }

    pub(crate) fn random(rng: &mut fastrand::Rng) -> Self {
        match rng.u8(..4) {
            0 => Self::Offset(0),
            1 => Self::End,
            _ => Self::Offset(rng.usize(..CACHE_LINE)),
        }
    }
}

fn alignment<K: Kind, T>() -> usize {
    if K::PADDED { 8 } else { size_of::<T>() }
}

/// Memory between two inaccessible pages.
pub(crate) struct Arena {
    start: *mut u8,
}

impl Arena {
    /// How much is poisoned on each side of an array.
    const MARGIN: usize = 2 * CACHE_LINE;

    pub(crate) fn new() -> Self {
        Self {
            start: guarded::allocate(),
        }
    }

    /// Copies `elements` in, with `poison` in the bytes around them.
    pub(crate) fn place<K: Kind, T: Element>(
        &mut self,
        elements: &[T],
        place: Place,
        poison: u8,
    ) -> Placed<'_, T> {
        let bytes = size_of_val(elements);
        let offset = match place {
            Place::Offset(offset) => offset,
            Place::End => guarded::BYTES - bytes - if K::PADDED { PADDING } else { 0 },
        };
        let offset = offset - offset % alignment::<K, T>();
        assert!(offset + bytes + if K::PADDED { PADDING } else { 0 } <= guarded::BYTES);
        let before = offset.min(Self::MARGIN);
        let after = (guarded::BYTES - offset - bytes).min(Self::MARGIN);
        // SAFETY: all of it lies inside the open pages.
        unsafe {
            let ptr = self.start.add(offset);
            ptr.sub(before).write_bytes(poison, before + bytes + after);
            ptr.cast::<T>().copy_from(elements.as_ptr(), elements.len());
            Placed {
                ptr: ptr.cast(),
                len: elements.len(),
                padded: K::PADDED,
                margins: [
                    slice::from_raw_parts(ptr.sub(before), before),
                    slice::from_raw_parts(ptr.add(bytes), after),
                ],
                poison,
            }
        }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: the memory from `new`, which nothing borrows any more.
        unsafe { guarded::free(self.start) };
    }
}

/// An array in an [`Arena`].
pub(crate) struct Placed<'a, T> {
    ptr: *mut T,
    len: usize,
    padded: bool,
    margins: [&'a [u8]; 2],
    poison: u8,
}

impl<T> Placed<'_, T> {
    pub(crate) fn elements(&mut self) -> &mut [T] {
        // SAFETY: initialised by `place`, and borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.ptr, self.len) }
    }

    /// Whether nothing was written on either side.
    pub(crate) fn margins_are_intact(&self) -> bool {
        let poison = [self.poison; Arena::MARGIN];
        self.margins.iter().all(|margin| poison.starts_with(margin))
    }
}

/// An element, with Java's rules for it spelled out.
pub(crate) trait Sample: Element {
    fn from_bits(bits: u64) -> Self;
    fn hash(self) -> i32;
    fn order(self, other: Self) -> i32;

    /// Often a value at an edge: a zero, an infinity, a NaN, an extreme.
    fn random(rng: &mut fastrand::Rng) -> Self {
        let width = 8 * size_of::<Self>();
        let (sign, any) = (rng.u64(..2) << (width - 1), rng.u64(..));
        let exponent = if width == 32 { 0xFF << 23 } else { 0x7FF << 52 };
        Self::from_bits(match rng.u8(..16) {
            0 => sign,
            1 => !sign,
            2 => sign | exponent,
            3 => any | exponent,
            _ => any,
        })
    }

    fn many(rng: &mut fastrand::Rng, len: usize) -> Vec<Self> {
        (0..len).map(|_| Self::random(rng)).collect()
    }
}

macro_rules! samples {
    ($($type:ty: $from_bits:expr, $hash:expr, $order:expr;)*) => {$(
        impl Sample for $type {
            fn from_bits(bits: u64) -> Self {
                $from_bits(bits)
            }

            fn hash(self) -> i32 {
                $hash(self)
            }

            fn order(self, other: Self) -> i32 {
                $order(self, other)
            }
        }
    )*};
}

samples! {
    bool: |bits| bits & 1 == 1, |x| if x { 1231 } else { 1237 }, subtract;
    i8: |bits| bits as i8, i32::from, subtract;
    u8: |bits| bits as u8, i32::from, subtract;
    i16: |bits| bits as i16, i32::from, subtract;
    u16: |bits| bits as u16, i32::from, subtract;
    i32: |bits| bits as i32, i32::from, |a, b| subtract(a > b, a < b);
    i64: |bits| bits as i64, |x: i64| (x ^ (x >> 32)) as i32, |a, b| subtract(a > b, a < b);
    f32: |bits| f32::from_bits(bits as u32), float_bits, |a: f32, b: f32| f64::from(a).order(b.into());
    f64: f64::from_bits, |x| double_bits(x).hash(), order_doubles;
}

fn subtract<T: Into<i32>>(a: T, b: T) -> i32 {
    a.into() - b.into()
}

fn float_bits(x: f32) -> i32 {
    if x.is_nan() {
        0x7FC0_0000
    } else {
        x.to_bits().cast_signed()
    }
}

fn double_bits(x: f64) -> i64 {
    if x.is_nan() {
        0x7FF8 << 48
    } else {
        x.to_bits().cast_signed()
    }
}

fn order_doubles(a: f64, b: f64) -> i32 {
    match subtract(a > b, a < b) {
        0 => double_bits(a).order(double_bits(b)),
        order => order,
    }
}

/// The reference for every hash.
pub(crate) fn polynomial<T: Sample>(seed: i32, elements: &[T]) -> i32 {
    elements.iter().fold(seed, |hash, element| {
        hash.wrapping_mul(31).wrapping_add(element.hash())
    })
}

/// The reference for every comparison: the mismatch and the order.
pub(crate) fn first_difference<T: Sample>(a: &[T], b: &[T]) -> (Option<usize>, i32) {
    match a.iter().zip(b).position(|(a, &b)| a.order(b) != 0) {
        Some(index) => (Some(index), a[index].order(b[index])),
        None if a.len() == b.len() => (None, 0),
        None => (Some(a.len().min(b.len())), a.len() as i32 - b.len() as i32),
    }
}
