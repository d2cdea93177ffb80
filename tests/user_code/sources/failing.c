/* Benchmarks that must fail alone, and one that must not. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "sgx_bench.h"

#define BENCH(name) SGX_BENCH(name, 0, name)

static uint64_t fine(void *unused) { return 1; }
BENCH(fine);

static uint64_t crashes(void *null) { return *(volatile uint64_t *)null; }
BENCH(crashes);

static uint64_t exits(void *unused) { exit(0); }
BENCH(exits);

static uint64_t aborts(void *unused) {
    fputs("\033[31mlast words\n", stderr);
    abort();
}
BENCH(aborts);

static uint64_t loops(void *unused) {
    for (;;) sleep(1);
    return 0;
}
BENCH(loops);

/* Only a round, which asks for huge pages as usual, sees it crash. */
static uint64_t crashes_late(void *null) {
    return prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) == 0 ? *(volatile uint64_t *)null : 0;
}
BENCH(crashes_late);

/* The process is number 1 inside, and that is how these tell where they run. */
static uint64_t crashes_inside(void *null) { return getpid() != 1 ? 0 : crashes(null); }
BENCH(crashes_inside);

static uint64_t differs(void *unused) { return getpid() != 1 ? 111 : 222; }
SGX_BENCH_WITH(differs, .step = differs, .check = 1);

__attribute__((noinline)) int load_settings(void) { return open("/etc/passwd", O_RDONLY) + 1; }
static uint64_t misses_file(void *unused) {
    if (!load_settings()) abort();
    return 0;
}
BENCH(misses_file);

/* It copes with a failed allocation, and would then seem fast. */
static uint64_t needs_heap(void *unused) {
    char *volatile block = malloc(4 << 20);
    if (block) block[0] = 1;
    free(block);
    return 0;
}
BENCH(needs_heap);

__attribute__((noinline)) static uint64_t descend(int depth) {
    volatile char frame[1000];
    frame[0] = depth;
    return depth ? descend(depth - 1) + frame[0] : 0;
}
static uint64_t needs_stack(void *unused) { return descend(2000); }
BENCH(needs_stack);
