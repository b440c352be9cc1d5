alloc_point__allocate_running:
    ldr x8, [x0]
    mov x3, x1
    ldr x2, [x8]
    ldr x9, [x8, #8]
    add x10, x2, #8
    cmp x10, x9
    b.hi .L0
    mov x9, x2
    str x3, [x9], #8
    dmb ish
    str x9, [x8]
    ldrb w8, [x8, #48]
    cbz w8, .L1
    mov x0, x2
    ret
.L0:
    mov x2, xzr
.L1:
    sub sp, sp, #48
    stp x29, x30, [sp, #32]
    add x29, sp, #32
    mov x8, sp
    mov w1, #8
    bl runtime_core_alloc_point::pool::allocate_slowly::<probes::alloc_point::Opaque<true>, probes::alloc_point::allocate<probes::alloc_point::Opaque<true>>::{closure#0}>
    ldp x8, x9, [sp]
    cmp x8, #7
    csel x2, x9, xzr, eq
    ldp x29, x30, [sp, #32]
    add sp, sp, #48
    mov x0, x2
    ret

alloc_point__allocate_stopping:
    ldr x8, [x0]
    mov x3, x1
    ldr x2, [x8]
    ldr x9, [x8, #8]
    add x10, x2, #8
    cmp x10, x9
    b.hi .L0
    mov x9, x2
    str x3, [x9], #8
    dmb ish
    str x9, [x8]
    ldr x8, [x8, #8]
    cbz x8, .L1
    mov x0, x2
    ret
.L0:
    mov x2, xzr
.L1:
    sub sp, sp, #48
    stp x29, x30, [sp, #32]
    add x29, sp, #32
    mov x8, sp
    mov w1, #8
    bl runtime_core_alloc_point::pool::allocate_slowly::<probes::alloc_point::Opaque<false>, probes::alloc_point::allocate<probes::alloc_point::Opaque<false>>::{closure#0}>
    ldp x8, x9, [sp]
    cmp x8, #7
    csel x2, x9, xzr, eq
    ldp x29, x30, [sp, #32]
    add sp, sp, #48
    mov x0, x2
    ret

alloc_point__bump:
    ldr x8, [x0]
    ldr x0, [x8]
    ldr x10, [x8, #8]
    add x9, x0, #24
    cmp x9, x10
    b.ls .L0
    mov x0, xzr
    ret
.L0:
    str x9, [x8]
    ret
