/* Code that only a jump table or a function pointer leads to. */

static long by_pointer(long number) {
    __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11");
    return number;
}

long (*hook)(long) = by_pointer;

long by_table(int choice, long value) {
    switch (choice) {
    case 0: return value * 3;
    case 1: return value + 0xa20f;
    case 2: return value >> 3;
    case 3: __asm__ volatile("cpuid" : "+a"(value) : : "rbx", "rcx", "rdx"); return value;
    case 4: return value ^ 0x050f;
    case 5: __asm__ volatile("outb %%al, %%dx" : : "a"(value), "d"(0x80)); return 5;
    case 6: return -value;
    default: return 0;
    }
}
