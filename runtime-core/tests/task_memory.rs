//! What a waiting task costs. It counts the process's allocations, so it is a binary of its own.

#![cfg(all(feature = "runtime", not(any(loom, miri, target_family = "wasm"))))]

use runtime_core::{Config, Runtime};
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static LIVE: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: it passes every call on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE.fetch_add(layout.size(), Relaxed);
        // SAFETY: the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_waiting_task_takes_two_kibibytes_at_most_with_its_future() {
    const TASKS: usize = 100_000;
    let runtime = Runtime::new(Config::default()).unwrap();
    let mut m = runtime.attach("main").unwrap();
    let object = m.new_string("lock").unwrap().root();
    let executor = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    static WAITING: AtomicUsize = AtomicUsize::new(0);

    let before = LIVE.load(Relaxed);
    for _ in 0..TASKS {
        let (runtime, object) = (runtime.clone(), object.clone());
        executor.spawn(async move {
            let mut task = runtime.task("waiter").unwrap();
            task.enter(&object).await;
            WAITING.fetch_add(1, Relaxed);
            task.wait(&object, None).await.unwrap();
            WAITING.fetch_sub(1, Relaxed);
        });
    }
    let until_waiting = async |count| {
        while WAITING.load(Relaxed) != count {
            tokio::task::yield_now().await;
        }
    };
    executor.block_on(until_waiting(TASKS));
    let each = (LIVE.load(Relaxed) - before) / TASKS;
    assert!(each <= 2048, "{each} bytes");

    m.collect().unwrap();
    m.synchronized(&object, |m| m.notify_all(&object)).unwrap();
    executor.block_on(until_waiting(0));
}
