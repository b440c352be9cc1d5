//! Both tiers give the same results, while every allocation collects.

use crate::trees::{self, BUILD, COUNT};
use crate::{TYPES, run, take_the_cores};
use fastrand::Rng;
use jit::{Compiled, Field, Int::*, Invalid, Obj, Obj::*, Op, Op::*, Program};
use runtime_core::abi::Status;
use runtime_core::{Array, Class, Config, FieldSpec, Runtime, Str, Type, class};
use std::thread;

fn stressed() -> Runtime {
    Runtime::new(Config::default().stress(true)).unwrap()
}

#[test]
fn interpreted_and_compiled_threads_share_objects() {
    const THREADS: i64 = 4;
    const ROUNDS: i64 = 100;
    const DEPTH: i64 = 3;
    const NODES: i64 = (2 << DEPTH) - 1;

    let _cores = take_the_cores();
    let runtime = stressed();
    let links = ["left", "right"].map(|name| FieldSpec::new(name, Type::Reference));
    let node = runtime.define("Node", &links).unwrap();
    let [total, arrived] = ["total", "arrived"].map(|name| Field::new("Shared", name, Type::Long));
    let tree = Field::new("Shared", "tree", Type::Reference);
    let mut methods = trees::methods(&node);
    methods.push(vec![
        Const(I7, 1),
        // 1: Under the lock, swap a new tree for some thread's last one, and count that.
        Const(I2, DEPTH),
        Call(BUILD, O1, I2),
        Enter(O0),
        Get(I3, O0, total.clone()),
        GetRef(O2, O0, tree.clone()),
        PutRef(O0, tree, O1),
        JumpIfNull(O2, 12),
        Enter(O2),
        New(O3, node),
        Call(COUNT, O2, I3),
        Exit(O2),
        // 12
        Put(O0, total.clone(), I3),
        Exit(O0),
        Add(I1, I1, I7),
        JumpIfLess(I1, I0, 1),
        // 16: Wait until every thread has finished, and return the total.
        Enter(O0),
        Get(I2, O0, arrived.clone()),
        Add(I2, I2, I7),
        Put(O0, arrived.clone(), I2),
        NotifyAll(O0),
        Const(I3, THREADS - 1),
        // 22
        Get(I2, O0, arrived),
        JumpIfLess(I3, I2, 26),
        Wait(O0),
        Jump(22),
        // 26
        Exit(O0),
        Get(I0, O0, total),
        Return(O0, I0),
    ]);
    let program = &Program::new(&runtime, methods).unwrap();

    // The same method, compiled before and after the class with the volatile long exists.
    let unresolved = Compiled::new(program).unwrap();
    let fields = [
        FieldSpec::new("total", Type::Long).volatile(),
        FieldSpec::new("arrived", Type::Long),
        FieldSpec::new("tree", Type::Reference),
    ];
    let class = runtime.define("Shared", &fields).unwrap();
    let resolved = Compiled::new(program).unwrap();

    let shared = &runtime
        .attach("main")
        .unwrap()
        .new_object(&class)
        .unwrap()
        .root();
    let totals = thread::scope(|scope| {
        let threads = [None, Some(&unresolved), None, Some(&resolved)].map(|tier| {
            let mut m = runtime.attach("worker").unwrap();
            scope.spawn(move || run(program, tier, &mut m, 2, shared, ROUNDS).unwrap().1)
        });
        threads.map(|thread| thread.join().unwrap())
    });
    assert_eq!(totals, [(THREADS * ROUNDS - 1) * NODES; THREADS as usize]);
    assert!(runtime.stats().heap.collections >= (THREADS * ROUNDS * NODES) as u64);
    runtime.attach("main").unwrap().verify().unwrap();
}

#[test]
fn inline_allocation_fills_buffers_and_reports_a_full_heap() {
    let _cores = take_the_cores();
    let runtime = Runtime::new(Config::default().limit(2 << 20)).unwrap();
    let links = ["left", "right"].map(|name| FieldSpec::new(name, Type::Reference));
    let node = runtime.define("Node", &links).unwrap();
    let program = Program::new(&runtime, trees::methods(&node)).unwrap();
    let compiled = Compiled::new(&program).unwrap();
    let m = &mut runtime.attach("main").unwrap();
    let unused = m.new_object(&node).unwrap().root();
    for tier in [Some(&compiled), None] {
        let too_large = run(&program, tier, m, BUILD, &unused, 20);
        assert_eq!(too_large.unwrap_err(), Status::OutOfMemory);
        for _ in 0..20 {
            let tree = run(&program, tier, m, BUILD, &unused, 12)
                .unwrap()
                .0
                .unwrap();
            assert_eq!(run(&program, tier, m, COUNT, &tree, 0).unwrap().1, 8191);
        }
        m.verify().unwrap();
    }
}

