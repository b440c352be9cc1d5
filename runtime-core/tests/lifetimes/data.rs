//! Rust data, with destructors that misbehave; and pins.

use crate::{Counted, Drops, Kind, Link, MANY, attach, data, link};
use runtime_core::{Array, Config, Data, Error, Mutator, Runtime, class, intrinsics};
use std::sync::{Arc, Barrier};
use std::thread;

struct OnDrop(Option<Box<dyn FnOnce() + Send + Sync>>);

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}

/// Makes garbage with this destructor.
fn on_drop(
    m: &mut Mutator,
    destructor: impl FnOnce() + Send + Sync + 'static,
) -> Result<(), Error> {
    data(m, OnDrop(Some(Box::new(destructor)))).map(drop)
}

#[test]
fn data_is_dropped_once_at_its_death_or_with_the_runtime() -> Result<(), Error> {
    let drops = Drops::default();
    Kind::each(|kind, m| {
        let (kept, lost) = (data(m, (7, drops.token()))?, data(m, drops.token())?);
        let before = drops.count();
        kind.age(m)?;
        drop(lost);
        for _ in 0..2 {
            kind.collect(m)?;
            assert_eq!((kept.get(m).value().0, drops.count()), (7, before + 1));
        }
        Ok(())
    })?;
    assert_eq!(drops.count(), 6);
    Ok(())
}

#[test]
fn data_of_any_size_and_alignment_stays_in_place() -> Result<(), Error> {
    #[repr(align(256))]
    struct Aligned([u8; 1000]);

    let m = &mut attach();
    let (aligned, empty) = (data(m, Aligned([3; 1000]))?, data(m, ())?);
    let address = std::ptr::from_ref(aligned.get(m).value());
    m.collect()?;
    assert!(address.is_aligned() && std::ptr::eq(address, aligned.get(m).value()));
    assert_eq!(aligned.get(m).value().0, [3; 1000]);
    assert!(empty.get(m).upcast().downcast::<Data<Aligned>>().is_none());
    Ok(())
}

#[test]
fn an_object_of_a_data_class_cannot_be_made_without_its_value() -> Result<(), Error> {
    let mut m = attach();
    let class = m.runtime().class::<Data<String>>()?;
    assert!(matches!(m.alloc(&class), Err(Error::WrongClass(_))));
    assert!(m.alloc_with_tail(&class, 0).is_err());
    assert!(m.new_object(&class.upcast()).is_err());
    assert!(class.extend("Forged", &[]).is_err());
    let mut other = attach();
    let refused = other.new_data(&class, String::new());
    assert_eq!(refused.err(), Some(Error::WrongRuntime));
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "too slow")]
fn a_value_is_dropped_when_the_heap_has_no_room_for_its_object() -> Result<(), Error> {
    let mut m = Runtime::new(Config::default().limit(1 << 18))?.attach("test")?;
    let (drops, mut kept) = (Drops::default(), Vec::new());
    while let Ok(root) = data(&mut m, drops.token()) {
        kept.push(root);
    }
    m.collect()?;
    assert_eq!(drops.count(), 1);
    Ok(())
}

#[test]
fn a_heap_that_dead_data_has_filled_is_not_out_of_memory() -> Result<(), Error> {
    let mut m = Runtime::new(Config::default().limit(1 << 20))?.attach("test")?;
    let bytes = m.runtime().class::<Array<u8>>()?;
    for _ in 0..3 {
        let most_of_it = m.new_array(&bytes, 600 << 10)?.root();
        data(&mut m, most_of_it)?;
    }
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "too slow")]
fn a_step_is_retried_while_destructors_make_room() -> Result<(), Error> {
    let mut m = Runtime::new(Config::default().limit(1 << 20))?.attach("test")?;
    let bytes = m.runtime().class::<Array<u8>>()?;
    for _ in 0..3 {
        let most_of_it = m.retry(|m| Ok(m.alloc_array(&bytes, 600 << 10)?.root()))?;
        let inner = data(&mut m, most_of_it)?;
        let outer = data(&mut m, inner)?;
        // Only the collections of the next round may find it dead.
        m.collect()?;
        drop(outer);
    }
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "too slow")]
fn the_poll_after_an_allocation_that_collected_runs_the_destructors() -> Result<(), Error> {
    let (mut m, drops) = (attach(), Drops::default());
    data(&mut m, drops.token())?;
    while m.runtime().stats().heap.collections == 0 {
        m.new_string("garbage")?;
    }
    m.poll();
    assert_eq!(drops.count(), 1);
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "too slow")]
fn new_data_runs_the_collections_that_declared_sizes_make_due() -> Result<(), Error> {
    let (mut m, drops) = (attach(), Drops::default());
    let class = m.runtime().class()?;
    for made in 1..=MANY {
        m.new_data(&class, drops.token())?.set_size(4 << 20);
        let alive = made - drops.count();
        assert!(alive <= 64, "{alive} are alive at once");
    }
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "too slow")]
fn a_declared_size_brings_collections_on() -> Result<(), Error> {
    let (mut m, drops) = (attach(), Drops::default());
    let mut most_alive = 0;
    for made in 1..=MANY {
        data(&mut m, drops.token())?.get(&m).set_size(4 << 20);
        m.poll();
        most_alive = most_alive.max(made - drops.count());
    }
    assert!(most_alive <= 64, "{most_alive} were alive at once");
    let absurd = [data(&mut m, ())?, data(&mut m, ())?];
    absurd.iter().for_each(|it| it.get(&m).set_size(usize::MAX));
    drop(absurd);
    m.collect()
}

