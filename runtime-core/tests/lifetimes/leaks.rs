//! The histogram, and the path from a root.

use crate::{Link, MANY, attach, link, links};
use runtime_core::{Array, Error, FieldSpec, Mutator, Str, Tagged, Weak, WeakMap, class};

fn path(m: &mut Mutator, weak: &Weak<Str>) -> Option<String> {
    m.path_to(weak).map(|path| path.to_string())
}

#[test]
fn the_histogram_counts_live_objects_by_class_largest_first() -> Result<(), Error> {
    let m = &mut attach();
    let mut kept = links(m, 30)?;
    kept.truncate(10);
    let large = m
        .new_array(&m.runtime().class::<Array<i64>>()?, 5000)?
        .root();
    m.new_string("garbage")?;
    let [arrays, links] = &m.histogram()?[..] else {
        panic!("two classes have live objects");
    };
    assert!(arrays.class == large.get(m).class() && links.class == kept[0].get(m).class());
    assert_eq!(
        (arrays.objects, arrays.bytes, links.objects),
        (1, 40_016, 10)
    );
    assert_eq!(
        arrays.bytes + links.bytes,
        m.runtime().stats().heap.bytes_live
    );
    Ok(())
}

#[test]
fn a_path_names_the_kind_of_root() -> Result<(), Error> {
    let m = &mut attach();
    let statics = [FieldSpec::of::<Str>("cache").per_class()];
    let cache = m.runtime().define("Globals", &statics)?.field("cache")?;
    let root = m.new_string("leak")?.root();
    let weak = root.get(m).downgrade();
    assert_eq!(path(m, &weak).unwrap(), "a root -> Str");
    m.stack().push(&{ root })?;
    assert_eq!(path(m, &weak).unwrap(), "a stack -> Str");
    cache.set_static::<Str>(m, m.stack().pop().unwrap().downcast::<Str>())?;
    assert_eq!(path(m, &weak).unwrap(), "a static field -> Str");
    cache.set_static::<Str>(m, None::<runtime_core::Ref<Str>>)?;
    assert_eq!(path(m, &weak), None);
    let _pin = weak.get(m).unwrap().pin();
    assert_eq!(path(m, &weak).unwrap(), "a root -> Str");
    Ok(())
}

#[test]
fn a_path_is_shortest_and_names_each_reference() -> Result<(), Error> {
    class! {
        struct Base { inherited: Tagged }
        struct Derived: Base { own: Link, tail: [Array<Link>] }
    }

    let m = &mut attach();
    let (key, map) = (link(m, 0)?, WeakMap::<Link, Str>::new(m.runtime()));
    let (outer, inner) = (
        m.runtime().class::<Derived>()?,
        m.runtime().class::<Array<Link>>()?,
    );
    let (first, second) = (m.alloc(&outer)?, m.alloc_with_tail(&outer, 2)?);
    let (array, target) = (m.alloc_array(&inner, 5)?, m.alloc_string("leak")?);
    first.set(Base::inherited, second);
    second.tail(Derived::tail).store(1, array)?;
    array.store(3, &key)?;
    map.insert(key.get(m), target)?;
    let (first, weak) = (first.root(), target.downgrade());
    // A longer way round.
    let detour = links(m, MANY)?;
    for (link, next) in detour.iter().zip(detour[1..].iter().chain([&key])) {
        link.get(m).set(Link::next, next);
    }
    first.get(m).set(Derived::own, &detour[0]);
    drop((key, detour));

    let path = m.path_to(&weak).unwrap();
    assert_eq!(
        path.to_string(),
        "a root -> Derived.inherited -> Derived.tail[1] -> Array<Link>[3] -> Link (as a weak map's key) -> Str"
    );
    let objects: Vec<_> = path.objects().map(|it| it.get(m)).collect();
    assert!(
        objects.len() == 5 && objects[0].is(first.get(m)) && objects[4].is(weak.get(m).unwrap())
    );
    Ok(())
}

#[test]
fn a_path_can_start_in_the_queue() -> Result<(), Error> {
    let m = &mut attach();
    let (map, dead) = (WeakMap::<Link, Str>::new(m.runtime()), link(m, 0)?);
    map.insert(dead.get(m), m.intern("leak")?)?;
    { dead }.get(m).queue_when_dead()?;
    m.collect()?;
    let weak = m.intern("leak")?.downgrade();
    assert!(
        path(m, &weak)
            .unwrap()
            .starts_with("the queue of dead objects -> Link")
    );
    Ok(())
}
