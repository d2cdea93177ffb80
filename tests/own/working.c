/* Benchmarks that must work. Most hash what the C library gives, so that `check` compares the
 * enclave's functions with glibc's. */
#define _GNU_SOURCE
#include <cpuid.h>
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <time.h>

#include "sgx_bench.h"

#define CHECKED(name) SGX_BENCH_WITH(name, .step = name, .check = 1)
#define REQUIRE(condition) do { if (!(condition)) { fputs(#condition, stderr); abort(); } } while (0)
#define COUNT(array) (sizeof array / sizeof *array)

static uint64_t hash;
static void mix(uint64_t word) { hash = (hash ^ word) * 0x100000001B3 + (hash >> 29); }
static void mix_text(const char *text) { for (; *text; text++) mix(*text); }
static int sign(int value) { return (value > 0) - (value < 0); }

#define FORMAT(...) do { char text[400]; mix(snprintf(text, sizeof text, __VA_ARGS__)); mix_text(text); } while (0)

static uint64_t formats(void *unused) {
    static const char *integers[] = {"%d", "%5d|", "%-5d|", "%05d", "%+d", "% d", "%.3d", "%8.3d", "%.0d", "%u",
                                     "%x", "%#X", "%#o", "%#08x", "%hhd", "%hu", "%c|%%"};
    static const char *floats[] = {"%f", "%.0f", "%10.2f", "%-10.2f|", "%+010.3f", "%e", "%.2E", "%g", "%G",
                                   "%.17g", "%.0g", "%#g"};
    static const int whole[] = {0, 7, -7, 65, 70000, -2147483647 - 1};
    static const double real[] = {0, -0.0, 0.5, 2.5, -1.25, 1e-5, 0.0001234, 99999.95, 1e6, 1e100, INFINITY, NAN};
    for (size_t i = 0; i < COUNT(integers); i++)
        for (size_t k = 0; k < COUNT(whole); k++) FORMAT(integers[i], whole[k]);
    for (size_t i = 0; i < COUNT(floats); i++)
        for (size_t k = 0; k < COUNT(real); k++) FORMAT(floats[i], real[k]);
    FORMAT("%s|%8s|%-8s|%.2s|%*d|%.*f", "a", "b", "c", "def", -4, 1, 2, 3.14159);
    FORMAT("%ld %llu %zx %p %p", -1L, -1ULL, (size_t)255, (void *)0, (void *)0x1234);
    FORMAT("%d %d %d %d %d %g %g %g %g %g %g %g %g %g %d", 1, 2, 3, 4, 5, .1, .2, .3, .4, .5, .6, .7, .8, .9, 6);
    char small[4];
    mix(snprintf(small, sizeof small, "%d", 123456));
    mix_text(small);
    return hash;
}
CHECKED(formats);

static uint64_t numbers(void *unused) {
    static const char *texts[] = {"", " 12x", "-0x1Fg", "0777", "+", "99999999999999999999", "-9223372036854775808", "-1"};
    static const char *reals[] = {"1.5e3x", " -.25", "7e", "inf", "-Infinity", ".", "1e400", "0.1"};
    char *end;
    for (size_t i = 0; i < COUNT(texts); i++)
        for (int base = 0; base <= 16; base += 8) {
            errno = 0;
            mix(strtol(texts[i], &end, base)), mix(end - texts[i]), mix(errno), mix(strtoull(texts[i], 0, base));
        }
    for (size_t i = 0; i < COUNT(reals); i++) {
        union { double value; uint64_t bits; } number = {strtod(reals[i], &end)};
        mix(number.bits), mix(end - reals[i]);
    }
    for (int seed = 0; seed < 3; seed++, srand(seed * 2000000000u))
        for (int i = 0; i < 40; i++) mix(rand());
    volatile double x = 0.5;
    REQUIRE(fabs(pow(sin(x), 2) + pow(cos(x), 2) - 1) < 1e-12 && lround(exp(log(7 + x))) >= 7);
    return hash;
}
CHECKED(numbers);

