/* Benchmarks that must fail alone, and one that must not. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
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

/* The environment is empty inside, and that is how these two tell where they run. */
static uint64_t crashes_inside(void *null) { return getenv("TMPDIR") ? 0 : crashes(null); }
BENCH(crashes_inside);

static uint64_t differs(void *unused) { return getenv("TMPDIR") ? 111 : 222; }
SGX_BENCH_WITH(differs, .step = differs, .check = 1);

__attribute__((noinline)) int load_settings(void) { return close(open("/dev/null", O_RDONLY)); }
static uint64_t reads_file(void *unused) { return load_settings() + 1; }
BENCH(reads_file);

static uint64_t opens_socket(void *unused) { return close(socket(AF_UNIX, SOCK_STREAM, 0)); }
BENCH(opens_socket);

static void *nothing(void *unused) { return 0; }
static uint64_t starts_thread(void *unused) {
    pthread_t thread;
    return pthread_create(&thread, 0, nothing, 0) || pthread_join(thread, 0);
}
BENCH(starts_thread);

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
