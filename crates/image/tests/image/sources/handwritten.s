# Assembly as it is found in cryptographic libraries: no sizes, no unwind entries, tables among the code.

.globl exported
exported:
    mov eax, 0xa20f050f             # the bytes of SYSCALL and CPUID
    lea rsi, [rip + .Ltable]
    movdqa xmm0, [rip + .Lvector]
    test edi, edi
    jz .Lpast_data
    ret
    .byte 0x0f, 0xa2, 0xec, 0x0f, 0x05, 0x06
.Lpast_data:
    cpuid
    call .Lcalled
    call .Lnever_returns
    .asciz "Montgomery multiplication for x86_64, by <someone@example.org>"

.p2align 4
.Lcalled:
    rdtsc
    ret
.Lnever_returns:
    ud2

.p2align 4
.Ltable:
    .byte 0xec, 0xc3, 0x0f, 0xa2, 0x6c, 0x6f, 0xcb, 0xcf, 0xcd, 0x80, 0x0f, 0x05, 0x27, 0x37, 0x3f, 0x60
.Lvector:
    .byte 0x0f, 0x05, 0xc3, 0x0f, 0xa2, 0xc3, 0x0f, 0x31, 0xc3, 0x01, 0x02, 0x03, 0x04, 0x05, 0x06, 0x07
.Lonly_pointed_to:
    mov eax, 39
    syscall
    ret

.p2align 4
.type constants, @object
constants:
    .byte 0xee, 0xc3, 0xe4, 0x10, 0xc3, 0x0f, 0x00, 0x07, 0x0f, 0x31, 0x1e

.p2align 4
unreferenced:
    push rbx
    xor ecx, ecx
    rdpmc
    pop rbx
    ret

.p2align 4
port:
    mov edx, 0x3f8
    in al, dx
    ret

.data
    .quad .Lonly_pointed_to, .Ltable
