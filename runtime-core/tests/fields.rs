//! Classes, and their fields by constant, by id and by name.
#![cfg(all(feature = "runtime", not(loom)))]
#![forbid(unsafe_code)]

use runtime_core::{
    Array, Assign, Config, Error, FieldName, FieldSpec, Mutator, Object, Primitive, Runtime, Str,
    Type, class,
};
use std::fmt::Debug;

class! {
    struct Mixed {
        flag: bool,
        long: i64 as volatile,
        name: Str,
        short: i16,
        double: f64,
        int: i32,
    }
}

fn stressed() -> (Runtime, Mutator) {
    let runtime = Runtime::new(Config::default().stress(true)).unwrap();
    let mutator = runtime.attach("test").unwrap();
    (runtime, mutator)
}

#[test]
fn typed_fields_are_aligned_distinct_and_the_same_as_by_id() -> Result<(), Error> {
    let (runtime, mut m) = stressed();
    let (class, name) = (runtime.class::<Mixed>()?, m.new_string("name")?.root());
    let object = m.new_object(&class)?;
    assert!(object.get(Mixed::name).is_none() && object.get(Mixed::long) == 0);
    object.set(Mixed::flag, true);
    object.set(Mixed::long, -2);
    object.set(Mixed::name, &name);
    object.set(Mixed::short, -3);
    object.set(Mixed::double, -4.0);
    object.set(Mixed::int, -5);
    let root = object.root();
    drop(name);
    m.collect()?;

    let object = root.get(&m);
    assert_eq!(std::ptr::from_ref(object.cell(Mixed::long)).addr() % 8, 0);
    assert_eq!(std::ptr::from_ref(object.cell(Mixed::double)).addr() % 8, 0);
    assert_eq!(class.field("flag")?.get::<bool>(object), Ok(true));
    assert_eq!(class.field("long")?.get::<i64>(object), Ok(-2));
    assert_eq!(
        class
            .field("name")?
            .get::<Str>(object)?
            .unwrap()
            .to_string(),
        "name"
    );
    assert_eq!(class.field("short")?.get::<i16>(object), Ok(-3));
    assert_eq!(class.field("double")?.get::<f64>(object), Ok(-4.0));
    assert_eq!(class.field("int")?.get::<i32>(object), Ok(-5));
    assert!(class.field("long")?.is_volatile() && !class.field("int")?.is_volatile());
    Ok(())
}

/// Plain, volatile, static, and static volatile fields of one type.
fn four_kinds(ty: Type) -> [FieldSpec<'static>; 4] {
    let field = |name| FieldSpec::new(name, ty);
    [
        field("a"),
        field("b").volatile(),
        field("c").per_class(),
        field("d").per_class().volatile(),
    ]
}

fn round_trips<T>(value: T) -> Result<(), Error>
where
    T: for<'m> Primitive<Read<'m> = T> + Assign<T> + Debug,
{
    let (runtime, mut m) = stressed();
    let class = runtime.define("Four", &four_kinds(T::TYPE))?;
    let root = m.new_object(&class)?.root();
    for name in ["a", "b"] {
        let id = class.field(name)?;
        assert_eq!(id.get::<T>(root.get(&m))?, T::default());
        id.set(root.get(&m), value)?;
        m.collect()?;
        assert_eq!(id.get::<T>(root.get(&m))?, value);
    }
    for name in ["c", "d"] {
        let id = class.field(name)?;
        assert_eq!(id.get_static::<T>(&m)?, T::default());
        id.set_static(&m, value)?;
        assert_eq!(id.get_static::<T>(&m)?, value);
    }
    Ok(())
}

#[test]
fn every_primitive_type_works_by_id() -> Result<(), Error> {
    round_trips(true)?;
    round_trips(-1_i8)?;
    round_trips(u16::MAX)?;
    round_trips(-1_i16)?;
    round_trips(-1_i32)?;
    round_trips(i64::MIN + 1)?;
    round_trips(-1.5_f32)?;
    round_trips(f64::MAX)
}

#[test]
fn reference_fields_keep_and_follow_their_objects() -> Result<(), Error> {
    let (runtime, mut m) = stressed();
    let class = runtime.define("Four", &four_kinds(Type::Reference))?;
    let root = m.new_object(&class)?.root();
    for name in ["a", "b", "c", "d"] {
        let (id, text) = (class.field(name)?, m.new_string(name)?);
        match id.is_static() {
            true => id.set_static(text.mutator(), text)?,
            false => id.set(root.get(text.mutator()), text)?,
        }
        m.collect()?;
        let found = match id.is_static() {
            true => id.get_static::<Object>(&m)?,
            false => id.get::<Object>(root.get(&m))?,
        };
        assert_eq!(found.unwrap().cast::<Str>()?.to_string(), name);
    }
    m.verify()
}