static uint64_t strings(void *unused) {
    char a[80], b[80], list[] = ",one,,two;three";
    for (size_t length = 0; length < 50; length++)
        for (size_t place = 0; place <= length; place++) {
            memset(a, 'm', sizeof a), memset(b, 'm', sizeof b);
            a[place + 3] = place % 2 ? 0xF0 : 1, a[place + 4] = place % 2 ? 1 : 0xF0;
            mix(sign(memcmp(a + 3, b + 1, length)));
            b[length + 1] = 0;
            mix(strlen(b + place));
        }
    for (int code = -1; code < 256; code++)
        mix(!isalpha(code) + 2 * !isspace(code) + 4 * !ispunct(code) + 8 * !isxdigit(code) + 16 * !(isprint)(code)),
            mix(toupper(code)), mix((tolower)(code));
    for (char *word = strtok(list, ",;"); word; word = strtok(0, ",;")) {
        char *copy = strdup(word);
        mix_text(strcat(strcpy(a, copy), "!")), mix(sign(strcasecmp(copy, "TWO"))), mix(strnlen(copy, 4));
        free(copy);
    }
    return hash;
}
CHECKED(strings);

static int constructed;
__attribute__((constructor(200))) static void second(void) { constructed = constructed * 10 + 2; }
__attribute__((constructor(101))) static void first(void) { constructed = constructed * 10 + 1; }
static void old_style(void) { constructed = constructed * 10 + 3; }
__attribute__((used, section(".ctors"))) static void (*old_style_entry)(void) = old_style;

static __thread uint64_t own_count = 5;
static uint64_t shared_count = 5;
extern void optional_hook(void) __attribute__((weak));

static uint64_t runtime(void *unused) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    REQUIRE(constructed == 123 && !optional_hook);
    REQUIRE(own_count++ == shared_count++);
    REQUIRE(pthread_mutex_lock(&mutex) == 0 && pthread_mutex_trylock(&mutex) == EBUSY);
    pthread_mutex_unlock(&mutex);
    uint64_t random[2];
    REQUIRE(getrandom(random, sizeof random, 0) == sizeof random && random[0] != random[1]);
    char *pages = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED && pages[8191]++ == 0 && munmap(pages, 8192) == 0);
    jmp_buf back;
    if (setjmp(back) == 0) longjmp(back, 0);
    return constructed;
}
CHECKED(runtime);

/* One OCALL for the clock, and one for the line. */
static uint64_t talks(void *unused) {
    time_t now = time(0);
    REQUIRE(now > 1600000000);
    printf("a line from the benchmark");
    return printf(" at %ld\n", now);
}
SGX_BENCH(talks, 0, talks);

/* Neighbours of each kind that a trampoline must carry: a branch, an operand relative to RIP, a return. */
__asm__(".text\n.type leaves, @function\nleaves: push %rbx\n xor %esi, %esi\n mov $7, %edi\n"
        "1: xor %ecx, %ecx\n mov %edi, %eax\n 2: cpuid\n add constructed(%rip), %esi\n add %ebx, %esi\n"
        "xor %eax, %eax\n dec %edi\n jmp 3f\n 3: cpuid\n cmp $6, %edi\n je 1b\n"
        "add %ebx, %esi\n mov %rsi, -8(%rsp)\n xor %eax, %eax\n jmp 4f\n 4: cpuid\n mov -8(%rsp), %rax\n"
        "pop %rbx\n ret\n.size leaves, . - leaves");
uint64_t leaves(void);

static uint64_t features(void *unused) {
    unsigned a, b, c, d;
    REQUIRE(__get_cpuid(1, &a, &b, &c, &d) && d & bit_SSE2 && __builtin_cpu_supports("sse2"));
    return leaves() + b + c;
}
CHECKED(features);

static void *allocate(uint64_t size) { return memset(malloc(size), 1, size); }
static uint64_t first_byte(void *block) { return *(volatile char *)block; }
SGX_BENCH_WITH(holds, .setup_sized = allocate, .step = first_byte, .teardown = free, .batch = 16,
               SGX_BENCH_SIZES(4096, 24 << 20), .bytes = 1);
