//! The stack of tagged values.

use crate::{Outcome, attach, scaled, text};
use runtime_core::{Error, Mutator, Val};

/// Constant 0 for zero, and otherwise a new string.
fn value(m: &Mutator, number: usize) -> Result<Val<'_>, Error> {
    Ok(match number {
        0 => Val::default(),
        _ => m.alloc_string(&number.to_string())?.into(),
    })
}

fn number(value: Val<'_>) -> usize {
    if value.is(Val::default()) {
        0
    } else {
        text(value).parse().unwrap()
    }
}

#[test]
fn it_agrees_with_a_vector_across_collections() -> Outcome {
    let (mut m, mut random, mut model) = (attach().1, fastrand::Rng::with_seed(2), Vec::new());
    for step in 1..scaled(10_000) {
        let (index, count) = (
            random.usize(..model.len().max(1)),
            random.usize(..scaled(400)),
        );
        match random.u8(..40) {
            0..10 => {
                m.retry(|m| m.stack().push(value(m, step)?))?;
                model.push(step);
            }
            10..20 => assert_eq!(m.stack().pop().map(number), model.pop()),
            20..30 if !model.is_empty() => {
                match step % 4 {
                    0 => m.stack().frame(index, 1)?.set(0, value(&m, step)?)?,
                    _ => m.stack().set(index, value(&m, step)?)?,
                }
                model[index] = step;
            }
            30 => {
                m.retry(|m| m.stack().extend(count))?;
                model.resize(model.len() + count, 0);
            }
            31 => {
                model.truncate(model.len().saturating_sub(count));
                m.stack().truncate(model.len());
            }
            32..35 => m.collect_young()?,
            35..37 => _ = m.collect_slice()?,
            37 if step % 16 == 0 => m.collect()?,
            38 => {
                m.verify()?;
                let stack = m.stack();
                assert!(
                    (0..)
                        .map_while(|index| stack.get(index))
                        .map(number)
                        .eq(model.iter().copied())
                );
            }
            _ => assert_eq!(
                m.stack().peek(count).map(number),
                model.iter().nth_back(count).copied()
            ),
        }
    }
    Ok(())
}

#[test]
fn only_the_values_below_its_length_are_roots() -> Outcome {
    let (runtime, mut m) = attach();
    for number in 1..=10 {
        m.stack().push(value(&m, number)?)?;
    }
    m.stack().truncate(3);
    m.collect()?;
    assert_eq!(runtime.stats().heap.bytes_live, 3 * 24);
    m.stack().extend(7)?;
    assert!((3..10).all(|index| m.stack().get(index).unwrap().is(Val::default())));
    drop(m);
    runtime.attach("heir")?.collect()?;
    assert_eq!(runtime.stats().heap.bytes_live, 0);
    Ok(())
}

#[test]
fn its_bounds_and_limit_are_errors() -> Outcome {
    let m = attach().1;
    let stack = m.stack();
    assert!(stack.pop().is_none() && stack.peek(0).is_none() && stack.get(0).is_none());
    assert_eq!(stack.extend(usize::MAX), Err(Error::StackOverflow));
    stack.extend(2)?;
    stack.set_limit(3);
    stack.push(1)?;
    assert_eq!(stack.push(2), Err(Error::StackOverflow));
    stack.set_limit(1);
    assert_eq!(stack.extend(1), Err(Error::StackOverflow));
    stack.truncate(100);
    assert!(stack.len() == 3 && stack.peek(usize::MAX).is_none());
    assert_eq!(
        stack.set(3, 1),
        Err(Error::OutOfBounds {
            index: 3,
            length: 3
        })
    );
    assert!(stack.frame(2, 2).is_err() && stack.frame(usize::MAX, 2).is_err());
    assert!(stack.frame(1, 2)?.set(2, 1).is_err() && stack.frame(3, 0)?.get(0).is_none());
    Ok(())
}

#[test]
fn its_memory_does_not_move_under_a_frame() -> Outcome {
    let mut m = attach().1;
    m.stack().extend(2)?;
    let frame = m.stack().frame(0, 2)?;
    assert_eq!(m.stack().extend(10_000), Err(Error::PollNeeded));
    frame.set(1, value(&m, 5)?)?;
    m.poll();
    m.stack().frame(0, 2)?;
    m.stack().extend(10_000)?;
    assert_eq!(m.stack().get(1).map(number), Some(5));
    Ok(())
}
