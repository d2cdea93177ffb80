/* Benchmarks whose requests, files, sleeps and instructions are counted. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>
#include <x86intrin.h>

#include "sgx_bench.h"

enum { FILE_BYTES = 600000 };
static char content[FILE_BYTES + 1];

static uint64_t nothing(void *unused) { return 0; }
static void *any_size(uint64_t size) { return 0; }
SGX_BENCH_WITH(request, .setup_sized = any_size, .step = nothing, SGX_BENCH_SIZES(1 << 20), .input = SGX_BENCH_SIZE,
               .output = 64, .batch = 4);
SGX_BENCH_WITH(unsaid, .step = nothing, .bytes = 4096);
SGX_BENCH_WITH(digest, .step = nothing, .bytes = 4096, .output = 32);
SGX_BENCH_WITH(resident, .step = nothing, .bytes = 4096, .input = 0);

static uint64_t read_data(void *unused) {
    int file = open("data/input.txt", O_RDONLY);
    if (read(file, content, sizeof content) != FILE_BYTES || content[FILE_BYTES - 1] != 'x') abort();
    return close(file) + 1;
}
SGX_BENCH(reads_each_time, 0, read_data);

static void *read_once(void) {
    DIR *folder = opendir("data");
    char *mapped = mmap(0, FILE_BYTES, PROT_READ, MAP_PRIVATE, open("data/input.txt", O_RDONLY), 0);
    if (!folder || !readdir(folder) || mapped == MAP_FAILED || mapped[FILE_BYTES - 1] != 'x') abort();
    return (void *)read_data(0);
}
SGX_BENCH(reads_first, read_once, nothing);

static uint64_t looks(void *unused) {
    if (fopen("/etc/passwd", "r") || access("../outside", F_OK) == 0) abort();
    return 0;
}
SGX_BENCH(looks, 0, looks);

static uint64_t sleeps(void *unused) { return usleep(2000) + 1; }
SGX_BENCH(sleeps, 0, sleeps);

static uint64_t ticks(void *unused) { return __rdtsc() - __rdtsc(); }
SGX_BENCH(ticks, 0, ticks);

static uint64_t draws(void *unused) { return getrandom(content, 30, 0) + 1; }
SGX_BENCH(draws, 0, draws);
