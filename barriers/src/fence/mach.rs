//! What the Mach kernel's answers mean for a heavy fence. It calls nothing, so any host can test it.

const KERN_SUCCESS: i32 = 0;
const KERN_INVALID_ARGUMENT: i32 = 4;
const KERN_ABORTED: i32 = 14;
const KERN_TERMINATED: i32 = 37;
const MACH_SEND_INVALID_DEST: i32 = 0x1000_0003;
const MACH_SEND_INTERRUPTED: i32 = 0x1000_0007;
const MACH_RCV_INTERRUPTED: i32 = 0x1000_4005;
const MIG_SERVER_DIED: i32 = -308;

/// Calls `interrupt` for each of `threads`, one of which is the caller, until it has succeeded or
/// the thread has ended, which is fence enough.
pub(super) fn fence_each<T: Copy>(
    threads: &[T],
    mut interrupt: impl FnMut(T) -> i32,
) -> Result<(), i32> {
    // The caller is alive, so if every thread seems to have ended, the call does not work.
    let mut outcome = Err(KERN_INVALID_ARGUMENT);
    for &thread in threads {
        loop {
            match interrupt(thread) {
                KERN_SUCCESS => outcome = Ok(()),
                // A signal came first, and the thread is still alive.
                KERN_ABORTED | MACH_SEND_INTERRUPTED | MACH_RCV_INTERRUPTED => continue,
                KERN_TERMINATED | KERN_INVALID_ARGUMENT => {}
                MACH_SEND_INVALID_DEST | MIG_SERVER_DIED => {}
                code => return Err(code),
            }
            break;
        }
    }
    outcome
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fences two threads, given the kernel's answers in order. It must ask for them all.
    fn fence_two(answers: &[i32]) -> Result<(), i32> {
        let mut answers = answers.iter();
        let outcome = fence_each(&[(); 2], |()| *answers.next().unwrap());
        assert_eq!(answers.len(), 0);
        outcome
    }

    #[test]
    fn an_interrupted_call_is_made_again() {
        assert_eq!(fence_two(&[0, KERN_ABORTED, KERN_ABORTED, 0]), Ok(()));
    }

    #[test]
    fn only_a_thread_that_has_ended_is_passed_over() {
        const KERN_FAILURE: i32 = 5;
        assert_eq!(fence_two(&[KERN_TERMINATED, 0]), Ok(()));
        assert_eq!(fence_two(&[0, MACH_SEND_INVALID_DEST]), Ok(()));
        assert_eq!(fence_two(&[0, KERN_FAILURE]), Err(KERN_FAILURE));
        assert!(fence_two(&[KERN_INVALID_ARGUMENT; 2]).is_err());
    }
}
