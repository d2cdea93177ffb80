.macro function name
    .globl \name
    .type \name, @function
    .balign 16
\name:
.endm

.pushsection .text.sgx_bench_strings, "ax"

/* Up to 64 bytes, both ends are loaded before either is stored, which is right for any overlap. */
function memmove
function memcpy
    .cfi_startproc
    mov rax, rdi
    cmp rdx, 16
    jb .Lcopy_under_16
    cmp rdx, 32
    ja .Lcopy_over_32
    movups xmm0, [rsi]
    movups xmm1, [rsi + rdx - 16]
    movups [rdi], xmm0
    movups [rdi + rdx - 16], xmm1
    ret
.Lcopy_under_16:
    cmp edx, 8
    jb .Lcopy_under_8
    mov rcx, [rsi]
    mov rsi, [rsi + rdx - 8]
    mov [rdi], rcx
    mov [rdi + rdx - 8], rsi
    ret
.Lcopy_under_8:
    cmp edx, 4
    jb .Lcopy_under_4
    mov ecx, [rsi]
    mov esi, [rsi + rdx - 4]
    mov [rdi], ecx
    mov [rdi + rdx - 4], esi
    ret
.Lcopy_under_4:
    test edx, edx
    jz .Lcopy_done
    mov r8, rdx
    shr r8, 1
    movzx ecx, byte ptr [rsi]
    movzx r9d, byte ptr [rsi + r8]
    movzx esi, byte ptr [rsi + rdx - 1]
    mov [rdi], cl
    mov [rdi + r8], r9b
    mov [rdi + rdx - 1], sil
.Lcopy_done:
    ret
.Lcopy_over_32:
    movups xmm0, [rsi]
    movups xmm1, [rsi + 16]
    movups xmm2, [rsi + rdx - 32]
    movups xmm3, [rsi + rdx - 16]
    lea r8, [rdi + rdx]
    cmp rdx, 64
    jbe .Lcopy_ends
    mov rcx, rdi
    sub rcx, rsi
    cmp rcx, rdx
    jb .Lcopy_backward
    cmp rdx, 1024
    jae .Lcopy_string
    mov ecx, 32
    sub rdx, 32
.Lcopy_forward:
    movups xmm4, [rsi + rcx]
    movups xmm5, [rsi + rcx + 16]
    movups [rdi + rcx], xmm4
    movups [rdi + rcx + 16], xmm5
    add rcx, 32
    cmp rcx, rdx
    jb .Lcopy_forward
    jmp .Lcopy_ends
.Lcopy_backward:
    sub rdx, 32
    movups xmm4, [rsi + rdx - 32]
    movups xmm5, [rsi + rdx - 16]
    movups [rdi + rdx - 32], xmm4
    movups [rdi + rdx - 16], xmm5
    cmp rdx, 64
    ja .Lcopy_backward
.Lcopy_ends:
    movups [rdi], xmm0
    movups [rdi + 16], xmm1
    movups [r8 - 32], xmm2
    movups [r8 - 16], xmm3
    ret
.Lcopy_string:
    mov rcx, rdx
    rep movsb
    ret
    .cfi_endproc
    .size memcpy, . - memcpy
    .size memmove, . - memmove

function memset
    .cfi_startproc
    mov r8, rdi
    movzx eax, sil
    cmp rdx, 1024
    jae .Lset_string
    movabs rcx, 0x0101010101010101
    imul rax, rcx
    cmp edx, 16
    jb .Lset_under_16
    movq xmm0, rax
    punpcklqdq xmm0, xmm0
    lea rcx, [rdi + rdx - 16]
.Lset_forward:
    movups [rdi], xmm0
    add rdi, 16
    cmp rdi, rcx
    jb .Lset_forward
    movups [rcx], xmm0
    jmp .Lset_done
.Lset_under_16:
    cmp edx, 8
    jb .Lset_bytes
    mov [rdi], rax
    mov [rdi + rdx - 8], rax
    jmp .Lset_done
.Lset_bytes:
    sub edx, 1
    jb .Lset_done
    mov [rdi + rdx], al
    jmp .Lset_bytes
.Lset_string:
    mov rcx, rdx
    rep stosb
.Lset_done:
    mov rax, r8
    ret
    .cfi_endproc
    .size memset, . - memset

/* Sixteen bytes at a time, then four, then one. A last block overlaps the one before it. */
function bcmp
function memcmp
    .cfi_startproc
    xor ecx, ecx
    cmp rdx, 16
    jb .Lcompare_under_16
    sub rdx, 16
.Lcompare_block:
    movups xmm0, [rdi + rcx]
    movups xmm1, [rsi + rcx]
    pcmpeqb xmm0, xmm1
    pmovmskb eax, xmm0
    xor eax, 0xFFFF
    jnz .Lcompare_found
    cmp rcx, rdx
    je .Lcompare_done
    add rcx, 16
    cmp rcx, rdx
    cmova rcx, rdx
    jmp .Lcompare_block
.Lcompare_under_16:
    cmp edx, 4
    jb .Lcompare_byte
    sub edx, 4
.Lcompare_word:
    mov eax, [rdi + rcx]
    xor eax, [rsi + rcx]
    jnz .Lcompare_found_bit
    cmp ecx, edx
    je .Lcompare_done
    add ecx, 4
    cmp ecx, edx
    cmova ecx, edx
    jmp .Lcompare_word
.Lcompare_found_bit:
    bsf eax, eax
    shr eax, 3
    jmp .Lcompare_at
.Lcompare_found:
    bsf eax, eax
.Lcompare_at:
    add rcx, rax
    lea rdx, [rcx + 1]
.Lcompare_byte:
    xor eax, eax
    cmp rcx, rdx
    je .Lcompare_done
    movzx eax, byte ptr [rdi + rcx]
    movzx r8d, byte ptr [rsi + rcx]
    inc rcx
    sub eax, r8d
    jz .Lcompare_byte
.Lcompare_done:
    ret
    .cfi_endproc
    .size memcmp, . - memcmp
    .size bcmp, . - bcmp

/* It reads aligned blocks, which never reach into a page that the string is not in. */
function strlen
    .cfi_startproc
    mov rax, rdi
    and rax, -16
    mov ecx, edi
    and ecx, 15
    mov edx, -1
    shl edx, cl
.Llength_block:
    pxor xmm0, xmm0
    pcmpeqb xmm0, [rax]
    pmovmskb ecx, xmm0
    add rax, 16
    and ecx, edx
    mov edx, -1
    jz .Llength_block
    bsf ecx, ecx
    lea rax, [rax + rcx - 16]
    sub rax, rdi
    ret
    .cfi_endproc
    .size strlen, . - strlen

/* Compilers that fortify by default call these, with the destination's size as a last argument. */
.irp name, memcpy, memmove, memset
function __\name\()_chk
    cmp rdx, rcx
    jbe \name
    ud2
    .size __\name\()_chk, . - __\name\()_chk
.endr

.popsection
