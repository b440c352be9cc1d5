//! Every way to store a reference tells the collector.

#![allow(clippy::unit_arg, reason = "each way to store is one expression")]

use crate::{Outcome, attach, scaled, text};
use runtime_core::{
    Array, Error, FieldSpec, Mutator, Object, Ref, Slice, Str, Tagged, Type, Val, class,
};

class! {
    struct Base { number: i64, plain: Str, shared: Str as volatile }
    struct Holder: Base { tagged: Tagged, rest: [Tagged] }
}

/// Stores a string where nothing else refers to it, with `write`, and expects `read` to find it.
///
/// First the string is young and its holder old. Then the string is old, and has lost its only other
/// referrer, at each stage of a marking cycle.
fn check(
    m: &mut Mutator,
    write: impl for<'m> Fn(&'m Mutator, Ref<'m, Str>) -> Outcome,
    read: impl for<'m> Fn(&'m Mutator) -> Result<Val<'m>, Error>,
) -> Outcome {
    m.collect()?;
    write(m, m.alloc_string("young")?)?;
    m.verify()?;
    m.collect_young()?;
    m.verify()?;
    assert_eq!(text(read(m)?), "young");

    let arrays = m.runtime().class::<Array<Object>>()?;
    let length = if cfg!(miri) { 10 } else { 5000 };
    for stage in 0.. {
        // The marker needs several slices to get to the end of the chain.
        let mut chain = m.new_string("hidden")?.upcast().root();
        for _ in 0..length {
            let link = m.new_array(&arrays, 1)?;
            link.store(0, &chain)?;
            chain.set(link);
        }
        m.collect()?;
        let mut is_finished = false;
        for _ in 0..1 << stage {
            is_finished |= m.collect_slice()?;
        }
        let next = |link: &Ref<Array<Object>>| {
            link.load(0)
                .unwrap()
                .unwrap()
                .downcast::<Array<Object>>()
                .is_some()
        };
        let mut last = chain.get(m).cast::<Array<Object>>()?;
        while next(&last) {
            last = last.load(0)?.unwrap().cast()?;
        }
        write(m, last.as_slice().swap(0, None)?.unwrap().cast()?)?;
        while !m.collect_slice()? {}
        m.verify()?;
        assert_eq!(text(read(m)?), "hidden");
        if is_finished {
            break;
        }
    }
    Ok(())
}

fn some<'m>(object: Option<Ref<'m, impl runtime_core::Managed>>) -> Result<Val<'m>, Error> {
    Ok(object.expect("it was stored").into())
}

#[test]
fn typed_fields() -> Outcome {
    let (runtime, mut m) = attach();
    let (it, m) = (m.new_object(&runtime.class::<Holder>()?)?.root(), &mut m);
    for field in [Base::plain, Base::shared] {
        check(
            m,
            |m, new| Ok(it.get(m).set(field, new)),
            |m| some(it.get(m).get(field)),
        )?;
    }
    let (field, tagged) = (Base::plain, Holder::tagged);
    check(
        m,
        |m, new| Ok(_ = it.get(m).swap(field, new)),
        |m| some(it.get(m).get(field)),
    )?;
    check(
        m,
        |m, new| Ok(it.get(m).set(tagged, new)),
        |m| Ok(it.get(m).get(tagged)),
    )?;
    check(
        m,
        |m, new| {
            Ok(_ = it
                .get(m)
                .compare_and_set(tagged, it.get(m).get(tagged), new)
                .unwrap())
        },
        |m| Ok(it.get(m).get(tagged)),
    )
}

#[test]
fn fields_by_id_and_statics() -> Outcome {
    let (runtime, mut m) = attach();
    let class = runtime.define(
        "Dynamic",
        &[
            FieldSpec::new("field", Type::Reference),
            FieldSpec::new("static", Type::Reference).per_class(),
            FieldSpec::new("tagged", Type::Tagged).per_class(),
        ],
    )?;
    let (it, m) = (m.new_object(&class)?.root(), &mut m);
    let [field, plain, tagged] =
        ["field", "static", "tagged"].map(|name| class.field(name).unwrap());
    check(
        m,
        |m, new| field.set(it.get(m), new),
        |m| some(field.get::<Str>(it.get(m))?),
    )?;
    check(
        m,
        |m, new| field.swap(it.get(m), new).map(drop),
        |m| some(field.get::<Str>(it.get(m))?),
    )?;
    check(
        m,
        |m, new| plain.set_static(m, new),
        |m| some(plain.get_static::<Str>(m)?),
    )?;
    check(
        m,
        |m, new| tagged.set_static(m, Val::from(new)),
        |m| tagged.get_static::<Tagged>(m),
    )
}

#[test]
fn elements_of_small_and_large_objects() -> Outcome {
    let (runtime, mut m) = attach();
    let (arrays, m) = (runtime.class::<Array<Tagged>>()?, &mut m);
    for length in [3, scaled(40_000)] {
        let holder = m
            .new_object_with_tail(&runtime.class::<Holder>()?, length)?
            .root();
        fn end<'m>(holder: Ref<'m, Holder>) -> Slice<'m, Tagged> {
            let all = holder.tail(Holder::rest);
            all.slice(all.len() - 1..).unwrap()
        }
        check(
            m,
            |m, new| end(holder.get(m)).store(0, new),
            |m| end(holder.get(m)).load(0),
        )?;
        check(
            m,
            |m, new| end(holder.get(m)).fill(new),
            |m| end(holder.get(m)).load(0),
        )?;
        check(
            m,
            |m, new| {
                let source = m.alloc_array(&arrays, 1)?;
                source.store(0, new)?;
                end(holder.get(m)).copy_from(source.as_slice())
            },
            |m| end(holder.get(m)).load(0),
        )?;
        let array = m.new_array(&runtime.class::<Array<Str>>()?, length)?.root();
        check(
            m,
            |m, new| array.get(m).store(length - 1, new),
            |m| some(array.get(m).load(length - 1)?),
        )?;
    }
    Ok(())
}

#[test]
fn a_fresh_large_array() -> Outcome {
    let (runtime, mut m) = attach();
    let array = m.alloc_array(&runtime.class::<Array<Str>>()?, 10_000)?;
    array.store(9999, m.alloc_string("young")?)?;
    let array = array.root();
    m.collect_young()?;
    m.verify()?;
    assert_eq!(array.get(&m).load(9999)?.unwrap(), "young");
    Ok(())
}

#[test]
fn stacks_and_roots() -> Outcome {
    let m = &mut attach().1;
    m.stack().extend(1000)?;
    for index in [0, 700, 999] {
        check(
            m,
            |m, new| m.stack().set(index, new),
            |m| Ok(m.stack().get(index).unwrap()),
        )?;
    }
    check(
        m,
        |m, new| m.stack().push(new),
        |m| Ok(m.stack().peek(0).unwrap()),
    )?;
    check(
        m,
        |m, new| m.stack().frame(500, 2)?.set(1, new),
        |m| Ok(m.stack().get(501).unwrap()),
    )?;
    let root = std::cell::RefCell::new(runtime_core::ValRoot::default());
    check(
        m,
        |_, new| Ok(root.borrow_mut().set(new)),
        |m| Ok(root.borrow().get(m)),
    )
}
