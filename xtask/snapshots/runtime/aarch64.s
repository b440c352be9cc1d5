runtime__copy_reference:
    stp x29, x30, [sp, #-32]!
    stp x20, x19, [sp, #16]
    mov x29, sp
    add x8, x0, #8
    ldar x19, [x8]
    cbz x19, .L0
    and x8, x19, #0xffffffffffc00000
    bfxil x8, x19, #12, #15
    ldrb w8, [x8]
    tbz w8, #0, .L1
    and x8, x0, #0xffffffffffc00000
    ldr x9, [x1, #152]
    mov w10, #7136
    bfxil x8, x0, #12, #15
    ldrb w8, [x8]
    ldrb w9, [x9, x10]
    tst w9, w8
    b.ne .L2
.L1:
    add x8, x19, #8
    stlr x0, [x8]
.L0:
    ldp x20, x19, [sp, #16]
    ldp x29, x30, [sp], #32
    ret
.L2:
    add x8, x19, #8
    mov x20, x0
    add x0, x1, #144
    ldar x3, [x8]
    add x2, x19, #8
    mov x1, x19
    mov x4, x20
    bl <runtime_core_alloc_point::heap::mutator::Mutator<runtime_core::runtime::state::model::Model>>::log
    mov x0, x20
    b .L1

runtime__frame_add:
    ldr x10, [x0, #16]
    cmp x10, #2
    b.lo .L0
    ldr x8, [x0, #8]
    ldr x9, [x8, #8]
    lsr x11, x9, #48
    cmp x11, #15
    b.lo .L0
    cmp x10, #2
    b.eq .L0
    ldr x10, [x8, #16]
    lsr x11, x10, #48
    cmp x11, #15
    b.hs .L1
.L0:
    mov w0, wzr
    ret
.L1:
    mov x11, #-4222124650659840
    mov x12, #-4222124650659840
    mov w0, #1
    add x9, x9, x11
    add x10, x10, x12
    mov x11, #-4222124650659841
    fmov d0, x9
    fmov d1, x10
    mov x10, #4222124650659840
    fadd d0, d0, d1
    fmov x9, d0
    add x10, x9, x10
    cmp x9, x11
    mov x9, #-9221401712017801216
    csel x9, x9, x10, hi
    str x9, [x8]
    ret

runtime__get:
    ldr x0, [x0, #16]
    ret

runtime__set:
    str x2, [x0, #16]
    ret

runtime__set_volatile:
    add x8, x0, #24
    stlr x2, [x8]
    ret

runtime__stack_duplicate:
    sub sp, sp, #176
    stp x29, x30, [sp, #128]
    stp x22, x21, [sp, #144]
    stp x20, x19, [sp, #160]
    add x29, sp, #128
    ldr x21, [x0, #16]
    cbz x21, .L0
    ldr x8, [x0, #8]
    ldr x10, [x0, #32]
    add x9, x8, x21, lsl #3
    cmp x21, x10
    ldur x22, [x9, #-8]
    b.eq .L1
.L2:
    str x22, [x8, x21, lsl #3]
    add x8, x21, #1
    str x8, [x0, #16]
    mov w0, #1
    ldp x20, x19, [sp, #160]
    ldp x22, x21, [sp, #144]
    ldp x29, x30, [sp, #128]
    add sp, sp, #176
    ret
.L0:
    mov w0, wzr
    ldp x20, x19, [sp, #160]
    ldp x22, x21, [sp, #144]
    ldp x29, x30, [sp, #128]
    add sp, sp, #176
    ret
.L1:
    mov x19, x1
    sub x8, x29, #40
    mov w1, #1
    mov x20, x0
    bl <runtime_core::runtime::roots::stack::Slots>::reserve
    ldurb w8, [x29, #-40]
    cmp w8, #19
    b.ne .L3
    ldr x8, [x20, #8]
    mov x0, x20
    b .L2
.L3:
    ldur x9, [x29, #-8]
    ldur q0, [x29, #-23]
    add x2, sp, #48
    ldur q1, [x29, #-39]
    strb w8, [sp, #48]
    mov x0, x20
    stur x9, [sp, #31]
    mov x1, x19
    stp q1, q0, [sp]
    ldr q0, [sp, #16]
    ldur x8, [sp, #31]
    stur q1, [sp, #49]
    stur q0, [sp, #65]
    str x8, [sp, #80]
    sub x8, x29, #40
    bl <runtime_core::runtime::object::stack::Stack>::cannot_grow
    ldurb w8, [x29, #-40]
    cmp w8, #19
    cset w0, eq
    ldp x20, x19, [sp, #160]
    ldp x22, x21, [sp, #144]
    ldp x29, x30, [sp, #128]
    add sp, sp, #176
    ret

runtime__type_test:
    ldr x9, [x1, #232]
    ldr w10, [x0]
    mov w8, #5064
    add x8, x9, x8
    lsr x9, x10, #9
    mov x10, #17802
    ldar x8, [x8]
    movk x10, #61890, lsl #16
    and x9, x9, #0x7ffff8
    movk x10, #38040, lsl #32
    ldr x8, [x8, x9]
    movk x10, #13031, lsl #48
    ldp x9, x8, [x8, #216]
    cmp x9, x10
    mov x9, #28630
    movk x9, #20303, lsl #16
    movk x9, #56723, lsl #32
    movk x9, #43329, lsl #48
    ccmp x8, x9, #0, eq
    cset w0, eq
    ret
