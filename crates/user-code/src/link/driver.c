/* What is linked into every guest. The link step defines the numbers of the calls. */
#define _GNU_SOURCE
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

extern const void *sgx_bench_entries[];

/* The main function of a guest with marked benchmarks. A line is then one write, as on a terminal. */
int __wrap_main(void) {
    setlinebuf(stdout);
    return syscall(ENTRIES, sgx_bench_entries);
}

/* Rust's getrandom crate looks its function up at run time, which a static program cannot do. Other
 * callers expect that a name may be missing. */
void *__wrap_dlsym(void *library, const char *name) {
    return strcmp(name, "getrandom") == 0 ? (void *)getrandom : NULL;
}

/* The timed loop of a C benchmark. A call from outside the guest would go further, and take longer. */
void sgx_bench_repeat(size_t (*step)(void *), void *state, size_t count) {
    while (count-- > 0) step(state);
}

void sgx_bench_nothing(void) { syscall(NOTHING); }

/* The stand-in for Criterion calls these four. */
bool sgx_bench_enter(const char *name, size_t length) { return syscall(ENTER, name, length); }
bool sgx_bench_declare(const char *id, size_t length, size_t bytes) { return syscall(DECLARE, id, length, bytes); }
void sgx_bench_skip(const char *reason, size_t length) { syscall(SKIP, reason, length); }
void sgx_bench_measure(const void *routine) { syscall(MEASURE, routine); }
