safepoint__enter_blocked:
    push r14
    push rbx
    push rax
    mov rbx, qword ptr [rdi]
    mov byte ptr [rbx + 132], 0
    mov rax, qword ptr [rip + runtime_core_barriers::fence::mode::MODE@GOTPCREL]
    movzx ecx, byte ptr [rax]
    cmp cl, 1
    jne .L0
.L1:
    mov eax, dword ptr [rbx + 128]
    add rsp, 8
    test al, 1
    jne .L2
    pop rbx
    pop r14
    ret
.L0:
    movzx eax, byte ptr [rax]
    cmp al, 1
    je .L3
    movzx eax, al
    cmp eax, 2
    jne .L4
.L5:
    lock add dword ptr [rsp - 64], 0
    jmp .L1
.L2:
    pop rbx
    pop r14
    jmp qword ptr [rip + <runtime_core_barriers::safepoint::participant::Participant>::go_dormant@GOTPCREL]
.L4:
    mov r14, rdi
    call qword ptr [rip + runtime_core_barriers::fence::mode::choose@GOTPCREL]
    mov rdi, r14
    cmp al, 1
    jne .L5
.L3:
    jmp .L1

safepoint__leave_blocked:
    push r14
    push rbx
    push rax
    mov rbx, qword ptr [rdi]
    mov byte ptr [rbx + 132], 1
    mov rax, qword ptr [rip + runtime_core_barriers::fence::mode::MODE@GOTPCREL]
    movzx ecx, byte ptr [rax]
    cmp cl, 1
    jne .L0
.L1:
    mov eax, dword ptr [rbx + 128]
    add rsp, 8
    test al, 1
    jne .L2
    pop rbx
    pop r14
    ret
.L0:
    movzx eax, byte ptr [rax]
    cmp al, 1
    je .L3
    movzx eax, al
    cmp eax, 2
    jne .L4
.L5:
    lock add dword ptr [rsp - 64], 0
    jmp .L1
.L2:
    pop rbx
    pop r14
    jmp qword ptr [rip + <runtime_core_barriers::safepoint::participant::Participant>::park@GOTPCREL]
.L4:
    mov r14, rdi
    call qword ptr [rip + runtime_core_barriers::fence::mode::choose@GOTPCREL]
    mov rdi, r14
    cmp al, 1
    jne .L5
.L3:
    jmp .L1

safepoint__poll:
    mov rax, qword ptr [rdi]
    mov eax, dword ptr [rax + 128]
    test eax, eax
    jne .L0
    ret
.L0:
    jmp qword ptr [rip + <runtime_core_barriers::safepoint::participant::Participant>::poll_slow@GOTPCREL]
