//! Weak references, weak maps, interning and the queue, under each kind of collection.

use crate::{Drops, Kind, Link, MANY, attach, data, link, links, value};
use runtime_core::intrinsics::Text;
use runtime_core::{Error, Object, Tagged, WeakMap};
use std::thread;

#[test]
fn a_weak_reference_follows_its_object_and_is_cleared_at_its_death() -> Result<(), Error> {
    Kind::each(|kind, m| {
        let (kept, lost) = (link(m, 1)?, link(m, 2)?);
        let weak = [&kept, &lost].map(|it| it.get(m).downgrade());
        let twin = weak[1].clone();
        kind.age(m)?;
        drop(lost);
        kind.collect(m)?;
        assert!(weak[0].get(m).unwrap().is(kept.get(m)));
        assert!(weak[1].get(m).is_none() && twin.get(m).is_none());
        Ok(())
    })
}

#[test]
fn handles_outlive_their_runtime_and_match_no_later_one() -> Result<(), Error> {
    let mut m = attach();
    let (key, map) = (link(&mut m, 1)?, WeakMap::<Link, Link>::new(m.runtime()));
    map.insert(key.get(&m), &key)?;
    let weak = key.get(&m).downgrade();
    drop(m);
    let mut m = attach();
    assert_eq!(weak.try_get(&m).err(), Some(Error::WrongRuntime));
    let stranger = link(&mut m, 2)?;
    assert_eq!(
        map.insert(stranger.get(&m), &stranger),
        Err(Error::WrongRuntime)
    );
    assert!(map.get(stranger.get(&m)).is_none() && map.is_empty());
    Ok(())
}

#[test]
fn a_map_refuses_a_value_of_another_runtime() -> Result<(), Error> {
    let (mut m, mut other) = (attach(), attach());
    let (key, stranger) = (link(&mut m, 1)?, link(&mut other, 2)?);
    let map = WeakMap::<Link, Link>::new(m.runtime());
    assert_eq!(map.insert(key.get(&m), &stranger), Err(Error::WrongRuntime));
    assert!(map.is_empty());
    Ok(())
}

#[test]
fn maps_hold_separate_values_for_one_key() -> Result<(), Error> {
    let mut m = attach();
    let keys = links(&mut m, MANY)?;
    let maps: Vec<_> = (0..3)
        .map(|_| WeakMap::<Link, Tagged>::new(m.runtime()))
        .collect();
    for (number, map) in (0..).zip(&maps) {
        for (index, key) in (0..).zip(&keys) {
            map.insert(key.get(&m), -1)?;
            map.insert(key.get(&m), index * 3 + number)?;
        }
        m.collect()?;
    }
    for (number, map) in (0..).zip(&maps) {
        assert_eq!(map.len(), MANY);
        for (index, key) in (0..).zip(&keys) {
            let value = map.remove(key.get(&m));
            assert_eq!(value.as_int(), Some(index * 3 + number));
            assert!(!map.contains_key(key.get(&m)));
        }
        assert!(map.is_empty());
    }
    Ok(())
}

#[test]
fn a_value_lives_as_long_as_its_key_even_if_it_refers_to_the_key() -> Result<(), Error> {
    Kind::each(|kind, m| {
        let (map, mut keys) = (WeakMap::<Link, Link>::new(m.runtime()), links(m, 2)?);
        let mut values = Vec::new();
        for key in &keys {
            let held = link(m, 7)?;
            held.get(m).set(Link::next, key);
            map.insert(key.get(m), &held)?;
            values.push(held.get(m).downgrade());
        }
        kind.age(m)?;
        keys.pop();
        kind.collect(m)?;
        assert_eq!(value(map.get(keys[0].get(m))), Some(7));
        assert!(values[0].get(m).is_some() && values[1].get(m).is_none());
        assert_eq!(map.len(), 1);
        Ok(())
    })
}

#[test]
fn a_dropped_map_keeps_no_value() -> Result<(), Error> {
    Kind::each(|kind, m| {
        let (map, key) = (WeakMap::<Link, Object>::new(m.runtime()), link(m, 1)?);
        let held = m.alloc_string("held")?;
        map.insert(key.get(m), held)?;
        let weak = held.downgrade();
        kind.age(m)?;
        drop(map);
        kind.collect(m)?;
        assert!(weak.get(m).is_none());
        Ok(())
    })
}

#[test]
fn a_shuffled_chain_of_entries_lives_and_dies_in_one_collection() -> Result<(), Error> {
    let length = if cfg!(miri) { 20 } else { 200_000 };
    for kind in [Kind::Marking, Kind::Whole] {
        let m = &mut attach();
        let maps = [(); 2].map(|()| WeakMap::<Link, Link>::new(m.runtime()));
        let (mut keys, mut order) = (links(m, length + 1)?, Vec::from_iter(0..length));
        fastrand::Rng::with_seed(1).shuffle(&mut order);
        for index in order {
            maps[index % 2].insert(keys[index].get(m), &keys[index + 1])?;
        }
        kind.age(m)?;
        keys.truncate(1);
        kind.collect(m)?;
        let last = (0..length).try_fold(keys[0].get(m), |key, index| maps[index % 2].get(key));
        assert_eq!(value(last), Some(length as i32));
        drop(keys);
        kind.collect(m)?;
        assert!(maps.iter().all(WeakMap::is_empty));
    }
    Ok(())
}

