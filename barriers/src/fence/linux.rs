//! The heavy fence on Linux and Android: `membarrier(2)`.

use super::Mode;
use libc::{c_int, c_long};

#[derive(Clone, Copy)]
enum Command {
    Query = 0,
    PrivateExpedited = 1 << 3,
    RegisterPrivateExpedited = 1 << 4,
}

fn membarrier(command: Command) -> Result<c_long, c_int> {
    #[cfg(target_os = "android")]
    use libc::__errno as errno;
    #[cfg(target_os = "linux")]
    use libc::__errno_location as errno;

    // SAFETY: the call takes no pointer, and `errno` points to this thread's own variable.
    unsafe {
        match libc::syscall(libc::SYS_membarrier, command as c_int, 0, 0) {
            -1 => Err(*errno()),
            answer => Ok(answer),
        }
    }
}

pub(super) fn register() -> Mode {
    // A stub that answers zero to everything offers no command. A sandbox can allow one command and
    // refuse the other, so try both.
    let offered = |commands| commands & Command::PrivateExpedited as c_long != 0;
    let works = trustworthy()
        && membarrier(Command::Query).is_ok_and(offered)
        && membarrier(Command::RegisterPrivateExpedited).is_ok()
        && membarrier(Command::PrivateExpedited).is_ok();
    if works {
        Mode::Asymmetric
    } else {
        Mode::Fallback
    }
}

pub(super) fn fence_all_threads() -> Result<(), i32> {
    /// The kernel allocates a CPU mask, which can fail for a moment.
    const TRIES: u32 = 1000;

    let mut result = membarrier(Command::PrivateExpedited);
    for _ in 0..TRIES {
        match result {
            // Restoring a checkpoint can lose the registration.
            Err(libc::EPERM) => _ = membarrier(Command::RegisterPrivateExpedited)?,
            // SAFETY: `usleep` has no precondition.
            Err(libc::ENOMEM) => _ = unsafe { libc::usleep(1000) },
            _ => break,
        }
        result = membarrier(Command::PrivateExpedited);
    }
    result.map(drop)
}

cfg_if::cfg_if! {
    if #[cfg(target_os = "android")] {
        /// Before API level 29, Android's seccomp filter may kill the caller.
        fn trustworthy() -> bool {
            let mut level = [0; libc::PROP_VALUE_MAX as usize];
            // SAFETY: the name is a C string, and the buffer has the documented size.
            unsafe {
                libc::__system_property_get(c"ro.build.version.sdk".as_ptr(), level.as_mut_ptr());
                libc::atoi(level.as_ptr()) >= 29
            }
        }
    } else if #[cfg(any(target_arch = "riscv32", target_arch = "riscv64"))] {
        /// Before 6.9, Linux on RISC-V accepts the call but can miss a thread that is switching.
        fn trustworthy() -> bool {
            // SAFETY: zeros are a valid `utsname`, and `uname` leaves C strings in it.
            let system = unsafe {
                let mut system: libc::utsname = core::mem::zeroed();
                libc::uname(&mut system);
                system
            };
            // SAFETY: as above.
            let release = unsafe { core::ffi::CStr::from_ptr(system.release.as_ptr()) };
            let numbers = release.to_str().unwrap_or("").split(['.', '-']);
            numbers.map_while(|number| number.parse::<u32>().ok()).ge([6, 9])
        }
    } else {
        fn trustworthy() -> bool {
            true
        }
    }
}
