//! Roots in the host's own memory.

use runtime_core::{Config, Runtime};
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

#[test]
fn an_old_object_that_only_a_scanner_holds_survives_marking() {
    let runtime = Runtime::new(Config::default()).unwrap();
    let mut m = runtime.attach("main").unwrap();
    let object = m.new_string("kept").unwrap();
    let (weak, slot) = (
        object.downgrade(),
        Arc::new(AtomicPtr::new(object.as_raw())),
    );
    let frame = slot.clone();
    // SAFETY: the slot holds an object of this runtime, and the closure only visits it.
    let _scanner = unsafe { runtime.add_scanner(move |visit| visit(frame.as_ptr())) };
    m.collect().unwrap();
    // The verifier follows the scanner's slot, and fails if that has been swept.
    for _ in 0..3 {
        while !m.collect_slice().unwrap() {}
        m.verify().unwrap();
    }
    assert_eq!(weak.get(&m).unwrap().as_raw(), slot.load(Relaxed));
}