#[test]
fn equal_texts_intern_to_one_string_by_any_route() -> Result<(), Error> {
    let mut m = attach();
    let texts = ["", "Aa", "BB", "café", "木と森", "\u{1F332}", "\0", "\0\0"];
    let roots: Vec<_> = texts
        .iter()
        .map(|it| m.intern(it).unwrap().root())
        .collect();
    m.collect()?;
    for (text, root) in texts.iter().zip(&roots) {
        let (string, units) = (root.get(&m), Vec::from_iter(text.encode_utf16()));
        assert_eq!(string, *text);
        assert!(m.intern(text)?.is(string));
        assert!(
            m.alloc_string_from_units(Text::Utf16(&units))?
                .intern()?
                .is(string)
        );
    }
    let narrowed = m.alloc_string("木Aa")?.substring(1..)?;
    assert!(narrowed.intern()?.is(roots[1].get(&m)));
    Ok(())
}

#[test]
fn interning_keeps_no_string_alive() -> Result<(), Error> {
    Kind::each(|kind, m| {
        let (kept, lost) = (m.intern("kept")?.root(), m.intern("lost")?.root());
        let weak = lost.get(m).downgrade();
        kind.age(m)?;
        drop(lost);
        kind.collect(m)?;
        assert!(weak.get(m).is_none());
        assert!(m.intern("kept")?.is(kept.get(m)));
        let fresh = m.alloc_string("lost")?;
        assert!(fresh.intern()?.is(fresh));
        Ok(())
    })
}

#[test]
fn racing_threads_intern_the_same_strings() -> Result<(), Error> {
    let runtime = attach().runtime().clone();
    let intern_all = || {
        let mut m = runtime.attach("interner")?;
        let mut intern = |number: usize| m.retry(|m| Ok(m.intern(&number.to_string())?.root()));
        (0..4 * MANY)
            .map(&mut intern)
            .collect::<Result<Vec<_>, _>>()
    };
    let (ours, theirs) = thread::scope(|scope| {
        let other = scope.spawn(intern_all);
        (intern_all(), other.join().unwrap())
    });
    let m = runtime.attach("judge")?;
    assert!(
        ours?
            .iter()
            .zip(theirs?)
            .all(|(a, b)| a.get(&m).is(b.get(&m)))
    );
    Ok(())
}

#[test]
fn a_queued_object_loses_its_weak_references_and_keeps_the_rest() -> Result<(), Error> {
    Kind::each(|kind, m| {
        let (drops, map) = (Drops::default(), WeakMap::<Link, Link>::new(m.runtime()));
        let (dead, child, note) = (link(m, 1)?, link(m, 2)?, link(m, 3)?);
        let token = data(m, drops.token())?;
        child.get(m).set(Link::data, &token);
        dead.get(m).set(Link::next, &child);
        dead.get(m).queue_when_dead()?;
        map.insert(dead.get(m), &note)?;
        let weak = [&dead, &child].map(|it| it.get(m).downgrade());
        kind.age(m)?;
        assert!(m.next_dead().is_none());
        drop((dead, child, note, token));
        // The queue keeps it through later collections of any kind too.
        for kind in [kind, Kind::Marking, Kind::Whole, Kind::Minor] {
            kind.collect(m)?;
            assert!(weak.iter().all(|it| it.get(m).is_none()) && drops.count() == 0);
        }
        let dead = m.next_dead().unwrap().cast::<Link>()?;
        assert_eq!(value(dead.get(Link::next)), Some(2));
        assert_eq!(value(map.get(dead)), Some(3));
        m.collect()?;
        assert!(m.next_dead().is_none() && map.is_empty() && drops.count() == 1);
        Ok(())
    })
}

#[test]
fn a_ring_of_dead_objects_is_queued_together_and_once() -> Result<(), Error> {
    Kind::each(|kind, m| {
        let count = if let Kind::Minor = kind { 10 } else { MANY };
        let ring = links(m, count)?;
        for (link, next) in ring.iter().zip(ring.iter().cycle().skip(1)) {
            link.get(m).set(Link::next, next);
            link.get(m).queue_when_dead()?;
        }
        kind.age(m)?;
        drop(ring);
        kind.collect(m)?;
        let queued = std::iter::from_fn(|| value(m.next_dead()?.downcast()));
        let mut queued = Vec::from_iter(queued);
        queued.sort_unstable();
        assert!(queued.into_iter().eq(0..count as i32));
        m.collect()?;
        assert!(m.next_dead().is_none());
        Ok(())
    })
}
