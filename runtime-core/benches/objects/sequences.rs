//! Copying, filling and walking arrays of tagged values, and making strings from strings.

use crate::mutator;
use harness::{Suite, repeat};
use runtime_core::{Array, Error, Mutator, Ref, Str, Tagged};
use std::hash::{BuildHasher, RandomState};
use std::hint::black_box;
use std::time::Duration;

pub(crate) fn bench(suite: &mut Suite) {
    for length in [8, 1000, 100_000] {
        arrays(suite, length);
        strings(suite, length);
    }
}

/// The arrays are old, so each store goes through the write barrier.
fn arrays(suite: &mut Suite, length: usize) {
    let mut m = mutator();
    let class = m.runtime().class::<Array<Tagged>>().unwrap();
    let roots = [(); 2].map(|()| m.new_array(&class, length).unwrap().root());
    m.collect().unwrap();
    let [from, to] = roots.each_ref().map(|root| root.get(&m).as_slice());
    let object = roots[0].get(&m);
    from.fill(object).unwrap();
    let (plain_from, mut plain_to) = (vec![1_u64; length], vec![0_u64; length]);
    suite.row(&format!("objects.copy_{length}"), |row| {
        row.ours("copy_from", |n| {
            repeat(n, || black_box(to).copy_from(black_box(from)).unwrap())
        })
        .peer("copy_from_slice", |n| {
            repeat(n, || {
                black_box(&mut plain_to).copy_from_slice(black_box(&plain_from))
            })
        })
        .run()
    });
    suite.row(&format!("objects.fill_{length}"), |row| {
        row.ours("fill", |n| {
            repeat(n, || black_box(to).fill(object).unwrap())
        })
        .peer("slice::fill", |n| {
            repeat(n, || black_box(&mut plain_to).fill(black_box(1)))
        })
        .run()
    });
    suite.row(&format!("objects.iterate_{length}"), |row| {
        let ours = || {
            black_box(from)
                .into_iter()
                .filter(|it| it.as_object().is_some())
                .count()
        };
        let peer = || black_box(&plain_from).iter().filter(|&&it| it == 1).count();
        row.ours("for", |n| repeat(n, || assert_eq!(ours(), length)))
            .peer("slice::iter", |n| repeat(n, || assert_eq!(peer(), length)))
            .run()
    });
}

/// Times a step that makes a string of `length` units from `text`, collections included.
fn making(
    text: &str,
    length: usize,
    step: impl Fn(Ref<Str>) -> Result<Ref<Str>, Error>,
) -> impl FnMut(u64) -> Duration {
    let mut m = mutator();
    let root = m.new_string(text).unwrap().root();
    move |n| {
        repeat(n, || {
            let made = m.retry(|m: &Mutator| Ok(black_box(step(root.get(m))?).len()));
            assert_eq!(made.unwrap(), length);
        })
    }
}

fn strings(suite: &mut Suite, length: usize) {
    let (text, twin) = ("x".repeat(length), "x".repeat(length));
    suite.row(&format!("objects.concat_{length}"), |row| {
        row.ours("concat", making(&text, 2 * length, |it| it.concat(it)))
            .peer("[&str]::concat", |n| {
                repeat(n, || black_box([&*text, &*text]).concat())
            })
            .run()
    });
    suite.row(&format!("objects.substring_{length}"), |row| {
        row.ours(
            "substring",
            making(&text, length - 1, |it| it.substring(1..)),
        )
        .peer("str::to_owned", |n| {
            repeat(n, || black_box(&text)[1..].to_owned())
        })
        .run()
    });
    let mut m = mutator();
    let string = m.new_string(&text).unwrap();
    suite.row(&format!("objects.equals_str_{length}"), |row| {
        row.ours("Ref<Str> == &str", |n| {
            repeat(n, || assert!(black_box(string) == black_box(&*twin)))
        })
        .peer("&str == &str", |n| {
            repeat(n, || assert!(black_box(&*text) == black_box(&*twin)))
        })
        .run()
    });
    suite.row(&format!("objects.hash_{length}"), |row| {
        let hasher = RandomState::new();
        row.ours("Ref<Str>", |n| {
            repeat(n, || hasher.hash_one(black_box(string)))
        })
        .peer("&str", |n| repeat(n, || hasher.hash_one(black_box(&*text))))
        .run()
    });
}
