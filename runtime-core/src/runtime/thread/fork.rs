//! Forking a process that has other threads.

use super::carrier::{Carrier, Pool};
use crate::runtime::state::Mutator;
use std::io;

impl Mutator {
    /// Stops the other threads, forks the process, and lets them go on in the parent. It returns the
    /// child's process id there, and zero in the child.
    ///
    /// In the child the runtime works as before, with this thread and any task that was not running.
    /// The other threads are gone, and their handles say `Terminated`. Their roots stay. So do their
    /// locks, since what those guard may be half changed.
    ///
    /// # Errors
    /// If the system refuses to fork.
    ///
    /// # Safety
    /// The child neither uses nor drops any other mutator that existed before the fork, of any
    /// runtime, nor uses another runtime that had threads. As after any fork, it must not need a
    /// lock of some other library that a lost thread held.
    pub unsafe fn fork(&mut self) -> io::Result<u32> {
        let (model, me) = (self.runtime.model(), &self.identity.handle);
        // It may become the last handle on the pool, which cannot be dropped during the stop.
        let mut pool = None;
        self.heap.freeze(|stop| {
            // A thread that is blocked or not attached may be using any of these.
            let _tables = (model.classes.freeze(), model.stacks.freeze());
            let published = model.carriers.lock();
            pool = Pool::upgrade(&published);
            #[cfg(feature = "abi")]
            let _scanners = model.scanners.0.lock();
            let mut pool = pool.as_deref().map(Pool::freeze);
            let carriers = pool.iter_mut().flat_map(|(idle, _)| idle.iter_mut());
            let carriers: Vec<_> = carriers.map(Carrier::id).collect();
            let (monitors, world) = (model.monitors.prepare_fork(), stop.prepare_fork());

            // SAFETY: the caller's promise, and every mutex of this runtime is ours.
            let process = unsafe { libc::fork() };
            let process = u32::try_from(process).map_err(|_| io::Error::last_os_error())?;
            if process == 0 {
                world.finish_in_child(|thread| carriers.contains(&thread));
                monitors.finish_in_child(|owner| owner == me || owner.participant().is_none());
            }
            Ok(process)
        })
    }
}
