//! Inputs, and the loop that times a contender on them. `peers/Kernels.java` makes the same ones.

use runtime_core_intrinsics::{Element, PaddedBuf, array};
use std::cell::RefCell;
use std::hint::black_box;
use std::time::Duration;

pub(crate) const LATIN: u16 = b'a' as u16;
pub(crate) const CYRILLIC: u16 = 0x430;
const LETTERS: usize = 26;
const NEEDLE_LEN: usize = 8;

/// Where the difference or the match is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Hit {
    Nowhere,
    First,
    Last,
    Anywhere,
}

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) len: usize,
    /// Whether lengths are drawn from 1 to `len`.
    pub(crate) random: bool,
    pub(crate) hit: Hit,
}

/// How the two arrays of a case are made. The first is random letters.
#[derive(Clone, Copy)]
pub(crate) enum Recipe {
    /// The second is a copy of the first with this unit at the hit.
    Mark(u16),
    /// The second is a short needle of random letters, which is put into the first at the hit.
    Needle,
}

#[derive(Clone)]
#[repr(align(64))]
pub(crate) struct Case<A, B> {
    pub(crate) a: PaddedBuf<A>,
    pub(crate) b: PaddedBuf<B>,
}

/// An element that can stand for a letter.
pub(crate) trait Letter: Element {
    fn buffer(units: &[u16]) -> PaddedBuf<Self>;
}

macro_rules! letters {
    ($($type:ty),*) => {$(
        impl Letter for $type {
            fn buffer(units: &[u16]) -> PaddedBuf<Self> {
                PaddedBuf::new(&units.iter().map(|&unit| unit as Self).collect::<Vec<_>>())
            }
        }
    )*};
}

letters!(i8, u8, u16, i32, f64);

/// Knuth's 64-bit linear congruential generator, which is one line in Java too.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn letters(&mut self, first: u16, len: usize) -> Vec<u16> {
        (0..len)
            .map(|_| first + self.below(LETTERS) as u16)
            .collect()
    }
}

/// Cases, and the order to visit them in. Every contender in this process uses the same memory.
pub(crate) struct Input<A, B> {
    cases: RefCell<Vec<Case<A, B>>>,
    picks: Vec<u8>,
    /// What to tell the Java peer.
    arguments: String,
}

impl<A: Letter, B: Letter> Input<A, B> {
    pub(crate) fn new(shape: Shape, alphabet: u16, recipe: Recipe) -> Self {
        let bytes = shape.len * size_of::<A>().max(size_of::<B>());
        // Fixed lengths get a few cases, to average over alignments. Random ones get many, in an
        // order too long for the branch predictor to learn.
        let count = if shape.random {
            ((1 << 20) / bytes).clamp(8, 256)
        } else {
            ((16 << 10) / bytes).clamp(1, 16)
        };
        let picks = ((1 << if shape.random { 25 } else { 22 }) / bytes).clamp(count, 1 << 17);

        let mut random = Random(1);
        let cases = (0..count).map(|_| {
            let len = if shape.random {
                1 + random.below(shape.len)
            } else {
                shape.len
            };
            let mut a = random.letters(alphabet, len);
            let (mut b, planted) = match recipe {
                Recipe::Mark(_) => (a.clone(), 1),
                Recipe::Needle => (
                    random.letters(alphabet, len.min(NEEDLE_LEN)),
                    len.min(NEEDLE_LEN),
                ),
            };
            let at = match shape.hit {
                Hit::First => 0,
                Hit::Anywhere => random.below(len - planted + 1),
                _ => len - planted,
            };
            match recipe {
                _ if shape.hit == Hit::Nowhere => {}
                Recipe::Mark(mark) => b[at] = mark,
                Recipe::Needle => a[at..at + planted].copy_from_slice(&b),
            }
            (a, b)
        });
        let cases: Vec<_> = cases.collect();
        let cases = cases.iter().map(|(a, b)| Case {
            a: A::buffer(a),
            b: B::buffer(b),
        });
        let mark = if let Recipe::Mark(mark) = recipe {
            i32::from(mark)
        } else {
            -1
        };
        let Shape {
            len,
            random: varies,
            hit,
        } = shape;
        Self {
            cases: RefCell::new(cases.collect()),
            picks: (0..picks).map(|_| random.below(count) as u8).collect(),
            arguments: format!("{len} {varies} {hit:?} {alphabet} {mark} {count} {picks}"),
        }
    }

    /// The calls in one pass.
    pub(crate) fn calls(&self) -> u64 {
        self.picks.len() as u64
    }

    /// The request for the Java peer, whose passes must add up to `expected` too.
    pub(crate) fn request(&self, kernel: &str, expected: i32) -> String {
        format!("{kernel} {} {expected}", self.arguments)
    }

    /// The sum of the results of one pass, by a loop that is moved `SKEW` bytes along its cache line.
    #[inline(never)]
    pub(crate) fn pass<const SKEW: usize>(&self, kernel: impl Fn(&mut Case<A, B>) -> i32) -> i32 {
        harness::skew::<SKEW>();
        let cases = &mut **self.cases.borrow_mut();
        let mut sum = 0_i32;
        for &pick in black_box(&self.picks) {
            // SAFETY: `new` drew the picks below the number of cases.
            let case = unsafe { cases.get_unchecked_mut(usize::from(pick)) };
            sum = sum.wrapping_add(kernel(case));
        }
        sum
    }

    /// A function that times passes, and checks each.
    pub(crate) fn timer<K: Copy + Fn(&mut Case<A, B>) -> i32>(
        &self,
        expected: i32,
        kernel: K,
    ) -> impl FnMut(u64) -> Duration {
        let places: [fn(&Self, K) -> i32; _] = [
            Self::pass::<0>,
            Self::pass::<16>,
            Self::pass::<32>,
            Self::pass::<48>,
        ];
        let time = move |pass: fn(&Self, K) -> i32, passes| {
            harness::repeat(passes, || assert_eq!(pass(self, kernel), expected))
        };
        let median = harness::median_placed(places, |pass| time(pass, 1));
        move |passes| time(median, passes)
    }

    /// A digest of what `kernel` writes to the first array of each case.
    pub(crate) fn written(&self, kernel: impl Fn(&mut Case<A, B>) -> i32) -> Vec<i32> {
        let digest = |mut case: Case<A, B>| {
            case.a.fill(A::default());
            kernel(&mut case);
            array::hash_code(&case.a[..])
        };
        self.cases.borrow().iter().cloned().map(digest).collect()
    }
}
