//! Tagged values.

use crate::{Outcome, attach, collect_every_way, scaled, text};
use runtime_core::{Array, Error, Tagged, Unpacked, Val, ValRoot, class};

class! {
    struct Mixed { first: Tagged, next: Mixed, second: Tagged as volatile, number: i64 }
}

/// Which of the four accessors answer, as a check on `unpack`.
fn kinds(value: Val<'_>) -> [bool; 4] {
    [
        value.as_float().is_some(),
        value.as_int().is_some(),
        value.as_constant().is_some(),
        value.as_object().is_some(),
    ]
}

#[test]
fn integers_and_constants_come_back_as_themselves() {
    for int in [i32::MIN, -1, 0, 1, 256, i32::MAX] {
        assert!(matches!(Val::int(int).unpack(), Unpacked::Int(back) if back == int));
        assert_eq!(kinds(int.into()), [false, true, false, false]);
    }
    for number in 0..=u8::MAX {
        assert!(
            matches!(Val::constant(number).unpack(), Unpacked::Constant(back) if back == number)
        );
        assert_eq!(kinds(Val::constant(number)), [false, false, true, false]);
    }
    assert!(!Val::int(0).is(Val::float(0.0)) && !Val::float(0.0).is(Val::float(-0.0)));
}

#[test]
fn no_float_is_taken_for_a_reference() -> Outcome {
    let (runtime, mut m) = attach();
    let target = m.new_string("target")?;
    let address = format!("{target:?}");
    let address = u64::from_str_radix(address.rsplit_once("0x").unwrap().1, 16).unwrap();
    let _target = target.root();

    // Every tag, with a live address and with the edges of the payload below it.
    let tags =
        (0..=0xFFFF_u64).filter(|tag| !cfg!(miri) || tag.wrapping_add(16) as u16 & 0x7FE0 == 0);
    let payloads = [0, 1, address & 0xFFFF_FFFF_FFFF, 0xFFFF_FFFF_FFFF];
    let floats: Vec<_> = tags
        .flat_map(|tag| payloads.map(|low| f64::from_bits(tag << 48 | low)))
        .collect();
    let array = m.new_array(&runtime.class::<Array<Tagged>>()?, floats.len())?;
    floats
        .iter()
        .enumerate()
        .try_for_each(|(index, &float)| array.store(index, float))?;
    let array = array.root();
    collect_every_way(&mut m)?;
    for (value, float) in array.get(&m).iter().zip(floats) {
        assert_eq!(kinds(value), [true, false, false, false]);
        let back = value.as_float().unwrap();
        assert!(back.to_bits() == float.to_bits() || back.is_nan() && float.is_nan());
    }
    Ok(())
}

#[test]
fn references_follow_their_objects_from_fields_elements_and_roots() -> Outcome {
    let (runtime, mut m) = attach();
    let length = scaled(10_000);
    let (mixed, array) = (
        m.alloc(&runtime.class::<Mixed>()?)?,
        m.alloc_array(&runtime.class::<Array<Tagged>>()?, length)?,
    );
    mixed.set(Mixed::first, m.alloc_string("first")?);
    mixed.set(Mixed::second, array);
    mixed.set(Mixed::next, mixed);
    for index in 0..length {
        match index % 2 {
            0 => array.store(index, index as i32)?,
            _ => array.store(index, m.alloc_string(&index.to_string())?)?,
        }
    }
    let (root, float) = (Val::from(mixed).root(), Val::float(0.5).root());
    collect_every_way(&mut m)?;

    let mixed = root.get(&m).downcast::<Mixed>().unwrap();
    assert!(mixed.get(Mixed::next).unwrap().is(mixed));
    assert_eq!(kinds(mixed.get(Mixed::first)), [false, false, false, true]);
    assert_eq!(
        (text(mixed.get(Mixed::first)), float.get(&m).as_float()),
        ("first".into(), Some(0.5))
    );
    for (index, value) in mixed
        .get(Mixed::second)
        .downcast::<Array<Tagged>>()
        .unwrap()
        .iter()
        .enumerate()
    {
        assert_eq!(
            value
                .as_int()
                .map_or_else(|| text(value), |int| int.to_string()),
            index.to_string()
        );
    }
    Ok(())
}

#[test]
fn only_references_belong_to_a_runtime() -> Outcome {
    let ((runtime, m), (_, foreign)) = (attach(), attach());
    let array = m.alloc_array(&runtime.class::<Array<Tagged>>()?, 1)?;
    let word = foreign.alloc_string("foreign")?;
    let (value, wrong) = (Val::from(word), Err(Error::WrongRuntime));
    m.stack().push(&ValRoot::default())?;
    assert_eq!(array.store(0, value), wrong);
    assert_eq!(array.store(0, word), wrong);
    assert_eq!(array.store(0, &word.root()), wrong);
    assert_eq!(array.store(0, &value.root()), wrong);
    assert_eq!(m.stack().push(value), wrong);
    assert_eq!(m.stack().set(0, value), wrong);
    assert_eq!(m.stack().frame(0, 1)?.set(0, value), wrong);

    foreign.stack().push(1.5)?;
    array.store(0, foreign.stack().pop().unwrap())?;
    assert_eq!(array.load(0)?.as_float(), Some(1.5));
    let sibling = runtime.attach("sibling")?;
    m.stack()
        .push(Val::from(sibling.alloc_string("sibling")?))?;
    assert_eq!(text(m.stack().pop().unwrap()), "sibling");
    Ok(())
}
