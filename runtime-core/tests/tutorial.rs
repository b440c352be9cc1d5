//! The tutorial's program gives the right sum, and its page shows exactly that program.

#![cfg(all(feature = "runtime", not(loom)))]

#[allow(dead_code, reason = "its `main`")]
#[path = "../examples/tutorial.rs"]
mod tutorial;

use runtime_core::Config;

#[test]
#[cfg_attr(miri, ignore = "too many steps")]
fn no_thread_loses_a_pair() {
    for stress in [false, true] {
        let sum = tutorial::sum_on_threads(Config::default().stress(stress), 3);
        assert_eq!(sum.unwrap(), 3 * 500_500);
    }
}

#[test]
fn the_page_shows_the_whole_program() {
    let blocks = include_str!("../../docs/tutorial.md")
        .split("```rust")
        .skip(1);
    let shown = blocks.flat_map(|block| block.split("```").next().unwrap().lines());
    let program = include_str!("../examples/tutorial.rs").lines();
    let is_code = |line: &&str| !line.is_empty() && !line.starts_with("//!");
    let shown: Vec<_> = shown.filter(is_code).collect();
    assert_eq!(shown, program.filter(is_code).collect::<Vec<_>>());
}
