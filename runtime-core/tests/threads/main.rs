//! Threads and tasks in the object model.

#![cfg(all(feature = "runtime", not(loom)))]

#[cfg(feature = "abi")]
mod abi;
mod control;
#[cfg(all(unix, not(miri)))]
mod fork;
mod tasks;

use runtime_core::monitors::{ThreadState, Wake};
use runtime_core::{Config, Error, Mutator, Root, Runtime, class};
use std::thread;
use std::time::{Duration, Instant};

class! {
    struct Guest { interrupted: bool, count: i64 }
}

const BRIEFLY: Duration = Duration::from_millis(2);

/// A small runtime, its main thread and one object.
fn start(config: Config) -> (Runtime, Mutator, Root<Guest>) {
    let runtime = Runtime::new(config.limit(4 << 20)).unwrap();
    let mut m = runtime.attach("main").unwrap();
    let object = m.new_object(&runtime.class().unwrap()).unwrap().root();
    (runtime, m, object)
}

/// Gives up on the whole run after five minutes: a panic would wait for the stuck threads.
fn until(mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() {
        if start.elapsed() > Duration::from_secs(300) {
            eprintln!("{:?} is stuck", thread::current().name());
            std::process::exit(1);
        }
        thread::sleep(Duration::from_micros(100));
    }
}
