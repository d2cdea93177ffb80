/* Benchmarks that must work. Most hash what the C library gives, so that `check` compares the
 * two sides. */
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
    char *text, word[8];
    int number;
    FORMAT("%5d|%#x|%.17g|%Lf|%s", -7, 70000, 0.1, 2.5L, "text");
    REQUIRE(sscanf("12 apples", "%d %7s", &number, word) == 2 && asprintf(&text, "%s=%d", word, number) > 0);
    mix_text(text), free(text);
    volatile double x = 0.5;
    FORMAT("%a %a", pow(sin(x), 2.5), strtod("1.5e3", 0));
    return hash;
}
CHECKED(formats);

/* Each side starts with fresh statics and the same environment, and has no time zone. */
static int set_ups;
static void *first_set_up(void) {
    REQUIRE(set_ups++ == 0 && !getenv("HOME") && !getenv("PATH") && !getenv("RUST_BACKTRACE"));
    return 0;
}
static uint64_t dates(void *unused) { return localtime(&(time_t){86400 * 365})->tm_year; }
SGX_BENCH_WITH(dates, .setup = first_set_up, .step = dates, .check = 1);
SGX_BENCH(dates_again, first_set_up, dates);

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
