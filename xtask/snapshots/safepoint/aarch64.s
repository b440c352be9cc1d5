safepoint__enter_blocked:
    sub sp, sp, #32
    stp x29, x30, [sp, #16]
    add x29, sp, #16
    adrp x9, :got:runtime_core_barriers::fence::mode::MODE
    ldr x9, [x9, :got_lo12:runtime_core_barriers::fence::mode::MODE]
    ldr x8, [x0]
    add x10, x8, #132
    stlrb wzr, [x10]
    ldrb w10, [x9]
    cmp w10, #1
    b.ne .L0
.L1:
    ldr w8, [x8, #128]
    tbnz w8, #0, .L2
    ldp x29, x30, [sp, #16]
    add sp, sp, #32
    ret
.L0:
    ldarb w9, [x9]
    cmp w9, #1
    b.eq .L3
    cmp w9, #2
    b.ne .L4
.L5:
    dmb ish
    b .L1
.L2:
    ldp x29, x30, [sp, #16]
    add sp, sp, #32
    b <runtime_core_barriers::safepoint::participant::Participant>::go_dormant
.L4:
    stp x0, x8, [sp]
    bl runtime_core_barriers::fence::mode::choose
    and w9, w0, #0xff
    ldp x0, x8, [sp]
    cmp w9, #1
    b.ne .L5
.L3:
    b .L1

safepoint__leave_blocked:
    sub sp, sp, #32
    stp x29, x30, [sp, #16]
    add x29, sp, #16
    ldr x8, [x0]
    adrp x9, :got:runtime_core_barriers::fence::mode::MODE
    mov w10, #1
    ldr x9, [x9, :got_lo12:runtime_core_barriers::fence::mode::MODE]
    strb w10, [x8, #132]
    ldrb w10, [x9]
    cmp w10, #1
    b.ne .L0
.L1:
    ldr w8, [x8, #128]
    tbnz w8, #0, .L2
    ldp x29, x30, [sp, #16]
    add sp, sp, #32
    ret
.L0:
    ldarb w9, [x9]
    cmp w9, #1
    b.eq .L3
    cmp w9, #2
    b.ne .L4
.L5:
    dmb ish
    b .L1
.L2:
    ldp x29, x30, [sp, #16]
    add sp, sp, #32
    b <runtime_core_barriers::safepoint::participant::Participant>::park
.L4:
    stp x0, x8, [sp]
    bl runtime_core_barriers::fence::mode::choose
    and w9, w0, #0xff
    ldp x0, x8, [sp]
    cmp w9, #1
    b.ne .L5
.L3:
    b .L1

safepoint__poll:
    ldr x8, [x0]
    ldr w8, [x8, #128]
    cbnz w8, .L0
    ret
.L0:
    b <runtime_core_barriers::safepoint::participant::Participant>::poll_slow
