//! A preempted thread keeps the only reference to an object in each place where one can hide.

use std::hint::black_box;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicUsize};
use std::thread;

use runtime_core_alloc_point::{Config, Heap};

use crate::host::{Object, Tables, heap};
use crate::signals::attach;

/// What a holder is given. Assembly relies on the layout.
#[derive(Default)]
#[repr(C)]
struct Handover {
    /// Set by the holder once the address is in place.
    holding: AtomicU32,
    /// Set when it may let go.
    released: AtomicU32,
    /// The complement of the address, which is no reference.
    hidden: AtomicUsize,
}

type Holder = fn(&Handover, &Heap<Tables>);

/// Makes no call, which could spill a register window.
fn spin(handover: &Handover) {
    handover.holding.store(1, SeqCst);
    while handover.released.load(Relaxed) == 0 {
        std::hint::spin_loop();
    }
}

/// Keeps the address across `depth` calls: in a callee-saved register, or in a register window.
#[inline(never)]
fn across_calls(handover: &Handover, depth: u32, innermost: &dyn Fn()) -> usize {
    #[inline(never)]
    fn descend(depth: u32, innermost: &dyn Fn()) {
        match depth {
            0 => innermost(),
            _ => descend(depth - 1, innermost),
        }
        black_box(());
    }
    #[inline(never)]
    fn reveal(handover: &Handover) -> usize {
        !handover.hidden.load(SeqCst)
    }
    let address = reveal(handover);
    descend(depth, innermost);
    address
}

const PORTABLE: &[(&str, Holder)] = &[
    ("a caller's register", |it, _| {
        _ = black_box(across_calls(it, 0, &|| spin(it)))
    }),
    ("a distant caller's", |it, _| {
        _ = black_box(across_calls(it, 20, &|| spin(it)))
    }),
    ("the collecting thread's", |it, heap| {
        black_box(across_calls(it, 0, &|| heap.collect().unwrap()));
        // The verdict is that of the collection above.
        it.holding.store(2, SeqCst);
    }),
];

cfg_select! {
    all(target_arch = "x86_64", target_os = "linux") => {
        /// Reveals the address in `scratch`, runs `then`, and spins. `rbp` or `rbx` is the handover.
        macro_rules! holder {
            ($base:literal, $scratch:literal $(, $then:literal)*) => {
                (concat!($scratch $(, "; ", $then)*), |handover, _| {
                    // SAFETY: it touches the handover and the red zone, and restores `rbx` and `rbp`.
                    unsafe {
                        std::arch::asm!(
                            "push rbx", "push rbp",
                            concat!("mov ", $base, ", rdi"),
                            concat!("mov ", $scratch, ", [", $base, " + 8]"),
                            concat!("not ", $scratch),
                            $($then,)*
                            concat!("mov dword ptr [", $base, "], 1"),
                            concat!("2: pause; cmp dword ptr [", $base, " + 4], 0; je 2b"),
                            "pop rbp", "pop rbx",
                            in("rdi") handover,
                            out("r12") _, out("r13") _, out("r14") _, out("r15") _,
                            clobber_abi("C"),
                        );
                    }
                })
            };
        }
        macro_rules! holders {
            ($($register:literal)*) => { [$(holder!("rbx", $register)),*] };
        }
        fn by_assembly() -> Vec<(&'static str, Holder)> {
            let general: [(_, Holder); _] =
                holders!("rax" "rcx" "rdx" "rsi" "rdi" "rbp" "r8" "r9" "r10" "r11" "r12" "r13" "r14" "r15");
            let mut all = general.to_vec();
            all.push(holder!("rbp", "rbx"));
            all.push(holder!("rbx", "rax", "movq xmm15, rax", "xor eax, eax"));
            all.push(holder!("rbx", "rax", "mov [rsp - 8], rax", "xor eax, eax"));
            all.push(holder!("rbx", "rax", "mov [rsp - 128], rax", "xor eax, eax"));
            if is_x86_feature_detected!("avx2") {
                all.push(holder!("rbx", "rax", "vmovq xmm7, rax", "vpermq ymm7, ymm7, 0x15", "xor eax, eax"));
            }
            all
        }
    }
    all(target_arch = "aarch64", target_os = "linux") => {
        /// Reveals the address in `scratch`, runs `then`, and spins. `x19` or `x29` is the handover.
        macro_rules! holder {
            ($base:literal, $scratch:literal $(, $then:literal)*) => {
                (concat!($scratch $(, "; ", $then)*), |handover, _| {
                    // SAFETY: it touches the handover, and restores `x19` and `x29`.
                    unsafe {
                        std::arch::asm!(
                            "stp x19, x29, [sp, #-16]!",
                            concat!("mov ", $base, ", x0"),
                            concat!("ldr x1, [", $base, ", #8]"),
                            concat!("mvn ", $scratch, ", x1"),
                            $($then,)*
                            concat!("mov w0, #1; str w0, [", $base, "]"),
                            concat!("2: ldr w0, [", $base, ", #4]; cbz w0, 2b"),
                            "ldp x19, x29, [sp], #16",
                            in("x0") handover,
                            out("x20") _, out("x21") _, out("x22") _, out("x23") _, out("x24") _,
                            out("x25") _, out("x26") _, out("x27") _, out("x28") _,
                            clobber_abi("C"),
                        );
                    }
                })
            };
        }
        macro_rules! holders {
            ($($register:literal)*) => { [$(holder!("x19", $register)),*] };
        }
        fn by_assembly() -> Vec<(&'static str, Holder)> {
            let general: [(_, Holder); _] = holders!(
                "x1" "x2" "x3" "x4" "x5" "x6" "x7" "x8" "x9" "x10" "x11" "x12" "x13" "x14" "x15" "x16"
                "x17" "x18" "x20" "x21" "x22" "x23" "x24" "x25" "x26" "x27" "x28" "x29" "x30"
            );
            let mut all = general.to_vec();
            all.push(holder!("x29", "x19"));
            all.push(holder!("x19", "x1", "mov v31.d[1], x1", "mov x1, xzr"));
            all
        }
    }
    _ => {
        fn by_assembly() -> Vec<(&'static str, Holder)> {
            Vec::new()
        }
    }
}

