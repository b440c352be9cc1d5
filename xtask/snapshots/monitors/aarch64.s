monitors__exit:
    ldr x0, [x0]
    ldr x8, [x0, #8]
    cmp x8, x1
    b.ne .L0
    add x9, x0, #8
    stlr xzr, [x9]
    ldr w9, [x0]
    tbnz w9, #1, .L1
    mov w0, wzr
    ret
.L0:
    add x9, x1, #1
    cmp x8, x9
    b.ne .L2
    ldr w9, [x0, #4]
    ldr w10, [x1]
    cmp w10, w9
    b.ne .L3
    add x9, x0, #8
    stlr xzr, [x9]
    ldr w9, [x0]
    tbnz w9, #1, .L1
    mov w8, #2
    mov w0, wzr
    stlr w8, [x1]
    ret
.L2:
    add x9, x1, #2
    cmp x8, x9
    b.ne .L3
    ldr w9, [x0, #16]
    ldr w10, [x1]
    cmp w10, w9
    b.ne .L3
    add x10, x0, #8
    stlr xzr, [x10]
    ldr w10, [x0]
    tbnz w10, #1, .L1
    sub w8, w9, #1
    mov w0, wzr
    stlr w8, [x1]
    ret
.L1:
    add x9, x0, #8
    stlr x8, [x9]
.L3:
    b <runtime_core_monitors::instance::Locker>::exit_outlined

monitors__guarded_increment:
    sub sp, sp, #80
    stp x29, x30, [sp, #16]
    stp x24, x23, [sp, #32]
    stp x22, x21, [sp, #48]
    stp x20, x19, [sp, #64]
    add x29, sp, #16
    mov x19, x0
    adrp x0, :tlsdesc:runtime_core_monitors::guard::process::LOCKER::{K#0}::{closure#1}::__RUST_STD_INTERNAL_VAL
    ldr x1, [x0, :tlsdesc_lo12:runtime_core_monitors::guard::process::LOCKER::{K#0}::{closure#1}::__RUST_STD_INTERNAL_VAL]
    add x0, x0, :tlsdesc_lo12:runtime_core_monitors::guard::process::LOCKER::{K#0}::{closure#1}::__RUST_STD_INTERNAL_VAL
    blr x1
    mrs x21, TPIDR_EL0
    mov x20, x0
    ldr x0, [x21, x0]
    cbz x0, .L0
    ldr x8, [x0, #8]
    ldr x9, [x0, #24]
    orr x8, x9, x8
    cbz x8, .L1
.L2:
    ldr x0, [x21, x20]
    cbz x0, .L0
    ldr x8, [x0, #8]
    ldr x9, [x0, #24]
    cbz x9, .L3
.L0:
    sub x1, x29, #1
    mov x0, x19
    bl <runtime_core_monitors::guard::raw_mutex::RawMutex>::acquire_outlined::<()>
    b .L4
.L1:
    ldr w8, [x19]
    tst w8, #0x3
    b.ne .L5
    add x9, x0, #8
    stlr x19, [x9]
    ldr w10, [x0]
    cmp w10, w8
    b.ne .L6
.L4:
    ldr x8, [x19, #8]
    add x8, x8, #1
    str x8, [x19, #8]
    ldr x8, [x0, #8]
    cmp x8, x19
    b.ne .L7
    add x9, x0, #8
    stlr xzr, [x9]
    ldr w9, [x0]
    tbnz w9, #1, .L8
    ldp x20, x19, [sp, #64]
    ldp x22, x21, [sp, #48]
    ldp x24, x23, [sp, #32]
    ldp x29, x30, [sp, #16]
    add sp, sp, #80
    ret
.L3:
    and x9, x8, #0xfffffffffffffffc
    cmp x9, x19
    b.eq .L0
    cmp x8, #4
    b.lo .L0
    tbnz w8, #1, .L0
    add x9, x0, #32
    add x10, x0, #24
    mov w11, #1
    stlr x8, [x9]
    add x8, x0, #8
    stlr x11, [x10]
    stlr xzr, [x8]
    ldr w20, [x19]
    tst w20, #0x3
    b.ne .L9
    stlr x19, [x8]
    ldr w8, [x0]
    cmp w8, w20
    b.eq .L4
    add x8, x0, #8
    stlr xzr, [x8]
    b .L0
.L7:
    ldr w9, [x19]
    ldr w10, [x0, #4]
    cmp w9, w10
    b.ne .L10
    add x9, x19, #1
    cmp x8, x9
    b.eq .L11
    cbnz x8, .L10
    ldr x8, [x0, #24]
    cmp x8, #1
    b.ne .L10
    ldr x8, [x0, #32]
    cmp x8, x9
    b.ne .L10
    add x8, x0, #24
    b .L12
.L5:
    cmp w8, #2
    b.ne .L13
    ldr w1, [x0, #4]
    mov x22, x0
    mov w0, #2
    mov x2, x19
    bl __aarch64_cas4_acq
    mov w8, w0
    mov x0, x22
    cmp w8, #2
    b.ne .L14
.L15:
    add x8, x19, #1
    add x9, x0, #8
    stlr x8, [x9]
    b .L4
.L6:
    stlr xzr, [x9]
    b .L14
.L11:
    add x8, x0, #8
.L12:
    stlr xzr, [x8]
    ldr w8, [x0]
    tbnz w8, #1, .L16
    mov w8, #2
    stlr w8, [x19]
    ldp x20, x19, [sp, #64]
    ldp x22, x21, [sp, #48]
    ldp x24, x23, [sp, #32]
    ldp x29, x30, [sp, #16]
    add sp, sp, #80
    ret
.L13:
    mov w9, w8
    and w8, w8, #0x7
    cmp w8, #6
    b.ne .L14
    orr w1, w9, #0x3
    mov x23, x0
    mov w0, w9
    mov x2, x19
    mov x22, x21
    mov w21, w9
    orr w24, w9, #0x3
    bl __aarch64_cas4_acq
    mov w8, w0
    mov x0, x23
    cmp w8, w21
    mov x21, x22
    b.ne .L14
    add x8, x0, #16
    add x9, x19, #2
    add x10, x0, #8
    stlr w24, [x8]
    stlr x9, [x10]
    b .L4
.L14:
    ldrb w9, [x19, #4]
    ldr w8, [x0]
    ldr w10, [x19]
    cbnz w10, .L2
    sub w10, w9, #1
    mov w11, #40
    adrp x12, :got:<runtime_core_monitors::guard::raw_mutex::Site>::class::CLASSES
    and x10, x10, #0xff
    ldr x12, [x12, :got_lo12:<runtime_core_monitors::guard::raw_mutex::Site>::class::CLASSES]
    cmp w9, #0
    umaddl x10, w10, w11, x12
    adrp x11, :got:<runtime_core_monitors::guard::raw_mutex::Site>::class::UNBIASED
    ldr x11, [x11, :got_lo12:<runtime_core_monitors::guard::raw_mutex::Site>::class::UNBIASED]
    csel x9, x11, x10, eq
    ldrb w9, [x9, #36]
    tbnz w8, #1, .L2
    cbz w9, .L2
    mov x22, x0
    mov w0, wzr
    mov w1, w8
    mov x2, x19
    str w8, [sp, #8]
    bl __aarch64_cas4_acq
    ldr w9, [sp, #8]
    cbnz w0, .L2
    add x8, x22, #8
    mov x0, x22
    stlr x19, [x8]
    ldr w10, [x22]
    cmp w10, w9
    b.eq .L4
    stlr xzr, [x8]
    b .L2
.L9:
    mov x21, x0
    cmp w20, #2
    b.ne .L17
    ldr w1, [x21, #4]
    mov w0, #2
    mov x2, x19
    bl __aarch64_cas4_acq
    cmp w0, #2
    b.ne .L0
    mov x0, x21
    b .L15
.L17:
    and w8, w20, #0x7
    cmp w8, #6
    b.ne .L0
    orr w1, w20, #0x3
    mov w0, w20
    mov x2, x19
    orr w22, w20, #0x3
    bl __aarch64_cas4_acq
    cmp w0, w20
    b.ne .L0
    add x8, x21, #16
    add x9, x19, #2
    add x10, x21, #8
    mov x0, x21
    stlr w22, [x8]
    stlr x9, [x10]
    b .L4
.L16:
    add x8, x19, #1
.L8:
    add x9, x0, #8
    stlr x8, [x9]
.L10:
    mov x1, x0
    mov x0, x19
    bl <runtime_core_monitors::guard::raw_mutex::RawMutex>::release_outlined
    ldp x20, x19, [sp, #64]
    ldp x22, x21, [sp, #48]
    ldp x24, x23, [sp, #32]
    ldp x29, x30, [sp, #16]
    add sp, sp, #80
    ret

monitors__try_enter:
    sub sp, sp, #64
    stp x29, x30, [sp, #16]
    stp x22, x21, [sp, #32]
    stp x20, x19, [sp, #48]
    add x29, sp, #16
    ldr x19, [x0]
    ldr x8, [x19, #8]
    cbnz x8, .L0
    ldr w20, [x1]
    tst w20, #0x3
    b.ne .L1
    add x8, x19, #8
    stlr x1, [x8]
    ldr w9, [x19]
    cmp w9, w20
    b.ne .L2
.L3:
    mov w0, #1
    ldp x20, x19, [sp, #48]
    ldp x22, x21, [sp, #32]
    ldp x29, x30, [sp, #16]
    add sp, sp, #64
    ret
.L1:
    ldr x8, [x19, #24]
    cbnz x8, .L0
    cmp w20, #2
    str x1, [sp, #8]
    b.ne .L4
    ldr w1, [x19, #4]
    mov x20, x2
    ldr x2, [sp, #8]
    mov w0, #2
    bl __aarch64_cas4_acq
    ldr x1, [sp, #8]
    mov x2, x20
    cmp w0, #2
    b.ne .L0
    add x8, x1, #1
    add x9, x19, #8
    stlr x8, [x9]
    mov w0, #1
    ldp x20, x19, [sp, #48]
    ldp x22, x21, [sp, #32]
    ldp x29, x30, [sp, #16]
    add sp, sp, #64
    ret
.L2:
    stlr xzr, [x8]
.L0:
    ldr x8, [x19, #8]
    ldr x9, [x19, #24]
    orr x8, x9, x8
    cbnz x8, .L5
    ldr w8, [x19]
    ldr w9, [x1]
    cbz w9, .L6
.L5:
    mov x0, x19
    ldp x20, x19, [sp, #48]
    ldp x22, x21, [sp, #32]
    ldp x29, x30, [sp, #16]
    add sp, sp, #64
    b <runtime_core_monitors::instance::Locker>::enter_outlined
.L4:
    and w8, w20, #0x7
    cmp w8, #6
    b.ne .L0
    mov x21, x2
    ldr x2, [sp, #8]
    orr w1, w20, #0x3
    mov w0, w20
    orr w22, w20, #0x3
    bl __aarch64_cas4_acq
    ldr x1, [sp, #8]
    mov x2, x21
    cmp w0, w20
    b.ne .L0
    add x8, x19, #16
    add x9, x1, #2
    add x10, x19, #8
    stlr w22, [x8]
    stlr x9, [x10]
    mov w0, #1
    ldp x20, x19, [sp, #48]
    ldp x22, x21, [sp, #32]
    ldp x29, x30, [sp, #16]
    add sp, sp, #64
    ret
.L6:
    ldrb w9, [x2, #36]
    tbnz w8, #1, .L5
    cbz w9, .L5
    str x1, [sp, #8]
    mov x20, x2
    mov w0, wzr
    mov x2, x1
    mov w1, w8
    mov w21, w8
    bl __aarch64_cas4_acq
    ldr x1, [sp, #8]
    mov x2, x20
    cbnz w0, .L5
    add x9, x19, #8
    stlr x1, [x9]
    ldr w10, [x19]
    cmp w10, w21
    b.eq .L3
    stlr xzr, [x9]
    mov x0, x19
    ldp x20, x19, [sp, #48]
    ldp x22, x21, [sp, #32]
    ldp x29, x30, [sp, #16]
    add sp, sp, #64
    b <runtime_core_monitors::instance::Locker>::enter_outlined