#[test]
fn a_loop_that_only_reads_a_volatile_lets_others_collect() {
    let _cores = take_the_cores();
    let runtime = stressed();
    let names = ["started", "stop"];
    let class = runtime
        .define(
            "Flags",
            &names.map(|name| FieldSpec::new(name, Type::Long).volatile()),
        )
        .unwrap();
    let [started, stop] = names.map(|name| Field::new("Flags", name, Type::Long));
    let spin = vec![
        Put(O0, started, I0),
        Get(I1, O0, stop),
        JumpIfLess(I1, I0, 1),
        Return(O0, I1),
    ];
    let program = Program::new(&runtime, vec![spin]).unwrap();
    let compiled = Compiled::new(&program).unwrap();
    let [started, stop] = names.map(|name| class.field(name).unwrap());
    let (mut m, mut other) = (
        runtime.attach("main").unwrap(),
        runtime.attach("spinner").unwrap(),
    );
    let flags = &other.blocked(|| m.new_object(&class).unwrap().root());
    thread::scope(|scope| {
        let spinner = scope.spawn(|| run(&program, Some(&compiled), &mut { other }, 0, flags, 1));
        while started.get::<i64>(flags.get(&m)) == Ok(0) {
            thread::yield_now();
        }
        (0..10).for_each(|_| m.collect().unwrap());
        stop.set(flags.get(&m), 1_i64 << 40).unwrap();
        assert_eq!(spinner.join().unwrap().unwrap().1, 1 << 40);
    });
}

/// Every type of field, both plain and volatile.
fn every_field() -> impl Iterator<Item = (String, Type, bool)> {
    let both =
        |ty| [false, true].map(|is_volatile| (format!("{ty} {is_volatile}"), ty, is_volatile));
    TYPES.into_iter().flat_map(both)
}

fn define_with_every_field(runtime: &Runtime, name: &str) -> Class {
    let fields: Vec<_> = every_field().collect();
    let specs = fields
        .iter()
        .map(|&(ref name, ty, is_volatile)| match is_volatile {
            true => FieldSpec::new(name, ty).volatile(),
            false => FieldSpec::new(name, ty),
        });
    runtime.define(name, &specs.collect::<Vec<_>>()).unwrap()
}

/// A method that ends, and hashes its registers and their objects. `O0` is always a `Late`.
fn random_method(rng: &mut Rng, early: &Class, callees: usize) -> Vec<Op> {
    const LENGTH: usize = 60;
    const PRIMITIVES: usize = 2 * (TYPES.len() - 1);
    let fields: Vec<_> = every_field().collect();
    let field = |object: Obj, (name, ty, _): &(String, Type, bool)| {
        Field::new(if let O0 = object { "Late" } else { "Early" }, name, *ty)
    };
    let mut code: Vec<_> = [O1, O2, O3].map(|to| New(to, early.clone())).into();
    code.extend([I1, I2, I3].map(|to| Const(to, rng.i64(..))));
    while code.len() < LENGTH {
        let [a, b, c] = [(); 3].map(|()| rng.choice([I0, I1, I2, I3]).unwrap());
        let (any, to) = (
            rng.choice([O0, O1, O2, O3]).unwrap(),
            rng.choice([O1, O2, O3]).unwrap(),
        );
        let (primitive, reference) = (
            &fields[rng.usize(..PRIMITIVES)],
            &fields[rng.usize(PRIMITIVES..fields.len())],
        );
        let (at, ahead) = (code.len(), (code.len() + rng.usize(1..6)).min(LENGTH));
        code.extend(match rng.u8(..14) {
            0 => vec![Add(a, b, c)],
            1 => vec![Mul(a, b, c)],
            2 => vec![JumpIfLess(a, b, ahead)],
            3 => vec![New(to, early.clone())],
            4..=6 => vec![Put(any, field(any, primitive), a)],
            7..=8 => vec![Get(a, any, field(any, primitive))],
            9 => vec![PutRef(any, field(any, reference), to)],
            10 => vec![
                GetRef(to, any, field(any, reference)),
                JumpIfNull(to, at + 3),
                Jump(at + 4),
                New(to, early.clone()),
            ],
            11 => vec![Enter(any), New(O4, early.clone()), Exit(any)],
            12 if callees > 0 => vec![Call(rng.usize(..callees), O0, a)],
            _ => vec![Const(a, rng.i64(..))],
        });
    }
    code.push(Const(I7, 31));
    let mix = |register| [Mul(I0, I0, I7), Add(I0, I0, register)];
    code.extend([I1, I2, I3].into_iter().flat_map(mix));
    for object in [O0, O1, O2, O3] {
        for primitive in rng.choose_multiple(&fields[..PRIMITIVES], 6) {
            code.push(Get(I1, object, field(object, primitive)));
            code.extend(mix(I1));
        }
    }
    code.push(Return(O0, I0));
    code
}

