//! Each kind of helper, called through the table as C calls it, beside the Rust that it wraps.

use runtime_core::abi::{HELPERS, Helpers, RawObject, Status, Thread};
use runtime_core::intrinsics::array;
use runtime_core::{
    Array, Class, Config, FieldName, Managed, Mutator, Root, Runtime, Str, Val, class,
};
use std::cell::RefCell;
use std::hint::black_box;
use std::mem::MaybeUninit;

class! {
    struct Pair { plain: i64, shared: i64 as volatile }
    struct Link { next: Link }
}

/// Times both calls on two equal objects from `make`. Only a call that ignores them may collect.
fn row<T: Managed, S, R>(
    suite: &mut harness::Suite,
    id: &str,
    make: impl Fn(&mut Mutator) -> (Root<T>, S),
    helper: impl Fn(&Helpers, *mut Thread, [*mut RawObject; 2], &S, *mut R) -> Status,
    rust: impl Fn(&mut Mutator, [&Root<T>; 2], &S) -> R,
) {
    suite.row(id, |row| {
        let mut m = Runtime::new(Config::default())
            .unwrap()
            .attach("main")
            .unwrap();
        let ((a, state), (b, _)) = (make(&mut m), make(&mut m));
        let m = RefCell::new(m);
        row.ours("helper", |n| {
            let (m, helpers) = (&mut *m.borrow_mut(), black_box(&HELPERS));
            let objects = [&a, &b].map(|root| root.get(m).as_raw());
            let (thread, out) = (&mut Thread::new(m), &mut MaybeUninit::uninit());
            harness::repeat(n, || {
                assert!(helper(helpers, thread, objects, &state, out.as_mut_ptr()) == Status::Ok);
            })
        })
        .peer("Rust", |n| {
            let m = &mut *m.borrow_mut();
            harness::repeat(n, || rust(m, [&a, &b], &state))
        })
        .run()
    });
}

fn pair(m: &mut Mutator) -> (Root<Pair>, (Class, FieldName)) {
    let class = m.runtime().class::<Pair>().unwrap();
    let name = FieldName::new(class.name(), "shared");
    (m.new_object(&class).unwrap().root(), (class.upcast(), name))
}

#[allow(
    clippy::undocumented_unsafe_blocks,
    reason = "`row` passes what each helper needs"
)]
fn main() {
    let suite = &mut harness::Suite::from_args();
    row(
        suite,
        "abi.allocate",
        pair,
        |h, t, _, (class, _), out| unsafe { (h.new_object)(t, class, out) },
        |m, _, (class, _)| m.new_object(class).unwrap().as_raw(),
    );
    row(
        suite,
        "abi.lock",
        pair,
        |h, t, [a, _], _, _| unsafe {
            assert!((h.enter)(t, a) == Status::Ok);
            (h.exit)(t, a)
        },
        |m, [a, _], _| m.synchronized(a, |_| ()),
    );
    row(
        suite,
        "abi.poll",
        pair,
        |h, t, _, _, _| unsafe { (h.poll)(t) },
        |m, _, _| m.poll(),
    );
    row(
        suite,
        "abi.store_64",
        |m| {
            let (object, (class, _)) = pair(m);
            (
                object,
                class.field("shared").unwrap().layout().instance_offset,
            )
        },
        |h, _, [a, _], &offset, _| unsafe { (h.store_64)(a.byte_add(offset).cast(), 1) },
        |m, [a, _], _| a.get(m).set(Pair::shared, 1),
    );
    row(
        suite,
        "abi.get_field",
        pair,
        |h, t, [a, _], (_, name), out: *mut i64| unsafe {
            (h.get_field)(t, name, a, runtime_core::Type::Long as u32, out.cast())
        },
        |m, [a, _], (_, name)| {
            name.resolve(m.runtime())
                .unwrap()
                .get::<i64>(a.get(m))
                .unwrap()
        },
    );
    row(
        suite,
        "abi.store_reference",
        |m| {
            let class = m.runtime().class::<Link>().unwrap();
            let link = m.new_object(&class).unwrap().root();
            m.collect().unwrap();
            (link, class.field("next").unwrap().layout().instance_offset)
        },
        |h, t, [a, b], &offset, _| unsafe {
            let slot = a.byte_add(offset).cast();
            ((h.write_barrier)(t, a, slot, b), slot.write(b)).0
        },
        |m, [a, b], _| a.get(m).set(Link::next, b),
    );
    row(
        suite,
        "abi.is_instance",
        pair,
        |h, t, [a, _], (class, _), out| unsafe { (h.is_instance)(t, a, class, out) },
        |m, [a, _], (class, _)| a.get(m).is_instance_of(class),
    );
    row(
        suite,
        "abi.tag_object",
        pair,
        |h, t, [a, _], _, out| unsafe { (h.tag_object)(t, a, out) },
        |m, [a, _], _| (black_box(Val::from(a.get(m))), 0).1,
    );
    row(
        suite,
        "abi.weak_get",
        |m| {
            let (object, _) = pair(m);
            let weak = object.get(m).upcast().downgrade();
            (object, weak)
        },
        |h, t, _, weak, out| unsafe { (h.weak_get)(t, weak, out) },
        |m, _, weak| weak.get(m).unwrap().as_raw(),
    );
    row(
        suite,
        "abi.park",
        |m| (pair(m).0, m.handle().clone()),
        |h, t, _, handle, _| unsafe {
            assert!((h.unpark)(handle) == Status::Ok);
            (h.park)(t, -1)
        },
        |m, _, handle| (handle.unpark(), m.park(None)).1,
    );
    for length in [16, 4096] {
        let bytes = |m: &mut Mutator| {
            let class = m.runtime().class::<Array<i8>>().unwrap();
            (m.new_array(&class, length).unwrap().root(), ())
        };
        let string = |m: &mut Mutator| -> (Root<Str>, ()) {
            (m.new_string(&"x".repeat(length)).unwrap().root(), ())
        };
        row(
            suite,
            &format!("abi.array_equals_{length}"),
            bytes,
            |h, t, [a, b], (), out| unsafe { (h.array_equals)(t, a, b, out) },
            |m, [a, b], ()| array::equals(a.get(m).elements(), b.get(m).elements()),
        );
        row(
            suite,
            &format!("abi.array_copy_{length}"),
            bytes,
            |h, t, [a, b], (), _| unsafe { (h.array_copy)(t, a, 0, b, 0, length) },
            |m, [a, b], ()| array::copy(a.get(m).elements(), b.get(m).elements()).unwrap(),
        );
        row(
            suite,
            &format!("abi.string_equals_{length}"),
            string,
            |h, t, [a, b], (), out| unsafe { (h.string_equals)(t, a, b, out) },
            |m, [a, b], ()| a.get(m) == b.get(m),
        );
    }
}
