//! What the write barrier adds to a loop of stores. A store of an integer has no barrier.

use harness::Suite;
use runtime_core::{Ref, class};
use std::hint::black_box;
use std::time::Duration;

const CELLS: usize = 256;

class! {
    struct Cell { next: Cell, number: i64 }
}

#[derive(Clone, Copy, PartialEq)]
enum Age {
    Young,
    Old,
}

/// Calls `store` on each cell, with a partner that changes from lap to lap.
fn stores(age: Age, store: impl Fn(Ref<Cell>, Ref<Cell>, usize)) -> impl FnMut(u64) -> Duration {
    let mut m = crate::attach(None).unwrap();
    let class = m.runtime().class::<Cell>().unwrap();
    let roots: [_; CELLS] = std::array::from_fn(|_| m.new_object(&class).unwrap().root());
    if age == Age::Old {
        m.collect().unwrap();
    }
    move |laps| {
        let cells = roots.each_ref().map(|root| root.get(&m));
        let mut lap = 0;
        harness::repeat(laps, || {
            lap += 1;
            let cells = black_box(&cells);
            for (at, &cell) in cells.iter().enumerate() {
                store(cell, cells[(at + lap) % CELLS], lap);
            }
        })
    }
}

pub(crate) fn bench(suite: &mut Suite) {
    suite.row("heap_barrier.stores", |row| {
        let link = |cell: Ref<Cell>, other: Ref<Cell>, _| cell.set(Cell::next, other);
        let count = |cell: Ref<Cell>, _: Ref<Cell>, lap| cell.set(Cell::number, lap as i64);
        row.ops(CELLS as u64)
            .ours("a reference, young object", stores(Age::Young, link))
            .ours("a reference, old object", stores(Age::Old, link))
            .peer("an integer", stores(Age::Old, count))
            .run()
    });
}
