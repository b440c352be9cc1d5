//! Entering a lock that another owner holds.

use runtime_core_monitors::Host;

use super::*;

/// Has `holder` release the lock as soon as the contender blocks.
struct Yielding<'a> {
    host: Stationary<'a>,
    holder: Option<&'a mut Owner>,
}

impl Host for Yielding<'_> {
    fn word(&self) -> &LockWord {
        self.host.word()
    }

    fn class(&self) -> &Class {
        self.host.class()
    }

    fn blocked<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        if let Some(holder) = self.holder.take() {
            holder.exit(self.host.word()).unwrap();
        }
        wait()
    }
}

#[test]
fn a_contender_that_gets_in_keeps_its_other_holds_and_gains_none() {
    for (depth, hashed) in [0, 1, DEEP]
        .into_iter()
        .flat_map(|it| [(it, false), (it, true)])
    {
        let (vm, word, outer) = (Vm::new(Policy::NEVER_BIAS), LockWord::new(), words(depth));
        let [mut holder, mut contender] = ["holder", "contender"].map(|name| vm.owner(name));
        let hash = hashed.then(|| vm.hash(&mut holder, &word));
        outer.iter().for_each(|word| vm.enter(&mut contender, word));
        for _ in 0..4 {
            vm.enter(&mut holder, &word);
            contender.enter(&mut Yielding {
                host: vm.host(&word),
                holder: Some(&mut holder),
            });
            assert!(!vm.visit(&mut holder, &word));
            contender.exit(&word).unwrap();
            assert!(vm.visit(&mut contender, &word));
        }
        outer.iter().for_each(|word| contender.exit(word).unwrap());
        assert_eq!(hashed.then(|| vm.hash(&mut holder, &word)), hash);
        drop((holder, contender));
        assert!(vm.monitors.snapshot().owners.is_empty());
    }
}

#[test]
fn an_enter_gives_up_at_its_deadline_and_not_before() {
    for vm in POLICIES.map(Vm::new) {
        let [mut holder, mut rival] = ["holder", "rival"].map(|name| vm.owner(name));
        let word = LockWord::new();
        vm.enter(&mut holder, &word);
        rival.handle().interrupt();
        let deadline = Instant::now() + Duration::from_millis(20);
        assert!(!rival.enter_until(&mut vm.host(&word), deadline));
        assert!(Instant::now() >= deadline && rival.take_interrupt());

        holder.exit(&word).unwrap();
        assert_eq!(vm.monitors.stats().monitors, 0);
        assert!(rival.enter_until(&mut vm.host(&word), deadline));
    }
}

/// A signal holds the entrant up whenever the lock is free, so only a hand-off can serve it.
#[cfg(all(unix, not(miri)))]
#[test]
fn a_holder_that_retakes_the_lock_at_once_starves_nobody() {
    use std::os::unix::thread::JoinHandleExt;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    static HELD_UP: AtomicBool = AtomicBool::new(false);
    extern "C" fn dawdle(_: libc::c_int) {
        // Not for ever, because the entrant may have a mutex that the exit needs.
        for _ in (0..1000).take_while(|_| HELD_UP.load(SeqCst)) {
            thread::sleep(Duration::from_micros(500));
        }
    }
    // SAFETY: the handler only sleeps, and no other test uses the signal.
    unsafe { libc::signal(libc::SIGUSR2, dawdle as *const () as usize) };

    let shared = Arc::new((Vm::new(Policy::ADAPTIVE), LockWord::new()));
    let ((vm, word), theirs) = (&*shared, shared.clone());
    let mut greedy = vm.owner("greedy");
    vm.enter(&mut greedy, word);
    let meek = thread::spawn(move || theirs.0.enter(&mut theirs.0.owner("meek"), &theirs.1));
    vm.until_blocked("meek");
    until(|| {
        thread::sleep(Duration::from_millis(2));
        HELD_UP.store(true, SeqCst);
        // SAFETY: the thread has not been joined.
        unsafe { libc::pthread_kill(meek.as_pthread_t() as _, libc::SIGUSR2) };
        greedy.exit(word).unwrap();
        let overtook = greedy.try_enter(word, || &vm.class);
        HELD_UP.store(false, SeqCst);
        !overtook
    });
    meek.join().unwrap();
}

#[test]
fn a_contender_finds_the_holder_of_a_hashed_lock_and_sleeps() {
    let (vm, word) = (Vm::new(Policy::ADAPTIVE), LockWord::new());
    let [_idle, mut holder, mut rival] = ["idle", "holder", "rival"].map(|name| vm.owner(name));
    let hash = vm.hash(&mut holder, &word);
    vm.enter(&mut holder, &word);
    thread::scope(|scope| {
        scope.spawn(|| vm.enter(&mut rival, &word));
        vm.until_blocked("rival");
        holder.exit(&word).unwrap();
    });
    rival.exit(&word).unwrap();
    assert_eq!(vm.hash(&mut holder, &word), hash);
}