#[test]
fn random_programs_give_the_same_results() {
    let _cores = take_the_cores();
    let mut finished = 0;
    for seed in 0..8 {
        let (runtime, rng) = (stressed(), &mut Rng::with_seed(seed));
        let early = define_with_every_field(&runtime, "Early");
        let methods = (0..3)
            .map(|callees| random_method(rng, &early, callees))
            .collect();
        let program = Program::new(&runtime, methods).unwrap();
        let compiled = Compiled::new(&program).unwrap();
        let late = define_with_every_field(&runtime, "Late");
        let m = &mut runtime.attach("main").unwrap();
        for (method, int) in (0..12).map(|index| (index % 3, rng.i64(..))) {
            let [expected, found] = [None, Some(&compiled)].map(|tier| {
                let object = m.new_object(&late).unwrap().root();
                run(&program, tier, m, method, &object, int).map(|results| results.1)
            });
            assert_eq!(found, expected, "seed {seed}, method {method}");
            finished += usize::from(found.is_ok());
        }
        m.verify().unwrap();
    }
    assert!(finished > 48, "only {finished} runs got to their ends");
}

#[test]
fn both_tiers_report_the_same_errors() {
    class! {
        struct Named { name: Str, age: i64 }
    }

    let _cores = take_the_cores();
    let runtime = stressed();
    let named = runtime.class::<Named>().unwrap().upcast();
    let other = runtime
        .define("Other", &[FieldSpec::new("all", Type::Long).per_class()])
        .unwrap();
    let field = |name, ty| Field::new(named.name(), name, ty);
    let cases = [
        (Get(I0, O2, field("age", Type::Long)), Status::NullPointer),
        (Get(I0, O1, field("age", Type::Long)), Status::WrongClass),
        (Put(O0, field("age", Type::Int), I0), Status::WrongType),
        (
            PutRef(O0, field("name", Type::Reference), O1),
            Status::WrongClass,
        ),
        (
            Get(I0, O0, field("absent", Type::Long)),
            Status::UnknownField,
        ),
        (
            Get(I0, O2, Field::new("Absent", "age", Type::Double)),
            Status::UnknownClass,
        ),
        (
            Get(I0, O1, Field::new("Other", "all", Type::Long)),
            Status::WrongScope,
        ),
        (Enter(O2), Status::NullPointer),
        (Exit(O2), Status::NullPointer),
        (Exit(O0), Status::NotOwner),
        (Wait(O0), Status::NotOwner),
        (NotifyAll(O0), Status::NotOwner),
        (Call(0, O0, I0), Status::NullPointer),
    ];
    let methods = cases
        .iter()
        .map(|(op, _)| vec![New(O1, other.clone()), op.clone(), Return(O0, I0)]);
    let program = Program::new(&runtime, methods.collect()).unwrap();
    let compiled = Compiled::new(&program).unwrap();
    let m = &mut runtime.attach("main").unwrap();
    let object = m.new_object(&named).unwrap().root();
    for (method, (op, expected)) in cases.iter().enumerate() {
        for tier in [None, Some(&compiled)] {
            let found = run(&program, tier, m, method, &object, 0).unwrap_err();
            assert_eq!(found, *expected, "{op:?}");
        }
    }
}

#[test]
fn a_typed_field_takes_its_type_whenever_that_got_a_class() {
    class! {
        struct Link { next: Link, late: Late }
        struct Late {}
    }

    let runtime = stressed();
    let links = runtime.class::<Link>().unwrap().upcast();
    let methods = ["next", "late"].map(|name| {
        let field = Field::new(links.name(), name, Type::Reference);
        vec![
            New(O1, links.clone()),
            PutRef(O1, field.clone(), O7),
            PutRef(O1, field.clone(), O0),
            GetRef(O2, O1, field),
            Return(O2, I0),
        ]
    });
    let program = Program::new(&runtime, methods.into()).unwrap();
    let compiled = Compiled::new(&program).unwrap();
    let m = &mut runtime.attach("main").unwrap();
    let classes = [links, runtime.class::<Late>().unwrap().upcast()];
    let objects = classes.map(|class| m.new_object(&class).unwrap().root());
    for (method, right) in objects.iter().enumerate() {
        let stored = run(&program, Some(&compiled), m, method, right, 0).unwrap();
        assert!(stored.0.unwrap().get(m).is(right.get(m)));
        let wrong = run(
            &program,
            Some(&compiled),
            m,
            method,
            &objects[1 - method],
            0,
        );
        assert_eq!(wrong.unwrap_err(), Status::WrongClass);
    }
}

#[test]
fn the_verifier_refuses_what_would_be_unsafe_to_compile() {
    let runtime = stressed();
    for op in [
        Jump(2),
        Call(1, O0, I0),
        New(O0, stressed().define("Foreign", &[]).unwrap()),
        New(O0, runtime.class::<Array<i32>>().unwrap().upcast()),
        Get(I0, O0, Field::new("C", "f", Type::Reference)),
        Get(I0, O0, Field::new("C", "f", Type::Tagged)),
        GetRef(O0, O0, Field::new("C", "f", Type::Long)),
    ] {
        let refusal = Program::new(&runtime, vec![vec![op, Return(O0, I0)]]).unwrap_err();
        assert_eq!(refusal, Invalid { method: 0, at: 0 });
    }
    let endless = Program::new(&runtime, vec![vec![Const(I0, 0)]]).unwrap_err();
    assert_eq!(endless, Invalid { method: 0, at: 1 });
}
