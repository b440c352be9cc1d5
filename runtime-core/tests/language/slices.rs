//! Atomic updates, copies and fills.

use crate::{Outcome, attach, attach_with, scaled};
use runtime_core::{Array, Config, Error, Str, Tagged, Val, class};

class! {
    struct Node { next: Node, number: u32 }
    struct Top { head: Node, count: Tagged }
}

#[test]
fn racing_compare_and_sets_lose_no_update() -> Outcome {
    let (runtime, mut m) = attach_with(Config::default().stress(true));
    let (nodes, each) = (runtime.class::<Node>()?, scaled(500) as u32);
    let top = m.new_object(&runtime.class::<Top>()?)?.root();
    top.get(&m).set(Top::count, 0);
    let push = |first: u32| -> Outcome {
        let mut m = runtime.attach("pusher")?;
        for number in first..first + each {
            let node = m.new_object(&nodes)?;
            let top = top.get(node.mutator());
            node.set(Node::number, number);
            while let Err(head) = top.compare_and_set(Top::head, node.get(Node::next), node) {
                node.set(Node::next, head);
            }
            let mut seen = Val::int(0);
            while let Err(found) = top.compare_and_set(Top::count, seen, seen.as_int().unwrap() + 1)
            {
                seen = found;
            }
        }
        Ok(())
    };
    m.blocked(|| {
        std::thread::scope(|scope| {
            let threads = [0, 1, 2].map(|thread| scope.spawn(move || push(thread * each)));
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap())
        })
    })?;
    let list = std::iter::successors(top.get(&m).get(Top::head), |node| node.get(Node::next));
    let mut numbers: Vec<_> = list.map(|node| node.get(Node::number)).collect();
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..3 * each));
    assert_eq!(top.get(&m).get(Top::count).as_int(), Some(3 * each as i32));
    m.verify()
}

#[test]
fn compare_and_set_goes_by_identity() -> Outcome {
    let (runtime, m) = attach();
    let cells = m
        .alloc_array(&runtime.class::<Array<Str>>()?, 1)?
        .as_slice();
    let [first, twin] = [m.alloc_string("same")?, m.alloc_string("same")?];
    assert_eq!(cells.swap(0, first)?, None);
    assert!(
        cells
            .compare_and_set(0, twin, None)?
            .unwrap_err()
            .unwrap()
            .is(first)
    );
    assert!(
        cells
            .compare_and_set(0, first, twin)?
            .unwrap()
            .unwrap()
            .is(first)
    );
    assert!(cells.load(0)?.unwrap().is(twin));
    assert_eq!(
        cells.swap(1, None),
        Err(Error::OutOfBounds {
            index: 1,
            length: 1
        })
    );
    Ok(())
}

#[test]
fn copies_and_fills_agree_with_those_of_a_vector() -> Outcome {
    const LENGTH: usize = 40;
    let ((runtime, mut m), mut random) = (attach(), fastrand::Rng::with_seed(1));
    let tagged = m
        .new_array(&runtime.class::<Array<Tagged>>()?, LENGTH)?
        .root();
    let shorts = m.new_array(&runtime.class::<Array<i16>>()?, LENGTH)?.root();
    let mut model = [0; LENGTH];
    tagged.get(&m).as_slice().fill(m.alloc_string("0")?)?;
    for step in 1..scaled(2000) as i16 {
        let count = random.usize(..=LENGTH / 2);
        let [from, to] = [(); 2].map(|()| random.usize(..=LENGTH - count));
        let (source, (tagged, shorts)) = (from..from + count, (tagged.get(&m), shorts.get(&m)));
        if random.bool() {
            model[source.clone()].fill(step);
            shorts.slice(source.clone())?.fill(step)?;
            tagged
                .slice(source)?
                .fill(m.alloc_string(&step.to_string())?)?;
        } else {
            model.copy_within(source.clone(), to);
            shorts
                .slice(to..)?
                .copy_from(shorts.slice(source.clone())?)?;
            tagged.slice(to..)?.copy_from(tagged.slice(source)?)?;
        }
        assert!(shorts.iter().eq(model));
        for (value, expected) in tagged.into_iter().zip(model).rev() {
            assert_eq!(crate::text(value), expected.to_string());
        }
        if step % 7 == 0 {
            m.collect_slice()?;
        }
    }
    m.verify()
}

#[test]
fn a_bad_range_or_runtime_changes_nothing() -> Outcome {
    let ((runtime, m), (foreign_runtime, foreign)) = (attach(), attach());
    let ours = m.alloc_array(&runtime.class::<Array<Str>>()?, 4)?;
    let theirs = foreign.alloc_array(&foreign_runtime.class::<Array<Str>>()?, 4)?;
    let word = foreign.alloc_string("foreign")?;
    theirs.as_slice().fill(word)?;

    let (backwards, out) = (ours.len()..2, |index, length| {
        Some(Error::OutOfBounds { index, length })
    });
    assert_eq!(ours.slice(..5).err(), out(5, 4));
    assert_eq!(ours.slice(5..).err(), out(5, 4));
    assert_eq!(ours.slice(..=usize::MAX).err(), out(usize::MAX, 4));
    assert_eq!(ours.slice(backwards).err(), out(4, 2));
    assert_eq!(ours.slice(1..)?.copy_from(ours.as_slice()).err(), out(4, 3));
    let ours = ours.as_slice();
    assert_eq!(ours.copy_from(theirs.as_slice()), Err(Error::WrongRuntime));
    assert_eq!(ours.fill(word), Err(Error::WrongRuntime));
    assert_eq!(ours.swap(0, word), Err(Error::WrongRuntime));
    assert_eq!(
        ours.compare_and_set(0, None, word),
        Err(Error::WrongRuntime)
    );
    assert_eq!(ours.into_iter().flatten().count(), 0);
    Ok(())
}
