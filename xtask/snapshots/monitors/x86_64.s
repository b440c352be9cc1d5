monitors__exit:
    mov rdi, qword ptr [rdi]
    mov rax, qword ptr [rdi + 8]
    cmp rax, rsi
    jne .L0
    mov qword ptr [rdi + 8], 0
    mov ecx, dword ptr [rdi]
    test cl, 2
    jne .L1
    xor eax, eax
    ret
.L0:
    lea rcx, [rsi + 1]
    cmp rax, rcx
    jne .L2
    mov ecx, dword ptr [rsi]
    cmp ecx, dword ptr [rdi + 4]
    jne .L3
    mov qword ptr [rdi + 8], 0
    mov ecx, dword ptr [rdi]
    test cl, 2
    jne .L1
    mov dword ptr [rsi], 2
    xor eax, eax
    ret
.L2:
    lea rcx, [rsi + 2]
    cmp rax, rcx
    jne .L3
    mov ecx, dword ptr [rdi + 16]
    mov edx, dword ptr [rsi]
    cmp edx, ecx
    jne .L3
    mov qword ptr [rdi + 8], 0
    mov edx, dword ptr [rdi]
    test dl, 2
    jne .L1
    dec ecx
    mov dword ptr [rsi], ecx
    xor eax, eax
    ret
.L1:
    mov qword ptr [rdi + 8], rax
.L3:
    jmp qword ptr [rip + <runtime_core_monitors::instance::Locker>::exit_outlined@GOTPCREL]

