//! Type tests, the stack of values, and tagged fields.

use crate::{BATCH, mutator};
use harness::{Suite, repeat};
use runtime_core::{Array, Ref, Tagged, Val, class};
use std::any::Any;
use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::*};

class! {
    struct Shape { value: Tagged }
}

class! {
    struct Circle: Shape { radius: f64 }
}

class! {
    struct Other { values: [Tagged] }
}

pub(crate) fn bench(suite: &mut Suite) {
    type_tests(suite);
    stack(suite);
    fields(suite);
    allocation(suite);
}

fn type_tests(suite: &mut Suite) {
    let m = mutator();
    let (circles, others) = (
        m.runtime().class::<Circle>().unwrap(),
        m.runtime().class::<Other>().unwrap(),
    );
    let mut hits: Vec<_> = (0..BATCH).map(|at| at % 2 == 0).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut hits);
    let object = |&hit| match hit {
        true => m.alloc(&circles).unwrap().upcast(),
        false => m.alloc(&others).unwrap().upcast(),
    };
    let boxed = |&hit| -> Box<dyn Any> {
        if hit {
            Box::new(1.0_f64)
        } else {
            Box::new(1_u64)
        }
    };
    let objects: Vec<Ref> = hits.iter().map(object).collect();
    let values: Vec<_> = objects.iter().copied().map(Val::from).collect();
    let boxes: Vec<_> = hits.iter().map(boxed).collect();

    fn half<T>(items: &[T], test: impl Fn(&T) -> bool) -> impl FnMut(u64) -> std::time::Duration {
        move |n| {
            repeat(n, || {
                assert_eq!(
                    black_box(items).iter().filter(|it| test(it)).count(),
                    BATCH / 2
                )
            })
        }
    }
    suite.row("objects.type_test", |row| {
        row.ops(BATCH as u64)
            .ours(
                "Ref, its own class",
                half(&objects, |it| it.downcast::<Circle>().is_some()),
            )
            .ours(
                "Ref, a superclass",
                half(&objects, |it| it.downcast::<Shape>().is_some()),
            )
            .ours("Val", half(&values, |it| it.downcast::<Circle>().is_some()))
            .peer(
                "Any::downcast_ref",
                half(&boxes, |it| it.downcast_ref::<f64>().is_some()),
            )
            .run()
    });
}

/// Pushes a batch of integers, and then pops each after reading the one at half its index.
fn stack(suite: &mut Suite) {
    const SUM: i64 = (BATCH * (BATCH - 1) / 2 + BATCH / 2 * (BATCH / 2 - 1)) as i64;
    suite.row("objects.stack", |row| {
        let (m, mut vec) = (mutator(), Vec::<u64>::new());
        let ours = || {
            let (stack, mut sum) = (black_box(&m).stack(), 0);
            for number in 0..black_box(BATCH) {
                stack.push(number as i32).unwrap();
            }
            for at in (0..black_box(BATCH)).rev() {
                sum += i64::from(stack.get(at / 2).unwrap().as_int().unwrap());
                sum += i64::from(stack.pop().unwrap().as_int().unwrap());
            }
            assert_eq!(sum, SUM);
        };
        let mut peer = || {
            let (stack, mut sum) = (black_box(&mut vec), 0);
            for number in 0..black_box(BATCH) {
                stack.push(number as u64);
            }
            for at in (0..black_box(BATCH)).rev() {
                sum += stack[at / 2] as i64;
                sum += stack.pop().unwrap() as i64;
            }
            assert_eq!(sum, SUM);
        };
        row.ops(BATCH as u64)
            .ours("Stack", |n| repeat(n, ours))
            .peer("Vec<u64>", |n| repeat(n, &mut peer))
            .run()
    });
}

fn fields(suite: &mut Suite) {
    let mut m = mutator();
    let root = m
        .new_object(&m.runtime().class::<Shape>().unwrap())
        .unwrap()
        .root();
    let (shape, atomic) = (root.get(&m), AtomicU64::new(0));
    suite.row("objects.tagged_field", |row| {
        shape.set(Shape::value, 0.0);
        let ours =
            |it: Ref<Shape>| it.set(Shape::value, it.get(Shape::value).as_float().unwrap() + 1.0);
        let peer =
            |it: &AtomicU64| it.store((f64::from_bits(it.load(Acquire)) + 1.0).to_bits(), Release);
        row.ours("add to a float", |n| repeat(n, || ours(black_box(shape))))
            .peer("AtomicU64", |n| repeat(n, || peer(black_box(&atomic))))
            .run()
    });
    suite.row("objects.swap", |row| {
        row.ours("swap", |n| {
            repeat(n, || shape.swap(Shape::value, black_box(shape)))
        })
        .peer("AtomicU64", |n| {
            repeat(n, || atomic.swap(black_box(1), SeqCst))
        })
        .run()
    });
    suite.row("objects.compare_and_set", |row| {
        shape.set(Shape::value, shape);
        atomic.store(1, SeqCst);
        let ours = || {
            assert!(
                shape
                    .compare_and_set(Shape::value, shape, black_box(shape))
                    .is_ok()
            )
        };
        let peer = || {
            assert!(
                atomic
                    .compare_exchange(1, black_box(1), SeqCst, SeqCst)
                    .is_ok()
            )
        };
        row.ours("compare_and_set", |n| repeat(n, ours))
            .peer("AtomicU64", |n| repeat(n, peer))
            .run()
    });
    suite.row("objects.root_clone", |row| {
        let arc = Arc::new(0);
        row.ours("Root::clone", |n| repeat(n, || root.clone()))
            .ours("Val::root", |n| repeat(n, || Val::from(shape).root()))
            .peer("Arc::clone", |n| repeat(n, || arc.clone()))
            .run()
    });
}

fn allocation(suite: &mut Suite) {
    for length in [3, 100, 100_000] {
        suite.row(&format!("objects.alloc_{length}_values"), |row| {
            let (mut for_tails, mut for_arrays) = (mutator(), mutator());
            let tails = for_tails.runtime().class::<Other>().unwrap();
            let arrays = for_arrays.runtime().class::<Array<Tagged>>().unwrap();
            let mut tail = || {
                for_tails
                    .retry(|m| {
                        m.alloc_with_tail(&tails, black_box(length))
                            .map(|it| _ = black_box(it))
                    })
                    .unwrap();
            };
            let mut array = || {
                for_arrays
                    .retry(|m| {
                        m.alloc_array(&arrays, black_box(length))
                            .map(|it| _ = black_box(it))
                    })
                    .unwrap();
            };
            row.ours("alloc_with_tail", |n| repeat(n, &mut tail))
                .ours("alloc_array", |n| repeat(n, &mut array))
                .peer("vec!", |n| repeat(n, || vec![0_u64; black_box(length)]))
                .run()
        });
    }
}
