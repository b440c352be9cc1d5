alloc_point__allocate_running:
    mov r8, rsi
    mov rsi, rdi
    mov rcx, qword ptr [rdi]
    mov rax, qword ptr [rcx]
    lea rdx, [rax + 8]
    mov rdi, qword ptr [rcx + 8]
    cmp rdx, rdi
    ja .L0
    mov qword ptr [rax], r8
    mov qword ptr [rcx], rdx
    movzx ecx, byte ptr [rcx + 48]
    test cl, cl
    je .L1
    ret
.L0:
    xor eax, eax
.L1:
    sub rsp, 40
    lea rdi, [rsp + 8]
    mov edx, 8
    mov rcx, rax
    call qword ptr [rip + runtime_core_alloc_point::pool::allocate_slowly::<probes::alloc_point::Opaque<true>, probes::alloc_point::allocate<probes::alloc_point::Opaque<true>>::{closure#0}>@GOTPCREL]
    cmp dword ptr [rsp + 8], 7
    jne .L2
    mov rax, qword ptr [rsp + 16]
    add rsp, 40
    ret
.L2:
    xor eax, eax
    add rsp, 40
    ret

alloc_point__allocate_stopping:
    mov r8, rsi
    mov rsi, rdi
    mov rcx, qword ptr [rdi]
    mov rax, qword ptr [rcx]
    lea rdx, [rax + 8]
    mov rdi, qword ptr [rcx + 8]
    cmp rdx, rdi
    ja .L0
    mov qword ptr [rax], r8
    mov qword ptr [rcx], rdx
    mov rcx, qword ptr [rcx + 8]
    test rcx, rcx
    je .L1
    ret
.L0:
    xor eax, eax
.L1:
    sub rsp, 40
    lea rdi, [rsp + 8]
    mov edx, 8
    mov rcx, rax
    call qword ptr [rip + runtime_core_alloc_point::pool::allocate_slowly::<probes::alloc_point::Opaque<false>, probes::alloc_point::allocate<probes::alloc_point::Opaque<false>>::{closure#0}>@GOTPCREL]
    cmp dword ptr [rsp + 8], 7
    jne .L2
    mov rax, qword ptr [rsp + 16]
    add rsp, 40
    ret
.L2:
    xor eax, eax
    add rsp, 40
    ret

alloc_point__bump:
    mov rcx, qword ptr [rdi]
    mov rax, qword ptr [rcx]
    lea rdx, [rax + 24]
    mov rsi, qword ptr [rcx + 8]
    cmp rdx, rsi
    jbe .L0
    xor eax, eax
    ret
.L0:
    mov qword ptr [rcx], rdx
    ret
