//! The store-buffering test as Dekker's lock, between compiled code and every other kind.
//!
//! Each side raises its own flag and then reads the other's. If both read a lowered flag, both enter,
//! and an increment is lost. The control is the same code with plain fields.

use crate::{run, take_the_cores};
use jit::{Compiled, Field, Int::*, Obj::*, Op, Op::*, Program};
use runtime_core::barriers::{Scalar, Volatile, fence};
use runtime_core::{Array, Config, FieldSpec, Mutator, Object, Runtime, Type};
use std::io::Write;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

const BATCH: i64 = 2000;
const WINDOW: Duration = Duration::from_millis(15);
const FLAGS: [&str; 2] = ["First", "Second"];

#[derive(Clone, Copy, Debug)]
enum Rival {
    Compiled,
    /// One flag is unresolved, so one side stores by a helper, and the other loads by one.
    Unresolved,
    Volatile,
    Fences,
}

/// Tries to enter `I0` times, and returns how often it did.
fn side(mine: usize, ty: Type) -> Vec<Op> {
    let link = |name| Field::new("Links", name, Type::Reference);
    let [my_flag, their_flag] = [mine, 1 - mine].map(|side| Field::new(FLAGS[side], "flag", ty));
    let count = Field::new("Links", "count", Type::Long);
    let [raise, look, skip, lower] = match ty {
        Type::Reference => [
            PutRef(O1, my_flag.clone(), O1),
            GetRef(O3, O2, their_flag),
            JumpIfNull(O3, 7),
            PutRef(O1, my_flag, O7),
        ],
        _ => [
            Put(O1, my_flag.clone(), I7),
            Get(I3, O2, their_flag),
            JumpIfLess(I3, I7, 7),
            Put(O1, my_flag, I6),
        ],
    };
    vec![
        GetRef(O1, O0, link(FLAGS[mine])),
        GetRef(O2, O0, link(FLAGS[1 - mine])),
        Const(I7, 1),
        raise,
        look,
        skip,
        Jump(11),
        // 7
        Get(I4, O0, count.clone()),
        Add(I4, I4, I7),
        Put(O0, count, I4),
        Add(I2, I2, I7),
        // 11
        lower,
        Add(I1, I1, I7),
        JumpIfLess(I1, I0, 3),
        Return(O0, I2),
    ]
}

/// The same in Rust, by volatile accesses or by plain ones between fences.
fn rust_side<T: Scalar + PartialEq + Default>(
    [theirs, mine]: [&Volatile<T>; 2],
    raised: T,
    count: &Volatile<i64>,
    fences: bool,
) -> i64 {
    let mut entries = 0;
    for _ in 0..BATCH {
        let seen = if fences {
            mine.store_plain(raised);
            fence::store_load();
            theirs.load_plain()
        } else {
            mine.store(raised);
            theirs.load()
        };
        fence::acquire();
        if seen == T::default() {
            count.store_plain(count.load_plain() + 1);
            entries += 1;
        }
        fence::release();
        mine.store_plain(T::default());
        // Leaves the other side a gap in which to see this flag lowered.
        std::hint::spin_loop();
    }
    entries
}

