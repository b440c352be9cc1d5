//! What a stop does not do. `sandbox.rs` checks that it runs no needless heavy fence.

use super::await_state;
use runtime_core_barriers::safepoint::{ThreadState, World};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::time::Duration;

thread_local! {
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get().wrapping_add(layout.size()));
        // SAFETY: the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_waiting_task_is_small_and_neither_stops_nor_resuming_allocate() {
    const TASKS: usize = if cfg!(miri) { 100 } else { 100_000 };
    let world = World::new();
    let (mut me, mut tasks) = (world.attach("me"), Vec::with_capacity(TASKS));
    let empty = ALLOCATED.get();
    tasks.extend((0..TASKS).map(|_| world.attach_blocked("task")));
    let full = ALLOCATED.get();
    assert!((full - empty) / TASKS < 512);

    for _ in 0..3 {
        drop(me.stop_others());
        drop(me.stop_others());
        tasks.iter_mut().for_each(|task| task.unblocked(|_| ()));
    }
    assert_eq!(ALLOCATED.get(), full);
}

/// A collector asks for its stop when memory is short.
#[test]
fn an_attached_thread_waits_for_its_turn_without_allocating() {
    let world = World::new();
    let (idle, mut me) = (world.attach_blocked("idle"), world.attach("me"));
    let (id, first) = (me.id(), world.handshake(idle.id(), Duration::MAX).unwrap());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            await_state(&world, id, ThreadState::Requesting);
            drop(first);
        });
        let before = ALLOCATED.get();
        drop(me.stop_others());
        assert_eq!(ALLOCATED.get(), before);
    });
}
