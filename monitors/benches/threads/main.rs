//! Plain programs on `Monitor<T>`, beside the same programs on std, parking_lot and tokio.
//!
//! A row whose id ends in `_cpu` is the processor time of the whole process for the same work.

mod clock;
mod programs;
mod queues;
#[cfg(not(any(loom, target_family = "wasm")))]
mod tasks;

use std::time::Duration;

use clock::{BATCH, Clock};
use harness::Suite;
use programs::{Ours, ParkingLot, Std, bank, busy_cores, shards};
use queues::{LotQueue, MonitorQueue, StdQueue, TwoMonitors, queue};

/// Turns long enough for threads to spread over the cores and be preempted.
const THREADED: Duration = Duration::from_secs(3);

fn main() {
    let mut suite = Suite::from_args();
    for &(suffix, clock) in Clock::ALL {
        suite.row(&format!("threads.queue{suffix}"), |row| {
            row.ops(queues::PAIRS * BATCH)
                .budget(THREADED)
                .ours("one Monitor", queue::<MonitorQueue>(clock))
                .ours("two Monitors", queue::<TwoMonitors>(clock))
                .peer("std, one Condvar", queue::<StdQueue<1>>(clock))
                .peer("std, two Condvars", queue::<StdQueue<2>>(clock))
                .peer("parking_lot, one Condvar", queue::<LotQueue<1>>(clock))
                .peer("parking_lot, two Condvars", queue::<LotQueue<2>>(clock))
                .run()
        });
        suite.row(&format!("threads.shards{suffix}"), |row| {
            row.ops(programs::UPDATERS * BATCH)
                .budget(THREADED)
                .ours("Monitor<T>", shards::<Ours>(clock))
                .peer("std Mutex", shards::<Std>(clock))
                .peer("parking_lot Mutex", shards::<ParkingLot>(clock))
                .run()
        });
        suite.row(&format!("threads.bank{suffix}"), |row| {
            row.ops(programs::TELLERS * BATCH)
                .budget(THREADED)
                .ours("Monitor<T>", bank::<Ours>(clock))
                .peer("std Mutex", bank::<Std>(clock))
                .peer("parking_lot Mutex", bank::<ParkingLot>(clock))
                .run()
        });
    }
    suite.row("threads.busy_cores", |row| {
        row.budget(THREADED)
            .ours("Monitor<T>", busy_cores::<Ours>)
            .peer("std Mutex", busy_cores::<Std>)
            .run()
    });
    #[cfg(not(any(loom, target_family = "wasm")))]
    tasks::bench(&mut suite);
}