/// Returns the increments that were lost. `raised` makes a flag's value from an object's address.
fn lost<T: Scalar + PartialEq + Default>(
    ty: Type,
    raised: fn(usize) -> T,
    rival: Rival,
    is_volatile: bool,
) -> i64 {
    let runtime = Runtime::new(Config::default()).unwrap();
    let flag = FieldSpec::new("flag", ty);
    let define = |side: usize| {
        runtime
            .define(
                FLAGS[side],
                &[if is_volatile { flag.volatile() } else { flag }],
            )
            .unwrap()
    };
    let [first, second] = FLAGS.map(|name| FieldSpec::new(name, Type::Reference));
    let links = runtime
        .define(
            "Links",
            &[first, second, FieldSpec::new("count", Type::Long)],
        )
        .unwrap();
    let program = Program::new(&runtime, vec![side(0, ty), side(1, ty)]).unwrap();
    let (first, second) = (
        define(0),
        (!matches!(rival, Rival::Unresolved)).then(|| define(1)),
    );
    let compiled = Compiled::new(&program).unwrap();
    let classes = [first, second.unwrap_or_else(|| define(1))];

    let m = &mut runtime.attach("first").unwrap();
    let shared = m.new_object(&links).unwrap().root();
    let flags = [0, 1].map(|side| {
        // Sharing a cache line would hide reorderings.
        m.new_array(&runtime.class::<Array<i64>>().unwrap(), 32)
            .unwrap();
        let flag = m.new_object(&classes[side]).unwrap();
        let link = links.field(FLAGS[side]).unwrap();
        link.set::<Object>(shared.get(flag.mutator()), flag)
            .unwrap();
        let offset = classes[side]
            .field("flag")
            .unwrap()
            .layout()
            .instance_offset;
        flag.as_raw().expose_provenance() + offset
    });
    let count = links.field("count").unwrap();

    let start = Barrier::new(2);
    let repeat = |batch: &mut dyn FnMut() -> i64| {
        start.wait();
        let began = Instant::now();
        std::iter::from_fn(|| (began.elapsed() < WINDOW).then(&mut *batch)).sum::<i64>()
    };
    let compiled_side = |m: &mut Mutator, side| {
        run(&program, Some(&compiled), m, side, &shared, BATCH)
            .unwrap()
            .1
    };
    let entries = thread::scope(|scope| {
        let other = scope.spawn(|| {
            let m = &mut runtime.attach("second").unwrap();
            let address = shared.get(m).as_raw().expose_provenance();
            // SAFETY: these are fields of these types, and nothing collects.
            let (flags, count) = unsafe {
                (
                    flags.map(|flag| cell(flag)),
                    cell(address + count.layout().instance_offset),
                )
            };
            repeat(&mut || match rival {
                Rival::Compiled | Rival::Unresolved => compiled_side(m, 1),
                Rival::Volatile => rust_side(flags, raised(address), count, false),
                Rival::Fences => rust_side(flags, raised(address), count, true),
            })
        });
        repeat(&mut || compiled_side(m, 0)) + other.join().unwrap()
    });
    entries - count.get::<i64>(shared.get(m)).unwrap()
}

/// # Safety
/// `address` is that of a field of type `T`, which stays in place.
unsafe fn cell<'a, T: Scalar>(address: usize) -> &'a Volatile<T> {
    // SAFETY: the caller's promise.
    unsafe { Volatile::from_ptr(std::ptr::with_exposed_provenance_mut(address)) }.unwrap()
}

fn check<T: Scalar + PartialEq + Default>(ty: Type, raised: fn(usize) -> T) {
    // Two threads may share a core for a while, so the test repeats until a control shows a loss.
    for _ in 0..3 {
        for rival in [
            Rival::Compiled,
            Rival::Unresolved,
            Rival::Volatile,
            Rival::Fences,
        ] {
            assert_eq!(lost(ty, raised, rival, true), 0, "{ty} against {rival:?}");
        }
        if lost(ty, raised, Rival::Compiled, false) > 0 {
            return;
        }
    }
    // Unlike `eprintln!`, this gets past the test runner's capture.
    let line = format!("inconclusive: plain {ty} fields lost nothing either\n");
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

#[test]
fn a_compiled_volatile_load_does_not_pass_a_volatile_store_of_any_type() {
    // Set by `cargo xtask cross`.
    if cfg!(target_arch = "aarch64") && std::env::var_os("RUNTIME_CORE_EXPECT_TARGET").is_some() {
        return eprintln!("inconclusive: QEMU lets `ldar` pass `stlr`, which no Arm core does");
    }
    let _cores = take_the_cores();
    check(Type::Boolean, |_| true);
    check(Type::Byte, |_| 1_i8);
    check(Type::Char, |_| 1_u16);
    check(Type::Short, |_| 1_i16);
    check(Type::Int, |_| 1_i32);
    check(Type::Long, |_| 1_i64);
    check(Type::Float, |_| 1_f32);
    check(Type::Double, |_| 1_f64);
    check(Type::Reference, |address| address as i64);
}
