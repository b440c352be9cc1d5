//! What a mutator can see between two slices. Each test interrupts a cycle after every slice in turn.

use crate::{Drops, Link, MANY, attach, data, finish_marking, link, links, value};
use runtime_core::{Error, Mutator, Ref, Str, WeakMap};

/// For each slice of a cycle: builds an old space with `prepare`, runs the cycle up to that slice,
/// and leaves the rest to `interrupt`.
fn after_each_slice<T>(
    prepare: impl Fn(&mut Mutator) -> Result<T, Error>,
    mut interrupt: impl FnMut(&mut Mutator, T) -> Result<(), Error>,
) -> Result<(), Error> {
    for slices in 1.. {
        let m = &mut attach();
        let state = prepare(m)?;
        for _ in 0..slices {
            if m.collect_slice()? {
                assert!(slices > 4, "the cycle was too short to interrupt");
                return Ok(());
            }
        }
        interrupt(m, state)?;
        m.verify()?;
    }
    Ok(())
}

type Ending = fn(&mut Mutator) -> Result<(), Error>;

/// The two ways in which a cycle ends.
const ENDINGS: [Ending; 2] = [|m| finish_marking(m).map(drop), Mutator::collect];

#[test]
#[cfg_attr(miri, ignore = "too slow; the shadow model runs there")]
fn a_weak_read_either_revives_everything_or_gives_nothing() -> Result<(), Error> {
    for (ending, is_watched) in ENDINGS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut outcomes = [0; 2];
        let prepare = |m: &mut Mutator| {
            let (holder, parent, child) = (link(m, 0)?, link(m, 1)?, link(m, 2)?);
            let (drops, ballast) = (Drops::default(), links(m, MANY)?);
            let token = data(m, drops.token())?;
            child.get(m).set(Link::data, &token);
            parent.get(m).set(Link::next, &child);
            if is_watched {
                parent.get(m).queue_when_dead()?;
            }
            // One end of this list is cleared several slices before the other.
            let all = [&parent].into_iter().chain(&ballast).chain([&child]);
            let weak = Vec::from_iter(all.map(|it| it.get(m).downgrade()));
            m.collect()?;
            Ok((holder, weak, drops))
        };
        after_each_slice(prepare, |m, (holder, weak, drops)| {
            let parent = weak[0].get(m);
            let is_revived = parent.is_some();
            outcomes[usize::from(is_revived)] += 1;
            holder.get(m).set(Link::next, parent);
            ending(m)?;
            assert_eq!(weak[0].get(m).is_some(), is_revived);
            assert_eq!(value(weak[MANY + 1].get(m)), is_revived.then_some(2));
            assert_eq!(m.next_dead().is_some(), is_watched && !is_revived);
            assert_eq!(drops.count(), usize::from(!is_watched && !is_revived));
            Ok(())
        })?;
        assert!(outcomes[0] > 0, "no read came after the decision");
    }
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "too slow; the shadow model runs there")]
fn a_string_that_is_interned_again_stays_alive_and_unique() -> Result<(), Error> {
    for (ending, is_watching) in ENDINGS.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let intern_all = |m: &mut Mutator| {
            let mut intern = |number: usize| m.retry(|m| Ok(m.intern(&number.to_string())?.root()));
            (0..MANY).map(&mut intern).collect::<Result<Vec<_>, _>>()
        };
        let prepare = |m: &mut Mutator| {
            let strings = intern_all(m)?;
            let weak = Vec::from_iter(strings.iter().map(|it| it.get(m).downgrade()));
            let watched = link(m, 0)?;
            if is_watching {
                watched.get(m).queue_when_dead()?;
            }
            m.collect()?;
            Ok(weak)
        };
        after_each_slice(prepare, |m, _weak| {
            let string = m.intern("0")?;
            let weak = string.downgrade();
            assert!(weak.get(m).is_some(), "a held object was taken for dead");
            let root = string.root();
            // This one is revived only for a moment, and must reach the queue all the same.
            m.intern("1")?.queue_when_dead()?;
            ending(m)?;
            assert!(m.intern("0")?.is(root.get(m)) && weak.get(m).is_some());
            let fresh = m.alloc_string("1")?;
            assert!(!fresh.intern()?.is(fresh), "a watched string was swept");
            m.collect()?;
            assert_eq!(root.get(m), "0");
            let queued = std::iter::from_fn(|| m.next_dead()).filter_map(Ref::downcast::<Str>);
            assert!(queued.map(|it| it.to_string()).eq(["1"]));
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "too slow; the shadow model runs there")]
fn a_value_that_moves_to_another_entry_survives() -> Result<(), Error> {
    let prepare = |m: &mut Mutator| {
        let (map, keys) = (WeakMap::<Link, Link>::new(m.runtime()), links(m, MANY)?);
        for (key, held) in keys.iter().zip(links(m, MANY)?) {
            map.insert(key.get(m), &held)?;
        }
        m.collect()?;
        Ok((map, keys))
    };
    after_each_slice(prepare, |m, (map, keys)| {
        // Every third entry stays as it is, but the removals shift it within the table.
        for [a, b, _] in keys.as_chunks().0 {
            let (a, b) = (a.get(m), b.get(m));
            let held = map.remove(a).unwrap();
            map.insert(a, map.get(b).unwrap())?;
            map.insert(b, held)?;
        }
        finish_marking(m)?;
        for (first, three) in (0..).step_by(3).zip(keys.as_chunks::<3>().0) {
            let values = three.each_ref().map(|key| value(map.get(key.get(m))));
            assert_eq!(values, [first + 1, first, first + 2].map(Some));
        }
        Ok(())
    })
}

#[test]
#[cfg_attr(miri, ignore = "too slow; the shadow model runs there")]
fn an_object_that_is_taken_from_the_queue_is_whole_and_can_be_watched_again() -> Result<(), Error> {
    for ending in ENDINGS {
        let prepare = |m: &mut Mutator| {
            let parents = links(m, MANY)?;
            for (parent, child) in parents.iter().zip(links(m, MANY)?) {
                parent.get(m).set(Link::next, &child);
                parent.get(m).queue_when_dead()?;
            }
            m.collect()?;
            Ok(())
        };
        after_each_slice(prepare, |m, ()| {
            let mut revived = Vec::new();
            while let Some(parent) = m.next_dead() {
                let parent = parent.cast::<Link>()?;
                let child = parent.get(Link::next).unwrap();
                parent.queue_when_dead()?;
                revived.push((child.downgrade(), child.root()));
                assert_eq!(value(child.downgrade().get(m)), value(Some(parent)));
            }
            ending(m)?;
            assert!(revived.iter().all(|(weak, _)| weak.get(m).is_some()));
            m.collect()?;
            assert_eq!(std::iter::from_fn(|| m.next_dead()).count(), MANY);
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "too slow; the shadow model runs there")]
fn no_slice_sweeps_more_than_a_fraction_of_a_large_table() -> Result<(), Error> {
    let m = &mut attach();
    let (drops, map) = (Drops::default(), WeakMap::<Link, Link>::new(m.runtime()));
    let keys = links(m, 20 * MANY)?;
    for key in &keys {
        let token = data(m, drops.token())?;
        key.get(m).set(Link::data, &token);
        map.insert(key.get(m), key)?;
    }
    m.collect()?;
    drop(keys);
    let left = || map.len() + 20 * MANY - drops.count();
    while left() > 0 {
        let before = left();
        m.collect_slice()?;
        assert!(before - left() <= 4 * MANY);
    }
    Ok(())
}
