//! Cloning, setting and upcasting roots.

use crate::{Outcome, attach, attach_with, collect_every_way, scaled};
use runtime_core::{Config, Root, Str, class};

class! {
    struct Base { number: i32 }
    struct Derived: Base {}
}

#[test]
fn an_object_lives_until_the_last_clone_of_its_root_is_dropped() -> Outcome {
    let (runtime, mut m) = attach();
    let first = m.new_string("shared")?.root();
    let (mut second, third) = (first.clone(), first.clone());
    second.set(m.new_string("other")?);
    drop(first);
    collect_every_way(&mut m)?;
    assert_eq!([second.get(&m), third.get(&m)], ["other", "shared"]);
    drop((second, third));
    m.collect()?;
    assert_eq!(runtime.stats().heap.bytes_live, 0);
    Ok(())
}

#[test]
fn a_root_is_upcast_in_place() -> Outcome {
    let (runtime, mut m) = attach();
    let derived = m.new_object(&runtime.class::<Derived>()?)?.root();
    let (base, any): (Root<Base>, Root) = (derived.clone().upcast_to(), derived.upcast());
    m.collect()?;
    assert!(base.get(&m).is(any.get(&m)));
    Ok(())
}

#[test]
fn unattached_threads_clone_and_drop_roots_during_collections() -> Outcome {
    let (runtime, mut m) = attach_with(Config::default().stress(true));
    let (send, receive) = std::sync::mpsc::channel::<Root<Str>>();
    let cloner = std::thread::spawn(move || {
        receive
            .iter()
            .flat_map(|root| [root.clone(), root])
            .step_by(20)
            .collect::<Vec<_>>()
    });
    for number in 0..scaled(2000) {
        let root = m.new_string(&number.to_string())?.root();
        send.send(root.clone()).unwrap();
    }
    drop(send);
    let kept = cloner.join().unwrap();
    m.collect()?;
    assert!(
        kept.iter()
            .enumerate()
            .all(|(index, root)| root.get(&m) == *(10 * index).to_string())
    );
    assert_eq!(runtime.stats().heap.bytes_live, 24 * kept.len());
    Ok(())
}

#[test]
fn a_root_is_cloned_after_its_runtime_has_ended() -> Outcome {
    let orphan = attach().1.new_string("orphan")?.root();
    let clone = orphan.clone();
    drop(orphan);
    for _ in 0..3 {
        assert!(clone.try_get(&attach().1).is_none());
    }
    Ok(())
}