monitors__guarded_increment:
    push rbx
    sub rsp, 16
    mov rbx, rdi
    data16
    lea rdi, [rip + runtime_core_monitors::guard::process::LOCKER::{K#0}::{closure#1}::__RUST_STD_INTERNAL_VAL@TLSGD]
    data16
    data16
    rex64
    call __tls_get_addr@PLT
    mov rsi, qword ptr [rax]
    test rsi, rsi
    je .L0
    mov rcx, qword ptr [rsi + 8]
    mov rdx, qword ptr [rsi + 24]
    or rdx, rcx
    je .L1
.L2:
    mov rsi, qword ptr [rax]
    test rsi, rsi
    je .L0
    mov rax, qword ptr [rsi + 8]
    mov rcx, qword ptr [rsi + 24]
    test rcx, rcx
    je .L3
.L0:
    lea rsi, [rsp + 15]
    mov rdi, rbx
    call qword ptr [rip + <runtime_core_monitors::guard::raw_mutex::RawMutex>::acquire_outlined::<()>@GOTPCREL]
    mov rsi, rax
    jmp .L4
.L1:
    prefetchw byte ptr [rbx]
    imul rcx, rbx, 1
    mov ecx, dword ptr [rcx]
    test cl, 3
    jne .L5
    mov qword ptr [rsi + 8], rbx
    mov edx, dword ptr [rsi]
    cmp edx, ecx
    jne .L6
.L4:
    inc qword ptr [rbx + 8]
    mov rcx, qword ptr [rsi + 8]
    cmp rcx, rbx
    jne .L7
    mov qword ptr [rsi + 8], 0
    mov edx, dword ptr [rsi]
    mov rax, rcx
    test dl, 2
    jne .L8
    add rsp, 16
    pop rbx
    ret
.L3:
    mov rcx, rax
    and rcx, -4
    cmp rcx, rbx
    je .L0
    cmp rax, 4
    jb .L0
    mov ecx, eax
    and ecx, 2
    jne .L0
    mov qword ptr [rsi + 32], rax
    mov qword ptr [rsi + 24], 1
    mov qword ptr [rsi + 8], 0
    prefetchw byte ptr [rbx]
    imul rax, rbx, 1
    mov eax, dword ptr [rax]
    test al, 3
    jne .L9
    mov qword ptr [rsi + 8], rbx
    mov ecx, dword ptr [rsi]
    cmp ecx, eax
    je .L4
    mov qword ptr [rsi + 8], 0
    jmp .L0
.L7:
    mov eax, dword ptr [rbx]
    cmp eax, dword ptr [rsi + 4]
    jne .L10
    lea rax, [rbx + 1]
    cmp rcx, rax
    je .L11
    test rcx, rcx
    jne .L10
    mov rcx, qword ptr [rsi + 24]
    cmp rcx, 1
    jne .L10
    mov rcx, qword ptr [rsi + 32]
    cmp rcx, rax
    jne .L10
    mov qword ptr [rsi + 24], 0
    jmp .L12
.L5:
    mov rdx, rax
    cmp ecx, 2
    jne .L13
    mov ecx, dword ptr [rsi + 4]
    mov eax, 2
    lock cmpxchg dword ptr [rbx], ecx
    mov rax, rdx
    jne .L14
.L15:
    lea rax, [rbx + 1]
    mov qword ptr [rsi + 8], rax
    jmp .L4
.L6:
    mov qword ptr [rsi + 8], 0
    jmp .L14
.L11:
    mov qword ptr [rsi + 8], 0
.L12:
    mov ecx, dword ptr [rsi]
    test cl, 2
    jne .L8
    mov dword ptr [rbx], 2
    add rsp, 16
    pop rbx
    ret
.L8:
    mov qword ptr [rsi + 8], rax
.L10:
    mov rdi, rbx
    call qword ptr [rip + <runtime_core_monitors::guard::raw_mutex::RawMutex>::release_outlined@GOTPCREL]
    add rsp, 16
    pop rbx
    ret
.L13:
    mov eax, ecx
    and eax, 7
    cmp eax, 6
    mov rax, rdx
    jne .L14
    mov edi, ecx
    or edi, 3
    mov eax, ecx
    lock cmpxchg dword ptr [rbx], edi
    mov rax, rdx
    jne .L14
    lea rax, [rbx + 2]
    mov dword ptr [rsi + 16], edi
    mov qword ptr [rsi + 8], rax
    jmp .L4
.L14:
    movzx edi, byte ptr [rbx + 4]
    mov ecx, dword ptr [rsi]
    mov edx, dword ptr [rbx]
    test edx, edx
    jne .L2
    mov rdx, rax
    sub dil, 1
    jae .L16
    mov rax, qword ptr [rip + <runtime_core_monitors::guard::raw_mutex::Site>::class::UNBIASED@GOTPCREL]
    jmp .L17
.L16:
    movzx eax, dil
    lea rax, [rax + 4*rax]
    shl eax, 3
    add rax, qword ptr [rip + <runtime_core_monitors::guard::raw_mutex::Site>::class::CLASSES@GOTPCREL]
.L17:
    movzx edi, byte ptr [rax + 36]
    test cl, 2
    mov rax, rdx
    jne .L2
    test dil, dil
    je .L2
    xor eax, eax
    lock cmpxchg dword ptr [rbx], ecx
    mov rax, rdx
    jne .L2
    mov qword ptr [rsi + 8], rbx
    mov eax, dword ptr [rsi]
    cmp eax, ecx
    je .L4
    mov qword ptr [rsi + 8], 0
    mov rax, rdx
    jmp .L2
.L9:
    cmp eax, 2
    jne .L18
    mov ecx, dword ptr [rsi + 4]
    mov eax, 2
    lock cmpxchg dword ptr [rbx], ecx
    jne .L0
    jmp .L15
.L18:
    mov ecx, eax
    and ecx, 7
    cmp ecx, 6
    jne .L0
    mov ecx, eax
    or ecx, 3
    lock cmpxchg dword ptr [rbx], ecx
    jne .L0
    lea rax, [rbx + 2]
    mov dword ptr [rsi + 16], ecx
    mov qword ptr [rsi + 8], rax
    jmp .L4

monitors__try_enter:
    mov rdi, qword ptr [rdi]
    mov rax, qword ptr [rdi + 8]
    test rax, rax
    jne .L0
    prefetchw byte ptr [rsi]
    imul rax, rsi, 1
    mov eax, dword ptr [rax]
    test al, 3
    jne .L1
    mov qword ptr [rdi + 8], rsi
    mov ecx, dword ptr [rdi]
    cmp ecx, eax
    jne .L2
.L3:
    mov al, 1
    ret
.L1:
    mov rcx, qword ptr [rdi + 24]
    test rcx, rcx
    jne .L0
    cmp eax, 2
    jne .L4
    mov ecx, dword ptr [rdi + 4]
    mov eax, 2
    lock cmpxchg dword ptr [rsi], ecx
    jne .L0
    inc rsi
    mov qword ptr [rdi + 8], rsi
    mov al, 1
    ret
.L2:
    mov qword ptr [rdi + 8], 0
.L0:
    mov rax, qword ptr [rdi + 8]
    mov rcx, qword ptr [rdi + 24]
    or rcx, rax
    jne .L5
    mov ecx, dword ptr [rdi]
    mov eax, dword ptr [rsi]
    test eax, eax
    je .L6
.L5:
    jmp qword ptr [rip + <runtime_core_monitors::instance::Locker>::enter_outlined@GOTPCREL]
.L4:
    mov ecx, eax
    and ecx, 7
    cmp ecx, 6
    jne .L0
    mov ecx, eax
    or ecx, 3
    lock cmpxchg dword ptr [rsi], ecx
    jne .L0
    add rsi, 2
    mov dword ptr [rdi + 16], ecx
    mov qword ptr [rdi + 8], rsi
    mov al, 1
    ret
.L6:
    movzx eax, byte ptr [rdx + 36]
    test cl, 2
    jne .L5
    test al, al
    je .L5
    xor eax, eax
    lock cmpxchg dword ptr [rsi], ecx
    jne .L5
    mov qword ptr [rdi + 8], rsi
    mov eax, dword ptr [rdi]
    cmp eax, ecx
    je .L3
    mov qword ptr [rdi + 8], 0
    jmp qword ptr [rip + <runtime_core_monitors::instance::Locker>::enter_outlined@GOTPCREL]
