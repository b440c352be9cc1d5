//! The heavy fence on macOS: reading a thread's registers makes the kernel interrupt it.

use super::{Mode, mach};
use crate::process_lock::ProcessLock;
use mach2::kern_return::KERN_SUCCESS;
use mach2::{mach_port, task, thread_state, traps, vm};

/// Concurrent calls hang under Rosetta.
static ONE_CALLER: ProcessLock = ProcessLock::new();

pub(super) fn register() -> Mode {
    match fence_all_threads() {
        Ok(()) => Mode::Asymmetric,
        Err(_) => Mode::Fallback,
    }
}

pub(super) fn fence_all_threads() -> Result<(), i32> {
    let _alone = ONE_CALLER.lock(|| ());
    let (mut list, mut count) = (core::ptr::null_mut(), 0);
    // SAFETY: on success `task_threads` hands over `count` ports at `list`, and each port and the
    // list are released once. `length` is the size of `registers`.
    unsafe {
        let task = traps::mach_task_self();
        match task::task_threads(task, &mut list, &mut count) {
            KERN_SUCCESS => {}
            code => return Err(code),
        }
        let threads = core::slice::from_raw_parts(list, count as usize);
        let result = mach::fence_each(threads, |thread| {
            let (mut stack, mut registers) = (0, [0; 128]);
            let mut length = registers.len();
            thread_state::thread_get_register_pointer_values(
                thread,
                &mut stack,
                &mut length,
                registers.as_mut_ptr(),
            )
        });
        for &thread in threads {
            mach_port::mach_port_deallocate(task, thread);
        }
        vm::mach_vm_deallocate(task, list as u64, size_of_val(threads) as u64);
        result
    }
}
