runtime__copy_reference:
    push r14
    push rbx
    push rax
    mov rbx, qword ptr [rdi + 8]
    test rbx, rbx
    je .L0
    mov rax, rbx
    and rax, -4194304
    mov ecx, ebx
    shr ecx, 12
    and ecx, 32767
    test byte ptr [rax + rcx], 1
    je .L1
    mov rax, rdi
    and rax, -4194304
    mov ecx, edi
    shr ecx, 12
    and ecx, 32767
    mov rdx, qword ptr [rsi + 152]
    movzx edx, byte ptr [rdx + 7136]
    test byte ptr [rax + rcx], dl
    jne .L2
.L1:
    mov qword ptr [rbx + 8], rdi
.L0:
    add rsp, 8
    pop rbx
    pop r14
    ret
.L2:
    lea rdx, [rbx + 8]
    mov rcx, qword ptr [rbx + 8]
    add rsi, 144
    mov r14, rdi
    mov rdi, rsi
    mov rsi, rbx
    mov r8, r14
    call qword ptr [rip + <runtime_core_alloc_point::heap::mutator::Mutator<runtime_core::runtime::state::model::Model>>::log@GOTPCREL]
    mov rdi, r14
    jmp .L1

runtime__frame_add:
    mov rcx, qword ptr [rdi + 16]
    cmp rcx, 2
    jb .L0
    mov rax, qword ptr [rdi + 8]
    mov rdx, qword ptr [rax + 8]
    mov rsi, rdx
    shr rsi, 48
    cmp esi, 15
    jb .L0
    cmp rcx, 2
    je .L0
    movabs rcx, 4222124650659840
    mov rsi, qword ptr [rax + 16]
    cmp rsi, rcx
    jae .L1
.L0:
    xor eax, eax
    ret
.L1:
    movabs rdi, -4222124650659840
    add rdx, rdi
    movq xmm0, rdx
    add rsi, rdi
    movq xmm1, rsi
    addsd xmm1, xmm0
    movq rdx, xmm1
    dec rdi
    cmp rdx, rdi
    ja .L2
    add rdx, rcx
    mov qword ptr [rax], rdx
    mov al, 1
    ret
.L2:
    movabs rdx, -9221401712017801216
    mov qword ptr [rax], rdx
    mov al, 1
    ret

runtime__get:
    mov rax, qword ptr [rdi + 16]
    ret

runtime__set:
    mov qword ptr [rdi + 16], rdx
    ret

runtime__set_volatile:
    xchg qword ptr [rdi + 24], rdx
    ret

runtime__stack_duplicate:
    push r15
    push r14
    push r12
    push rbx
    sub rsp, 88
    mov r15, qword ptr [rdi + 16]
    test r15, r15
    je .L0
    mov rax, qword ptr [rdi + 8]
    mov r12, qword ptr [rax + 8*r15 - 8]
    cmp r15, qword ptr [rdi + 32]
    je .L1
.L2:
    mov qword ptr [rax + 8*r15], r12
    inc r15
    mov qword ptr [rdi + 16], r15
    mov al, 1
    jmp .L3
.L0:
    xor eax, eax
.L3:
    add rsp, 88
    pop rbx
    pop r12
    pop r14
    pop r15
    ret
.L1:
    mov rbx, rsi
    lea rax, [rsp + 8]
    mov edx, 1
    mov rsi, rdi
    mov rdi, rax
    mov r14, rsi
    call qword ptr [rip + <runtime_core::runtime::roots::stack::Slots>::reserve@GOTPCREL]
    movzx eax, byte ptr [rsp + 8]
    cmp al, 19
    jne .L4
    mov rdi, r14
    mov rax, qword ptr [r14 + 8]
    jmp .L2
.L4:
    mov rcx, qword ptr [rsp + 40]
    mov qword ptr [rsp + 80], rcx
    movups xmm0, xmmword ptr [rsp + 9]
    movups xmm1, xmmword ptr [rsp + 25]
    movups xmmword ptr [rsp + 65], xmm1
    movups xmmword ptr [rsp + 49], xmm0
    mov byte ptr [rsp + 48], al
    lea rdi, [rsp + 8]
    lea rcx, [rsp + 48]
    mov rsi, r14
    mov rdx, rbx
    call qword ptr [rip + <runtime_core::runtime::object::stack::Stack>::cannot_grow@GOTPCREL]
    cmp byte ptr [rsp + 8], 19
    sete al
    jmp .L3

runtime__type_test:
    mov rax, qword ptr [rsi + 232]
    mov ecx, dword ptr [rdi]
    mov rax, qword ptr [rax + 5064]
    shr ecx, 12
    mov rax, qword ptr [rax + 8*rcx]
    movdqu xmm0, xmmword ptr [rax + 216]
    pcmpeqb xmm0, xmmword ptr [rip + .L0]
    pmovmskb eax, xmm0
    cmp eax, 65535
    sete al
    ret
