//! The fences and volatiles on real threads. Each test has a control without the ordering.

#![cfg(not(any(loom, target_family = "wasm")))]

mod race;

use std::any::type_name;
use std::mem::offset_of;

use race::{Apart, forbid, inconclusive, race, store_buffering, with};
use runtime_core_barriers::{Scalar, Volatile, fence};

fn unfenced() -> usize {
    store_buffering(|| true, with(fence::compiler), with(fence::compiler))
}

#[test]
fn a_load_does_not_pass_a_store_across_store_load() {
    let subject = || store_buffering(|| true, with(fence::store_load), with(fence::store_load));
    forbid("store_load", subject, unfenced);
}

#[test]
fn a_load_does_not_pass_a_store_across_a_full_fence() {
    let subject = || store_buffering(|| true, with(fence::full), with(fence::full));
    forbid("full", subject, unfenced);
}

#[test]
fn a_heavy_fence_orders_a_light_one() {
    race::light_against_heavy();
}

/// A volatile store as a compiler that follows the cookbook emits it.
fn fenced_store<T: Scalar>(cell: &Volatile<T>, value: T) {
    fence::release();
    cell.store_plain(value);
    fence::store_load();
}

/// The matching load. Off x86, and in the model that Miri follows, Rust's stores leave the
/// StoreLoad barrier to the reader.
fn fenced_load<T: Scalar>(cell: &Volatile<T>) -> T {
    if cfg!(miri) || !cfg!(any(target_arch = "x86", target_arch = "x86_64")) {
        fence::full();
    }
    let value = cell.load_plain();
    fence::acquire();
    value
}

fn lost_by_every_writer_and_reader<T: Scalar + PartialEq + Default>(raised: fn() -> T) -> usize {
    let mut lost = 0;
    for store in [Volatile::store, fenced_store] {
        for load in [Volatile::load, fenced_load] {
            let side = |mine: &_, raised, theirs: &_| {
                store(mine, raised);
                load(theirs)
            };
            lost += store_buffering(raised, side, side);
        }
    }
    lost
}

#[test]
fn a_volatile_load_does_not_pass_a_volatile_store_of_any_type() {
    fn check<T: Scalar + PartialEq + Default>(raised: fn() -> T) {
        let subject = || lost_by_every_writer_and_reader(raised);
        let control = || store_buffering(raised, with(fence::compiler), with(fence::compiler));
        forbid(type_name::<Volatile<T>>(), subject, control);
    }
    // Set by `cargo xtask cross` and by `cross`.
    let emulated =
        ["RUNTIME_CORE_EXPECT_TARGET", "CROSS_RUNNER"].map(std::env::var_os) != [None, None];
    if cfg!(target_arch = "aarch64") && emulated {
        return inconclusive(
            "volatiles",
            "QEMU lets `ldar` pass `stlr`, which no Arm core does",
        );
    }
    check(|| true);
    check(|| -1_i8);
    check(|| -1_i16);
    check(|| u16::MAX);
    check(|| -1_i32);
    // Where 64-bit values take microlocks, the two flags are far enough apart to take different ones.
    check(|| -1_i64);
    check(|| 1_f32);
    check(|| 1_f64);
    check(std::ptr::dangling_mut::<u8>);
}

/// Counts the reads that saw the flag ahead of the data written before it.
fn message_passing(
    publish: impl Fn(&Volatile<u32>, u32) + Sync,
    observe: impl Fn(&Volatile<u32>) -> u32 + Sync,
) -> usize {
    let [Apart(data), Apart(flag)] = &<[Apart<Volatile<u32>>; 2]>::default();
    let mut message = 0;
    let write = || {
        message += 1;
        data.store_plain(message);
        publish(flag, message);
        false
    };
    race(write, || observe(flag) > data.load_plain())[1]
}

fn fenced_message_passing(before_store: fn(), after_load: fn()) -> usize {
    let publish = |flag: &Volatile<u32>, message| {
        before_store();
        flag.store_plain(message);
    };
    message_passing(publish, |flag| (flag.load_plain(), after_load()).0)
}

#[test]
fn data_arrives_before_the_flag_that_announces_it() {
    let subject = || {
        fenced_message_passing(fence::store_store, fence::load_load)
            + fenced_message_passing(fence::release, fence::acquire)
            + message_passing(Volatile::store, Volatile::load)
    };
    // x86 and SPARC never reorder these, so there the result is always inconclusive.
    let control = || fenced_message_passing(fence::compiler, fence::compiler);
    forbid("message passing", subject, control);
}

/// Counts the reads that saw part of one value and part of the other.
fn tearing(store: impl Fn(u64) + Sync, load: impl Fn() -> u64 + Sync) -> usize {
    let mut bits = 0;
    let flip = || {
        bits = !bits;
        store(bits);
        false
    };
    race(flip, || !matches!(load(), 0 | u64::MAX))[1]
}

#[test]
fn a_long_or_double_after_an_int_never_tears() {
    #[derive(Default)]
    #[repr(C)]
    struct Object {
        int: u32,
        long: Volatile<u64>,
        other_int: u32,
        double: Volatile<f64>,
    }
    assert_eq!(
        [offset_of!(Object, long), offset_of!(Object, double)],
        [8, 24]
    );
    assert_eq!(align_of::<Object>(), 8);

    let Object { long, double, .. } = &Object::default();
    let subject = || {
        tearing(|bits| long.store(bits), || long.load())
            + tearing(|bits| long.store_plain(bits), || long.load_plain())
            + tearing(
                |bits| double.store(f64::from_bits(bits)),
                || double.load().to_bits(),
            )
    };
    let halves = <[Volatile<u32>; 2]>::default();
    let store = |bits| halves.iter().for_each(|half| half.store(bits as u32));
    let load = || u64::from(halves[0].load()) << 32 | u64::from(halves[1].load());
    forbid("tearing", subject, || tearing(store, load));
}
