/* Benchmarks that need what sgx-bench's enclave does not offer. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sgx_bench.h"

#define BENCH(name) SGX_BENCH(name, 0, name)

static uint64_t opens_socket(void *unused) { return close(socket(AF_UNIX, SOCK_STREAM, 0)) + 1; }
BENCH(opens_socket);

static void *talk(void *unused) {
    free(malloc(1 << 20));
    return (void *)write(1, "from a thread\n", 14);
}
static uint64_t starts_thread(void *unused) {
    pthread_t thread;
    if (pthread_create(&thread, 0, talk, 0) || pthread_join(thread, 0)) abort();
    return 0;
}
BENCH(starts_thread);

static uint64_t starts_process(void *unused) {
    int status;
    if (fork() == 0) _exit(7);
    if (wait(&status) < 0 || WEXITSTATUS(status) != 7) abort();
    return 0;
}
BENCH(starts_process);

static uint64_t writes_file(void *unused) {
    FILE *file = fopen("scratch.txt", "w");
    if (!file || fputs("text", file) < 0 || fclose(file) || unlink("scratch.txt")) abort();
    return 0;
}
BENCH(writes_file);
