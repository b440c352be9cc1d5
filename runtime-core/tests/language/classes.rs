//! Inheritance, tails and unsigned fields.

use crate::{Outcome, attach, collect_every_way, text};
use runtime_core::{Array, Error, FieldSpec, Object, Str, Tagged, Type, Val, class, intrinsics};

class! {
    struct Animal { legs: u8, name: Str }
    struct Dog: Animal { weight: f64, owner: Str, trick: Tagged }
    struct Hound: Dog { nose: u32 }
    struct Beagle: Hound {}
    struct Puppy: Beagle { age: u64 }
    struct Runt: Puppy { spots: [u16] }
    struct Cat: Animal {}
    struct Kennel { guest: Animal, r#type: i32 }
}

#[test]
fn a_subclass_has_its_own_fields_and_the_inherited_ones() -> Outcome {
    let (runtime, mut m) = attach();
    let runt = m.alloc_with_tail(&runtime.class::<Runt>()?, 3)?;
    runt.set(Animal::legs, u8::MAX);
    runt.set(Animal::name, m.alloc_string("name")?);
    runt.set(Dog::weight, 1.5);
    runt.set(Dog::owner, m.alloc_string("owner")?);
    runt.set(Dog::trick, m.alloc_string("trick")?);
    runt.set(Hound::nose, u32::MAX);
    runt.set(Puppy::age, u64::MAX);
    runt.tail(Runt::spots).fill(7)?;
    let kennel = m.alloc(&runtime.class::<Kennel>()?)?;
    kennel.set(Kennel::guest, runt);
    let kennel = kennel.root();
    collect_every_way(&mut m)?;

    let runt = kennel.get(&m).get(Kennel::guest).unwrap().cast::<Runt>()?;
    assert_eq!(runt.get(Animal::name).unwrap(), "name");
    assert_eq!(runt.get(Dog::owner).unwrap(), "owner");
    assert_eq!(text(runt.get(Dog::trick)), "trick");
    assert_eq!(
        (runt.get(Animal::legs), runt.get(Dog::weight)),
        (u8::MAX, 1.5)
    );
    assert_eq!(
        (runt.get(Hound::nose), runt.get(Puppy::age)),
        (u32::MAX, u64::MAX)
    );
    assert!(runt.tail(Runt::spots).into_iter().eq([7; 3]));
    assert_eq!(
        [2, 3].map(|index| runt.tail(Runt::spots).get(index)),
        [Some(7), None]
    );
    assert_eq!(runt.class().field("nose")?.get::<u32>(runt), Ok(u32::MAX));
    Ok(())
}

#[test]
fn a_type_test_follows_the_hierarchy_at_every_depth() -> Outcome {
    let (runtime, m) = attach();
    macro_rules! check {
        ($($class:ty => $expected:literal),+) => {
            let classes = [$(runtime.class::<$class>()?.upcast()),+];
            for (class, expected) in classes.iter().zip([$($expected),+]) {
                let object = m.alloc(class)?;
                let marks = |all: [bool; 8]| all.map(|is| if is { "x" } else { "." }).concat();
                assert_eq!(marks([$(object.downcast::<$class>().is_some()),+]), expected);
                assert_eq!(marks(classes.each_ref().map(|class| object.is_instance_of(class))), expected);
                assert_eq!(marks([$(object.as_instance_of(&runtime.class::<$class>()?).is_some()),+]), expected);
                assert!(object.downcast::<Str>().is_none() && object.downcast::<Array<Dog>>().is_none());
            }
        };
    }
    check!(
        Object => "x.......", Animal => "xx......", Dog => "xxx.....", Hound => "xxxx....",
        Beagle => "xxxxx...", Puppy => "xxxxxx..", Runt => "xxxxxxx.", Cat => "xx.....x"
    );
    let dogs = m.alloc_array(&runtime.class::<Array<Dog>>()?, 0)?;
    assert!(dogs.downcast::<Array<Animal>>().is_none());
    assert!(dogs.is_instance_of(&runtime.class::<Object>()?));
    assert!(!dogs.is_instance_of(&attach().0.class::<Object>()?));
    Ok(())
}

#[test]
fn a_class_typed_as_its_superclass_allocates_its_own_size() -> Outcome {
    let (runtime, mut m) = attach();
    let dogs = m
        .alloc(&runtime.class::<Dog>()?)?
        .upcast_to::<Animal>()
        .class();
    let [first, second] = [m.alloc(&dogs)?, m.alloc(&dogs)?];
    first.cast::<Dog>()?.set(Dog::trick, -1);
    assert!(second.cast::<Dog>()?.get(Dog::trick).is(Val::default()));
    m.verify()
}

#[test]
fn classes_defined_at_run_time_extend_any_class() -> Outcome {
    let (runtime, mut m) = attach();
    let animals = runtime.class::<Animal>()?;
    let birds = animals.extend(
        "Bird",
        &[
            FieldSpec::new("legs", Type::Long),
            FieldSpec::of::<Animal>("prey"),
        ],
    )?;
    let owls = birds.extend("Owl", &[FieldSpec::of::<Str>("calls").tail()])?;
    assert_eq!(owls.superclass().unwrap(), birds);
    assert_eq!(animals.superclass().unwrap().superclass(), None);
    let [legs, prey, calls] = ["legs", "prey", "calls"].map(|name| owls.field(name).unwrap());
    assert_eq!((legs.class(), legs.ty()), (&birds.upcast(), Type::Long));

    let owl = m.alloc_with_tail(&owls, 2)?;
    owl.set(Animal::legs, 2);
    legs.set(owl, -1_i64)?;
    prey.set(owl, m.alloc(&runtime.class::<Cat>()?)?)?;
    calls.tail::<Str>(owl)?.store(1, m.alloc_string("hoot")?)?;
    let refusal = prey.set(owl, m.alloc_string("mouse")?).unwrap_err();
    assert_eq!(
        refusal.to_string(),
        "expected Animal, but found an object of class Str"
    );
    assert!(matches!(
        prey.swap(owl, m.alloc_string("")?),
        Err(Error::WrongClass(_))
    ));
    assert!(matches!(
        legs.get::<i64>(m.alloc(&animals)?),
        Err(Error::WrongClass(_))
    ));
    // A wider view would let any object in among the strings.
    assert!(matches!(
        calls.tail::<Object>(owl),
        Err(Error::WrongClass(_))
    ));
    assert!(matches!(
        calls.tail::<u64>(owl),
        Err(Error::WrongType { .. })
    ));
    assert_eq!(calls.get::<Str>(owl).err(), Some(Error::WrongScope));
    assert_eq!(legs.tail::<i64>(owl).err(), Some(Error::WrongScope));
    let owl = owl.root();
    collect_every_way(&mut m)?;

    let owl = owl.get(&m);
    assert_eq!((owl.get(Animal::legs), legs.get::<i64>(owl)?), (2, -1));
    assert_eq!(legs.compare_and_set(owl, -1_i64, 5_i64), Ok(Ok(-1)));
    assert!(prey.get::<Cat>(owl)?.is_some());
    assert_eq!(calls.tail::<Str>(owl)?.load(1)?.unwrap(), "hoot");
    Ok(())
}

#[test]
fn bad_hierarchies_and_tails_are_refused() -> Outcome {
    let (runtime, _) = attach();
    let closed = [
        runtime.class::<Str>()?.upcast(),
        runtime.class::<Array<u8>>()?.upcast(),
        runtime.class::<Runt>()?.upcast(),
    ];
    for class in closed {
        assert_eq!(
            class.extend("Sub", &[]),
            Err(Error::BadSuperclass(class.name().into()))
        );
    }
    let [a, b] = ["a", "b"].map(|name| FieldSpec::new(name, Type::Int).tail());
    for fields in [&[a, b][..], &[a.volatile()], &[a.per_class()]] {
        assert_eq!(
            runtime.define("Sub", fields),
            Err(Error::BadTail("Sub".into()))
        );
    }
    let deepen = |class: runtime_core::Class, depth: u32| class.extend(&depth.to_string(), &[]);
    let deepest = (1..=255).try_fold(runtime.class::<Object>()?, deepen)?;
    assert_eq!(
        deepen(deepest, 256),
        Err(Error::BadSuperclass("255".into()))
    );
    Ok(())
}

#[test]
fn names_are_those_that_a_user_writes() -> Outcome {
    let (runtime, m) = attach();
    let kennel = m.alloc(&runtime.class::<Kennel>()?)?;
    kennel.set(Kennel::r#type, 3);
    assert_eq!(kennel.class().field("type")?.get::<i32>(kennel), Ok(3));
    assert_eq!(
        runtime.class::<Array<Str>>()?.name(),
        "runtime_core::Array<runtime_core::Str>"
    );
    assert_eq!(runtime.class::<Dog>()?.name(), "language::classes::Dog");
    assert_eq!(
        kennel.cast::<Array<Array<Dog>>>().unwrap_err().to_string(),
        "expected Array<Array<Dog>>, but found an object of class Kennel"
    );
    Ok(())
}

#[test]
fn classes_stay_good_while_another_thread_grows_the_table() -> Outcome {
    let (runtime, m) = attach();
    let dog = m.alloc(&runtime.class::<Dog>()?)?.upcast();
    std::thread::scope(|scope| {
        let define = |number: usize| runtime.define(&number.to_string(), &[]).map(drop);
        let definer = scope.spawn(move || (0..crate::scaled(2000)).try_for_each(define));
        while !definer.is_finished() {
            assert!(dog.downcast::<Animal>().is_some());
            std::thread::yield_now();
        }
        definer.join().unwrap()
    })?;
    assert_eq!(m.alloc(&runtime.find_class("40")?)?.class().name(), "40");
    Ok(())
}

#[test]
fn unsigned_elements_compare_as_unsigned_and_hash_as_java_does() -> Outcome {
    let (runtime, m) = attach();
    let (ints, longs) = (
        m.alloc_array(&runtime.class::<Array<u32>>()?, 70)?,
        m.alloc_array(&runtime.class::<Array<u64>>()?, 70)?,
    );
    ints.as_slice().fill(u32::MAX - 1)?;
    longs.as_slice().fill(u64::MAX - 1)?;
    assert_eq!(intrinsics::array::compare(ints.elements(), &[1]), 1);
    assert_eq!(intrinsics::array::compare(longs.elements(), &[1]), 1);
    assert_eq!(
        intrinsics::array::hash_code(ints.elements()),
        intrinsics::array::hash_code(&[-2_i32; 70])
    );
    assert_eq!(
        intrinsics::array::hash_code(longs.elements()),
        intrinsics::array::hash_code(&[-2_i64; 70])
    );
    Ok(())
}
