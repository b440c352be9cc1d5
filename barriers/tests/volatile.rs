//! Volatile cells and microlocks. The litmus tests cover their ordering.
#![cfg(not(loom))]

use runtime_core_barriers::{Microlock, Misaligned, Order, Scalar, Volatile};
use std::fmt::Debug;

const ORDERS: [Order; 4] = [
    Order::Plain,
    Order::Acquire,
    Order::Release,
    Order::Volatile,
];

fn behaves_as_a_cell<T: Scalar + PartialEq + Debug>(a: T, b: T) {
    assert_eq!(size_of::<Volatile<T>>(), size_of::<T>());
    assert_eq!(align_of::<Volatile<T>>(), size_of::<T>());
    let cell = Volatile::new(a);
    assert_eq!(cell.load(), a);
    cell.store(b);
    assert_eq!(cell.swap(a), b);
    assert_eq!(cell.compare_and_set(b, b), Err(a));
    assert_eq!(cell.compare_and_set(a, b), Ok(a));
    assert_eq!(cell.load_plain(), b);
    cell.store_plain(a);
    assert_eq!(cell.load_acquire(), a);
    assert_eq!(cell.compare_and_set_weak(b, b), Err(a));
    while cell.compare_and_set_weak(a, b).is_err() {}
    for ordered in ORDERS.map(|order| cell.ordered(order)) {
        assert_eq!(ordered.swap(a), b);
        assert_eq!(ordered.compare_and_set(b, b), Err(a));
        assert_eq!(ordered.compare_and_set(a, b), Ok(a));
        assert_eq!(ordered.compare_and_set_weak(a, a), Err(b));
        while ordered.compare_and_set_weak(b, a).is_err() {}
        assert_eq!(cell.load(), a);
        cell.store_release(b);
    }
}

#[test]
fn bitwise_updates_return_the_old_value_in_every_order() {
    let (flag, long) = (Volatile::new(false), Volatile::new(0_u64));
    let flags = [
        flag.or(true),
        flag.xor(true),
        flag.xor(true),
        flag.and(false),
    ];
    assert_eq!((flags, flag.load()), ([false, true, false, true], false));
    let longs = [
        long.or(3 << 40),
        long.and(1 << 40),
        long.xor(1),
        long.load(),
    ];
    assert_eq!(longs, [0, 3 << 40, 1 << 40, 1 << 40 | 1]);
    for order in ORDERS {
        let bytes = [1, 0, 1].map(Volatile::<i8>::new);
        let byte = bytes[1].ordered(order);
        let olds = [byte.or(-128), byte.xor(-1), byte.and(6), byte.add(-7)];
        assert_eq!(olds, [0, -128, 127, 6]);
        assert_eq!(bytes.map(|byte| byte.load()), [1, -1, 1]);
    }
}

/// Miri reports a race on the message if any of these is too weak.
#[test]
fn a_release_publishes_to_an_acquire() {
    type Step = fn(&Volatile<bool>) -> bool;
    let pairs: [(Step, Step); 3] = [
        (
            |flag| (flag.store_release(true), false).1,
            |flag| flag.load_acquire(),
        ),
        (
            |flag| flag.ordered(Order::Release).or(true),
            |flag| flag.ordered(Order::Acquire).swap(false),
        ),
        (
            |flag| {
                flag.ordered(Order::Release)
                    .compare_and_set(false, true)
                    .is_ok()
            },
            |flag| {
                flag.ordered(Order::Acquire)
                    .compare_and_set(false, false)
                    .is_err()
            },
        ),
    ];
    for (publish, is_published) in pairs {
        let mut message = 0;
        let (flag, address) = (Volatile::new(false), Volatile::new(&raw mut message));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                // SAFETY: the reader waits for the flag.
                unsafe { *address.load_plain() = 42 };
                publish(&flag);
            });
            while !is_published(&flag) {
                std::thread::yield_now();
            }
            // SAFETY: the writer has finished with it.
            assert_eq!(unsafe { *address.load_plain() }, 42);
        });
    }
}

#[test]
fn every_type_loads_stores_swaps_and_compares() {
    behaves_as_a_cell(true, false);
    behaves_as_a_cell(i8::MIN, 1);
    behaves_as_a_cell(u16::MAX, 1);
    behaves_as_a_cell(i16::MIN, 1);
    behaves_as_a_cell(i32::MIN, 1);
    behaves_as_a_cell(i64::MIN, 1);
    behaves_as_a_cell(-1.5_f32, f32::INFINITY);
    behaves_as_a_cell(-1.5_f64, f64::MIN_POSITIVE);
    behaves_as_a_cell(std::ptr::from_mut(&mut 1_u8), std::ptr::null_mut());
}

#[test]
fn integers_wrap_and_floats_compare_by_bits() {
    let byte = Volatile::new(i8::MAX);
    assert_eq!((byte.add(1), byte.load()), (i8::MAX, i8::MIN));
    assert!(Volatile::new(0.0_f64).compare_and_set(-0.0, 1.0).is_err());
    assert!(
        Volatile::new(f32::NAN)
            .compare_and_set(f32::NAN, 1.0)
            .is_ok()
    );
}

#[test]
fn works_in_place_and_refuses_a_misaligned_address() {
    #[repr(C, align(8))]
    struct Object([u32; 4]);

    let mut object = Object([0; 4]);
    let words = object.0.as_mut_ptr();
    // SAFETY: both fields lie inside `object`, which nothing else uses meanwhile.
    let (aligned, misaligned) = unsafe {
        let field = |word| Volatile::<i64>::from_ptr(words.add(word).cast());
        (field(2), field(1))
    };
    let expected = Misaligned {
        address: words.addr() + 4,
        alignment: 8,
    };
    assert_eq!(misaligned.unwrap_err(), expected);
    aligned.unwrap().store(-1);
    assert_eq!(object.0, [0, 0, u32::MAX, u32::MAX]);
}

#[test]
fn concurrent_updates_are_not_lost() {
    const THREADS: u32 = 4;
    const ROUNDS: u32 = if cfg!(miri) { 30 } else { 200_000 };
    let (long, double, locked) = (Volatile::new(0_i64), Volatile::new(0.0), Microlock::new(0));
    std::thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| {
                for _ in 0..ROUNDS {
                    long.add(1 << 31);
                    double.add(1.0_f64);
                    *locked.lock() += 1;
                }
            });
        }
    });
    assert_eq!(long.load(), i64::from(THREADS * ROUNDS) << 31);
    assert_eq!(double.load(), f64::from(THREADS * ROUNDS));
    assert_eq!(locked.into_inner(), THREADS * ROUNDS);
}

#[test]
fn microlock_is_one_byte_and_not_reentrant() {
    assert_eq!(size_of::<Microlock>(), 1);
    let lock = Microlock::new(());
    let guard = lock.lock();
    assert!(lock.try_lock().is_none());
    drop(guard);
    assert!(lock.try_lock().is_some());
}
