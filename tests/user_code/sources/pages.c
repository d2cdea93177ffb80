/* Benchmarks that use 1,024 pages of each kind of memory in turn, and others that strain the heap. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "sgx_bench.h"

enum { PAGES = 1024, PAGE = 4096 };
static unsigned turn;
static char table[PAGES * PAGE];

static void *fill_heap(void) { return memset(malloc(PAGES * PAGE), 1, PAGES * PAGE); }
static void *fill_table(void) { return memset(table, 1, sizeof table); }
static uint64_t next(void *pages) { return ((char *)pages)[turn++ % PAGES * PAGE]; }
SGX_BENCH(walks_heap, fill_heap, next);
SGX_BENCH(walks_statics, fill_table, next);

static void *leave_untouched(void) { return calloc(PAGES, PAGE); }
static uint64_t count_next(void *pages) { return ((char *)pages)[turn++ % PAGES * PAGE]++; }
SGX_BENCH(walks_fresh, leave_untouched, count_next);

/* These are only read, which natively takes no memory or maps many pages at once. */
static const char constants[PAGES * PAGE] = {1};
static void *find_constants(void) { return (void *)constants; }
static uint64_t read_any(void *pages) { return ((volatile char *)pages)[random() % PAGES * PAGE]; }
SGX_BENCH(reads_constants, find_constants, read_any);
SGX_BENCH(reads_zeros, leave_untouched, read_any);

static void *fill_more(void) { return memset(malloc(64 << 20), 1, 64 << 20); }
static uint64_t read_first(void *pages) { return *(volatile char *)pages; }
static uint64_t read_slowly(void *pages) {
    for (volatile int spin = 0; spin < 100000; spin++) {}
    return ((volatile char *)pages)[random() % (64 << 20)];
}
SGX_BENCH(uses_little, fill_more, read_first);
SGX_BENCH(uses_all_slowly, fill_more, read_slowly);

static uint64_t deep(void *unused) {
    volatile char frame[PAGES * PAGE];
    for (int page = PAGES - 1; page >= 0; page--) frame[page * PAGE] = 1;
    return frame[0];
}
SGX_BENCH(walks_stack, 0, deep);

__asm__(".text\n.balign 4096\nreturns: .rept 1024\n ret\n .balign 4096, 0xCC\n .endr");
extern char returns[];
static uint64_t next_function(void *unused) {
    ((void (*)(void))(returns + turn++ % PAGES * PAGE))();
    return 0;
}
static void *call_each(void) {
    while (turn < PAGES) next_function(0);
    return 0;
}
SGX_BENCH(walks_code, call_each, next_function);

/* As the allocators of some libraries do. */
static void *reserve(void) {
    char *region = mmap(0, 200UL << 30, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (region == MAP_FAILED || mprotect(region + (90UL << 30), PAGES * PAGE, PROT_READ | PROT_WRITE)) abort();
    return memset(region + (90UL << 30), 1, PAGES * PAGE);
}
SGX_BENCH(reserves, reserve, next);

/* Neither is a lack of heap. */
static uint64_t sets_errno(void *unused) {
    void *volatile impossible = malloc(1UL << 60);
    errno = ENOMEM;
    return impossible != 0;
}
SGX_BENCH(sets_errno, 0, sets_errno);

static uint64_t grows(void *unused) {
    for (volatile int spin = 0; spin < 1000; spin++) {}
    return (uint64_t)memset(malloc(1000), 1, 1000);
}
SGX_BENCH(grows, 0, grows);

static uint64_t churns(void *unused) { return munmap(mmap(0, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1 << 20); }
SGX_BENCH(churns, 0, churns);
