//! Allocation through `&Mutator`.

use crate::{Outcome, attach, attach_with, scaled};
use runtime_core::{Array, Class, Config, Error, Mutator, Object, Ref, alloc_point, class};

class! {
    struct Link { next: Link, number: u64 }
    struct Row { cells: [i64] }
}

const LIMIT: usize = if cfg!(miri) { 1 << 17 } else { 1 << 20 };

fn list<'m>(m: &'m Mutator, links: &Class<Link>, length: usize) -> Result<Ref<'m, Link>, Error> {
    (1..length).try_fold(m.alloc(links)?, |next, number| {
        let link = m.alloc(links)?;
        link.set(Link::next, next);
        link.set(Link::number, number as u64);
        Ok(link)
    })
}

#[test]
fn references_stay_good_until_the_poll_that_allocation_makes_due() -> Outcome {
    let (runtime, mut m) = attach_with(Config::default().stress(true));
    let head = list(&m, &runtime.class()?, 100)?;
    let numbers = std::iter::successors(Some(head), |link| link.get(Link::next));
    assert!(
        numbers
            .map(|link| link.get(Link::number))
            .eq((0..100).rev())
    );
    assert_eq!(runtime.stats().heap.collections, 0);
    assert!(m.is_poll_due());
    m.poll();
    assert!(!m.is_poll_due() && runtime.stats().heap.collections > 0);
    Ok(())
}

#[test]
fn a_heap_full_of_garbage_asks_for_a_poll() -> Outcome {
    let (runtime, mut m) = attach_with(Config::default().limit(LIMIT));
    let bytes = runtime.class::<Array<u8>>()?;
    for length in [4000, LIMIT / 10, LIMIT * 3 / 10].repeat(scaled(3)) {
        let refusal = (0..=LIMIT / length).find_map(|_| m.alloc_array(&bytes, length).err());
        assert_eq!(refusal, Some(Error::PollNeeded));
        assert!(m.is_poll_due());
        m.poll();
        m.alloc_array(&bytes, length)?;
    }
    Ok(())
}

#[test]
fn a_heap_full_of_live_objects_is_out_of_memory_after_a_poll() -> Outcome {
    let (runtime, mut m) = attach_with(Config::default().limit(LIMIT));
    let (bytes, mut kept, mut polls) = (runtime.class::<Array<u8>>()?, Vec::new(), 0);
    let error = loop {
        match m.alloc_array(&bytes, 4000).map(Ref::root) {
            Ok(array) => kept.push(array),
            Err(Error::PollNeeded) if polls < 100 => (polls, ()) = (polls + 1, m.poll()),
            Err(error) => break error,
        }
    };
    assert!(
        matches!(error, Error::Heap(alloc_point::Error::OutOfMemory { .. })),
        "{error}"
    );
    assert!(polls > 0 && kept.len() * 4000 > LIMIT / 2);
    Ok(())
}

#[test]
fn a_step_that_cannot_fit_is_out_of_memory() -> Outcome {
    let (runtime, mut m) = attach_with(Config::default().limit(LIMIT));
    let bytes = runtime.class::<Array<u8>>()?;
    let fill = |m: &Mutator, total| {
        (0..total / 4000).try_for_each(|_| m.alloc_array(&bytes, 4000).map(drop))
    };
    let error = m.retry(|m| fill(m, 2 * LIMIT)).unwrap_err();
    assert!(
        matches!(error, Error::Heap(alloc_point::Error::OutOfMemory { .. })),
        "{error}"
    );
    (0..scaled(20)).try_for_each(|_| m.retry(|m| fill(m, LIMIT / 2)))
}

#[test]
fn roots_dropped_after_running_out_of_memory_make_room() -> Outcome {
    let (runtime, mut m) = attach_with(Config::default().limit(LIMIT));
    let bytes = runtime.class::<Array<u8>>()?;
    let most_of_it = |m: &Mutator| m.alloc_array(&bytes, LIMIT * 3 / 5).map(Ref::root);
    let first = m.retry(most_of_it)?;
    assert!(matches!(m.retry(most_of_it), Err(Error::Heap(_))));
    m.poll();
    drop(first);
    m.retry(most_of_it).map(drop)
}

#[test]
fn a_step_that_needs_a_deep_stack_and_cannot_fit_is_out_of_memory() -> Outcome {
    let (runtime, mut m) = attach_with(Config::default().limit(LIMIT));
    let (bytes, mut runs) = (runtime.class::<Array<u8>>()?, 0);
    let result = m.retry(|m| {
        runs += 1;
        assert!(runs < 20, "the step is repeated for ever");
        m.alloc_array(&bytes, 4000)?;
        m.stack().frame(0, 0)?;
        m.stack().extend(20_000)?;
        m.stack().truncate(0);
        (0..2).try_for_each(|_| m.alloc_array(&bytes, LIMIT * 3 / 5).map(drop))
    });
    assert!(matches!(result, Err(Error::Heap(_))), "{result:?}");
    Ok(())
}

#[test]
fn another_mutators_need_for_a_poll_is_not_retried() {
    assert_eq!(
        attach().1.retry(|_| Err::<(), _>(Error::PollNeeded)),
        Err(Error::PollNeeded)
    );
}

#[test]
#[cfg_attr(miri, ignore = "fills megabytes")]
fn large_objects_are_zero_in_reused_memory() -> Outcome {
    let (runtime, mut m) = attach_with(Config::default().limit(8 * LIMIT));
    let (rows, longs) = (runtime.class::<Row>()?, runtime.class::<Array<i64>>()?);
    let dirty = |cells: runtime_core::Slice<i64>| {
        assert!(cells.into_iter().all(|cell| cell == 0));
        cells.fill(-1)
    };
    for length in [4090, 4094, 4095, 4096, 50_000].repeat(12) {
        dirty(m.new_array(&longs, length)?.as_slice())?;
        dirty(m.new_object_with_tail(&rows, length)?.tail(Row::cells))?;
        m.retry(|m| dirty(m.alloc_array(&longs, length)?.as_slice()))?;
    }
    m.verify()
}

#[test]
fn bad_requests_are_typed_errors() -> Outcome {
    let ((runtime, m), (_, other)) = (attach(), attach());
    let (rows, links) = (runtime.class::<Row>()?, runtime.class::<Link>()?);
    let arrays = runtime.class::<Array<Object>>()?;
    assert_eq!(
        m.alloc_with_tail(&rows, usize::MAX).err(),
        Some(Error::TooLong(usize::MAX))
    );
    assert_eq!(
        m.alloc_array(&arrays, 1 << 31).err(),
        Some(Error::TooLong(1 << 31))
    );
    assert!(matches!(
        m.alloc_with_tail(&links, 1),
        Err(Error::BadTail(_))
    ));
    assert!(matches!(m.alloc(&arrays), Err(Error::WrongClass(_))));
    assert_eq!(other.alloc(&links).err(), Some(Error::WrongRuntime));
    assert_eq!(
        other.alloc_with_tail(&rows, 1).err(),
        Some(Error::WrongRuntime)
    );
    assert_eq!(
        other.alloc_array(&arrays, 1).err(),
        Some(Error::WrongRuntime)
    );
    Ok(())
}