#[test]
fn classes_of_every_size_survive_collection() -> Result<(), Error> {
    let (runtime, mut m) = stressed();
    for (references, longs) in [(0, 0), (31, 0), (32, 0), (1, 61), (1, 62), (3, 65_532)]
        .into_iter()
        .step_by(if cfg!(miri) { 4 } else { 1 })
    {
        let names: Vec<_> = (0..references + longs)
            .map(|index| index.to_string())
            .collect();
        let ty = |index| {
            if index < references {
                Type::Reference
            } else {
                Type::Long
            }
        };
        let specs: Vec<_> = names
            .iter()
            .enumerate()
            .map(|(index, name)| FieldSpec::new(name, ty(index)))
            .collect();
        let class = runtime.define(&format!("{references}+{longs}"), &specs)?;
        let root = m.new_object(&class)?.root();
        for name in &names[..references] {
            let text = m.new_string(name)?;
            class.field(name)?.set(root.get(text.mutator()), text)?;
        }
        for name in &names[references..] {
            class.field(name)?.set(root.get(&m), -1_i64)?;
        }
        m.collect()?;
        m.verify()?;
        for name in &names[..references] {
            assert_eq!(
                &class
                    .field(name)?
                    .get::<Str>(root.get(&m))?
                    .unwrap()
                    .to_string(),
                name
            );
        }
        for name in &names[references..] {
            assert_eq!(class.field(name)?.get::<i64>(root.get(&m)), Ok(-1));
        }
    }
    Ok(())
}

#[test]
fn misuse_is_a_typed_error_that_changes_nothing() -> Result<(), Error> {
    let (runtime, mut m) = stressed();
    let (mixed, four) = (
        runtime.class::<Mixed>()?,
        runtime.define("Four", &four_kinds(Type::Int))?,
    );
    let (text, other) = (m.new_string("text")?.root(), m.new_object(&four)?.root());
    let wrong_class = |error: Option<Error>| match error {
        Some(Error::WrongClass(classes)) => {
            format!("{} for {}", classes.found(), classes.expected())
        }
        other => format!("{other:?}"),
    };

    let strings = runtime.class::<Str>()?;
    assert_eq!(
        wrong_class(m.new_object(&strings).err()),
        "Str for a class of instances"
    );
    let arrays = runtime.class::<Array<i8>>()?;
    assert_eq!(
        wrong_class(m.new_object(&runtime.find_class(arrays.name())?).err()),
        "Array<i8> for a class of instances"
    );

    let object = m.new_object(&mixed)?;
    let (int, name) = (mixed.field("int")?, mixed.field("name")?);
    name.set(object, &text)?;
    let wrong_type = Error::WrongType {
        declared: Type::Int,
        used: Type::Long,
    };
    assert_eq!(int.set(object, 1_i64), Err(wrong_type));
    assert_eq!(wrong_class(name.set(object, &other).err()), "Four for Str");
    assert_eq!(
        wrong_class(name.get::<Mixed>(object).err()),
        "Str for Mixed"
    );
    assert_eq!(
        wrong_class(int.set(other.get(object.mutator()), 1_i32).err()),
        "Four for Mixed"
    );
    assert_eq!(
        int.set_static(object.mutator(), 1_i32),
        Err(Error::WrongScope)
    );
    assert_eq!(four.field("c")?.get::<i32>(object), Err(Error::WrongScope));
    assert_eq!(
        wrong_class(object.upcast().cast::<Str>().err()),
        "Mixed for Str"
    );
    assert_eq!(object.get(Mixed::int), 0);
    assert_eq!(object.get(Mixed::name).unwrap().to_string(), "text");
    assert_eq!(object.class(), mixed);
    Ok(())
}

#[test]
#[cfg_attr(miri, ignore = "it needs 65,536 fields")]
fn bad_definitions_are_refused() -> Result<(), Error> {
    let (runtime, _) = stressed();
    let twin = FieldSpec::new("twin", Type::Int);
    assert_eq!(
        runtime.define("A", &[twin; 2]).err(),
        Some(Error::DuplicateField("twin".into()))
    );
    assert_eq!(
        runtime.define("A", &vec![twin; 65_536]).err(),
        Some(Error::TooManyFields)
    );
    assert_eq!(
        runtime.find_class("A").err(),
        Some(Error::UnknownClass("A".into()))
    );
    let class = runtime.define("A", &[twin])?;
    assert_eq!(
        runtime.define("A", &[]).err(),
        Some(Error::DuplicateClass("A".into()))
    );
    assert_eq!(
        class.field("b").err(),
        Some(Error::UnknownField("b".into()))
    );
    Ok(())
}

#[test]
fn a_name_resolves_once_while_its_class_is_being_defined() {
    let runtime = Runtime::new(Config::default()).unwrap();
    for round in 0..if cfg!(miri) { 3 } else { 20 } {
        let class = format!("Late{round}");
        let name = FieldName::new(&class, "b");
        let resolve = || loop {
            match name.resolve(&runtime) {
                Ok(id) => break id,
                Err(error) => assert_eq!(error, Error::UnknownClass(class.as_str().into())),
            }
            std::thread::yield_now();
        };
        std::thread::scope(|scope| {
            let threads = [(); 3].map(|()| scope.spawn(resolve));
            runtime.define(&class, &four_kinds(Type::Long)).unwrap();
            for id in threads.map(|thread| thread.join().unwrap()) {
                assert!(std::ptr::eq(id, name.resolved().unwrap()) && id.is_volatile());
            }
        });
    }
}
