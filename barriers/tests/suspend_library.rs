//! Suspension from a library that is loaded at run time, under a `malloc` that watches its callers.

#![cfg(all(target_os = "linux", target_env = "gnu", not(any(loom, miri))))]

use std::ffi::{CString, c_void};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::{env, mem, ptr, thread};

use runtime_core_barriers::suspend::DEFAULT_SIGNAL;

static WATCHING: AtomicBool = AtomicBool::new(false);
static CALLS_FROM_HANDLERS: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" {
    safe fn __libc_malloc(size: usize) -> *mut c_void;
}

/// Replaces the C library's. Only the handler runs with its signal blocked.
#[unsafe(no_mangle)]
extern "C" fn malloc(size: usize) -> *mut c_void {
    // SAFETY: this only reads the signal mask, into a local.
    let in_handler = || unsafe {
        let mut mask = mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &raw mut mask);
        libc::sigismember(&raw const mask, DEFAULT_SIGNAL) == 1
    };
    if WATCHING.load(SeqCst) && in_handler() {
        CALLS_FROM_HANDLERS.fetch_add(1, SeqCst);
    }
    __libc_malloc(size)
}

extern "C" fn allocating_handler(_: i32) {
    // SAFETY: the signal is raised where the thread holds no lock.
    unsafe { libc::free(std::hint::black_box(libc::opendir(c"/".as_ptr())).cast()) };
}

#[test]
fn the_handler_never_allocates() {
    let path = env::current_exe()
        .unwrap()
        .with_file_name("../examples/libsuspend_plugin.so");
    if !path.exists() && env::var_os("CI").is_none() {
        return eprintln!("skipped: `cargo test` builds the library only if no target is named");
    }
    let path = CString::new(path.into_os_string().into_encoded_bytes()).unwrap();
    // SAFETY: the library exports these functions, with these types.
    let (work, suspend_workers): (extern "C" fn(), extern "C" fn(usize)) = unsafe {
        let library = libc::dlopen(path.as_ptr(), libc::RTLD_NOW);
        assert!(!library.is_null(), "cannot load {path:?}");
        mem::transmute([c"work", c"suspend_workers"].map(|it| libc::dlsym(library, it.as_ptr())))
    };

    // The control: a handler that allocates from within the C library is caught.
    WATCHING.store(true, SeqCst);
    // SAFETY: the handler is removed again at once.
    unsafe {
        libc::signal(DEFAULT_SIGNAL, allocating_handler as *const () as usize);
        libc::raise(DEFAULT_SIGNAL);
        libc::signal(DEFAULT_SIGNAL, libc::SIG_DFL);
    }
    assert_ne!(CALLS_FROM_HANDLERS.swap(0, SeqCst), 0);

    let workers = [(); 2].map(|()| thread::spawn(move || work()));
    suspend_workers(if cfg!(target_arch = "x86_64") {
        10_000
    } else {
        1000
    });
    assert_eq!(CALLS_FROM_HANDLERS.load(SeqCst), 0);
    workers
        .into_iter()
        .for_each(|worker| worker.join().unwrap());
}