#[test]
fn a_reference_anywhere_in_a_preempted_thread_pins_its_object() {
    let control: (_, Holder) = ("nowhere", |handover, _| spin(handover));
    // The control goes first, before any collection can leave its address on a stack.
    let holders = [&[control], PORTABLE, &by_assembly()].concat();
    let heap = heap(holders.len(), Config::default());
    // Each case has an object of its own, so that no stale copy of an address can pass it. Another
    // thread makes them, because a new thread starts with the registers of its parent.
    let make = || {
        let mut mutator = heap.attach("maker");
        let pins = heap.host().weak.iter().map(|weak| {
            let object = Object::new(&mut mutator, 1, 0, 64);
            weak.set(Some(object));
            (black_box(!object.address()), heap.pin(object.0))
        });
        pins.collect::<Vec<_>>()
    };
    let objects = aside(make);

    for (index, ((place, hold), (hidden, pin))) in holders.into_iter().zip(objects).enumerate() {
        let handover = Handover::default();
        handover.hidden.store(hidden, SeqCst);
        aside(|| drop(pin));
        thread::scope(|scope| {
            // A size of its own keeps it from reusing the stack of the thread that made the objects.
            let holder = thread::Builder::new().stack_size(16 << 20);
            let hold = || {
                let _thread = attach(&heap, place);
                hold(&handover, &heap);
            };
            holder.spawn_scoped(scope, hold).unwrap();
            while handover.holding.load(SeqCst) == 0 {
                thread::yield_now();
            }
            if handover.holding.load(SeqCst) == 1 {
                aside(|| heap.collect().unwrap());
            }
            handover.released.store(1, SeqCst);
        });
        let stayed = aside(|| {
            heap.host().weak[index]
                .get()
                .map(|it| !it.address() == hidden)
        });
        assert_eq!(stayed, (place != "nowhere").then_some(true), "{place}");
    }
}

/// Runs `work` on a thread of its own, which takes its registers with it.
fn aside<R: Send>(work: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| scope.spawn(work).join().unwrap())
}