#[test]
#[cfg_attr(panic = "abort", ignore = "unwinds")]
fn a_destructor_that_panics_stops_no_other() -> Result<(), Error> {
    let (mut m, drops) = (attach(), Drops::default());
    for is_collected in [true, false] {
        data(&mut m, drops.token())?;
        on_drop(&mut m, || panic!("an expected panic"))?;
        let bomb = OnDrop(Some(Box::new(|| {
            panic!("an expected panic in what was thrown")
        })));
        on_drop(&mut m, || std::panic::panic_any(bomb))?;
        data(&mut m, drops.token())?;
        if is_collected {
            m.collect()?;
            assert_eq!(drops.count(), 2);
        }
    }
    drop(m);
    assert_eq!(drops.count(), 4);
    Ok(())
}

#[test]
fn a_destructor_that_blocks_holds_up_neither_collections_nor_other_destructors() -> Result<(), Error>
{
    let (mut m, drops, barrier) = (attach(), Drops::default(), Arc::new(Barrier::new(2)));
    let (runtime, inside) = (m.runtime().clone(), barrier.clone());
    data(&mut m, drops.token())?;
    on_drop(&mut m, move || _ = (inside.wait(), inside.wait()))?;
    data(&mut m, drops.token())?;
    thread::scope(|scope| {
        let other = scope.spawn(|| {
            barrier.wait();
            let collected = runtime.attach("other").and_then(|mut m| m.collect());
            let count = drops.count();
            barrier.wait();
            collected.map(|()| count)
        });
        m.collect()?;
        assert_eq!(m.blocked(|| other.join().unwrap())?, 2);
        Ok(())
    })
}

#[test]
fn destructors_that_attach_allocate_and_collect_do_not_nest() -> Result<(), Error> {
    fn reenter(m: &mut Mutator, left: usize, token: Counted) -> Result<(), Error> {
        let runtime = m.runtime().clone();
        on_drop(m, move || {
            let mut m = runtime.attach("destructor").unwrap();
            if let Some(left) = left.checked_sub(1) {
                reenter(&mut m, left, token.0.token()).unwrap();
            }
            let before = token.0.count();
            m.collect().unwrap();
            if token.0.count() != before {
                std::mem::forget(token);
            }
        })
    }

    let (mut m, drops) = (attach(), Drops::default());
    let kept = link(&mut m, 7)?;
    reenter(&mut m, 5, drops.token())?;
    m.collect()?;
    assert_eq!((drops.count(), kept.get(&m).get(Link::value)), (6, 7));
    m.verify()
}

#[test]
fn a_root_inside_data_is_a_root_until_the_data_is_dropped() -> Result<(), Error> {
    let m = &mut attach();
    let target = link(m, 1)?;
    let (weak, pin) = (target.get(m).downgrade(), target.get(m).pin());
    let owner = data(m, (target, pin))?;
    m.collect()?;
    drop(owner);
    m.collect()?;
    assert!(weak.get(m).is_some());
    m.collect()?;
    assert!(weak.get(m).is_none());
    Ok(())
}

#[test]
fn a_cycle_through_a_root_inside_data_lasts_as_long_as_the_runtime() -> Result<(), Error> {
    class! {
        struct Holder { data: Data<(runtime_core::Root<Holder>, Counted)> }
    }

    let (mut m, drops) = (attach(), Drops::default());
    let holder = m.new_object(&m.runtime().class::<Holder>()?)?.root();
    let cycle = data(&mut m, (holder.clone(), drops.token()))?;
    holder.get(&m).set(Holder::data, &cycle);
    drop((holder, cycle));
    m.collect()?;
    assert_eq!(drops.count(), 0);
    drop(m);
    assert_eq!(drops.count(), 1);
    Ok(())
}

#[test]
fn a_pinned_array_stays_alive_and_in_place_even_after_its_runtime() -> Result<(), Error> {
    Kind::each(|kind, m| {
        let array = m.new_array(&m.runtime().class::<Array<u8>>()?, 3)?;
        let (pin, weak) = (array.pin(), array.downgrade());
        kind.age(m)?;
        kind.collect(m)?;
        m.blocked(|| intrinsics::array::fill(pin.elements().unwrap(), 9_u8));
        assert_eq!(weak.get(m).unwrap().pin().as_ptr(), pin.as_ptr());
        assert!(pin.get(m).cast::<Array<u8>>()?.iter().eq([9; 3]));
        assert!(pin.elements::<i8>().is_none() && pin.elements::<u64>().is_none());
        drop(pin);
        m.collect()?;
        assert!(weak.get(m).is_none());
        Ok(())
    })?;
    let mut m = attach();
    let pin = m.new_array(&m.runtime().class::<Array<u8>>()?, 3)?.pin();
    drop(m);
    assert!(intrinsics::array::equals(
        pin.elements().unwrap(),
        &[0_u8; 3]
    ));
    Ok(())
}
