//! The object model's fast paths.

use runtime_core::{Frame, Object, Ref, Stack, Val, class};

class! {
    struct Sample { plain: i64, shared: i64 as volatile, next: Sample }
}

#[unsafe(no_mangle)]
fn runtime__get(object: Ref<Sample>) -> i64 {
    object.get(Sample::plain)
}

#[unsafe(no_mangle)]
fn runtime__set(object: Ref<Sample>, value: i64) {
    object.set(Sample::plain, value);
}

#[unsafe(no_mangle)]
fn runtime__set_volatile(object: Ref<Sample>, value: i64) {
    object.set(Sample::shared, value);
}

#[unsafe(no_mangle)]
fn runtime__copy_reference(object: Ref<Sample>) {
    if let Some(next) = object.get(Sample::next) {
        next.set(Sample::next, object);
    }
}

#[unsafe(no_mangle)]
fn runtime__type_test(object: Ref<Object>) -> bool {
    object.downcast::<Sample>().is_some()
}

#[unsafe(no_mangle)]
fn runtime__stack_duplicate(stack: Stack) -> bool {
    stack
        .peek(0)
        .is_some_and(|top| stack.push(top).map_err(core::mem::forget).is_ok())
}

#[unsafe(no_mangle)]
fn runtime__frame_add(frame: &Frame) -> Option<()> {
    let sum = frame.get(1)?.as_float()? + frame.get(2)?.as_float()?;
    frame.set(0, Val::float(sum)).ok()
}
