/* Does one kind of thing, as many times as the second argument says. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char block[4096];
static long times;

__attribute__((noinline)) int load_record(int file, long index) {
    return pread(file, block, 100, index % 256 * 4096) != 100;
}

static void *ask(void *nothing) {
    for (long i = 0; i < times; i++) getppid();
    return nothing;
}

static void *rest(void *nothing) {
    pause();
    return nothing;
}

static void read_clock(void) {
    struct timespec now;
    for (long i = 0; i < times; i++) clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(int count, char **words) {
    const char *job = words[1];
    times = count > 2 ? atol(words[2]) : 1;
    if (!strcmp(job, "read")) {
        int file = open("data/table", O_RDONLY);
        for (long i = 0; i < times; i++)
            if (load_record(file, i)) return 1;
    } else if (!strcmp(job, "write")) {
        int file = creat("data/log", 0600);
        for (long i = 0; i < times; i++) write(file, block, 10);
    } else if (!strcmp(job, "header")) {
        int file = open("data/table", O_RDONLY);
        pread(file, block, 1, 0);
        for (long i = 0; i < times; i++)
            if (load_record(file, i)) return 1;
    } else if (!strcmp(job, "hide")) {
        prctl(PR_SET_DUMPABLE, 0);
        return load_record(open("data/table", O_RDONLY), 0);
    } else if (!strcmp(job, "keep") || !strcmp(job, "remove") || !strcmp(job, "anonymous")) {
        /* Files of 1 MiB. An anonymous one is removed before it is written. */
        for (long i = 0; i < times; i++) {
            sprintf(block, "data/%ld", i);
            int file = creat(block, 0600);
            if (*job == 'a') unlink(block);
            pwrite(file, "", 1, (1 << 20) - 1), close(file);
            if (*job == 'r') unlink(block);
        }
    } else if (!strcmp(job, "pipe")) {
        int ends[2];
        pipe(ends);
        for (long i = 0; i < times; i++) write(ends[1], block, 64), read(ends[0], block, 64);
    } else if (!strcmp(job, "threads")) {
        pthread_t threads[3];
        pthread_attr_t small;
        pthread_attr_init(&small);
        pthread_attr_setstacksize(&small, 1 << 16);
        for (int i = 0; i < 3; i++) pthread_create(&threads[i], &small, ask, NULL);
        for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
    } else if (!strcmp(job, "stacks")) {
        pthread_t thread;
        for (long i = times; i > 0; i--) times = 0, pthread_create(&thread, NULL, ask, NULL), pthread_join(thread, NULL);
    } else if (!strcmp(job, "pool")) {
        pthread_t thread;
        for (long i = 0; i < times; i++) pthread_create(&thread, NULL, rest, NULL);
    } else if (!strcmp(job, "large-stacks")) {
        pthread_t thread;
        pthread_attr_t large;
        pthread_attr_init(&large);
        pthread_attr_setstacksize(&large, 8 << 20);
        for (long i = 0; i < times; i++) pthread_create(&thread, &large, rest, NULL);
    } else if (!strcmp(job, "fork")) {
        mmap(NULL, times << 20, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        madvise(mmap(NULL, times << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096, MADV_DONTDUMP);
        if (fork()) wait(NULL);
    } else if (!strcmp(job, "map")) {
        int file = open("data/table", O_RDONLY);
        for (long i = 0; i < times; i++) munmap(mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE, file, 0), 1 << 20);
    } else if (!strcmp(job, "share")) {
        char *table = mmap(NULL, 4 << 20, PROT_READ | PROT_WRITE, MAP_SHARED, open("data/table", O_RDWR), 0);
        for (long i = 0; i < times; i++) msync(table, 4 << 20, MS_ASYNC);
        munmap(table, 4 << 20);
    } else if (!strcmp(job, "clock")) {
        read_clock();
        int child = fork();
        read_clock();
        if (child) wait(NULL);
    } else if (!strcmp(job, "memory")) {
        char *memory = mmap(NULL, times << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        memset(memory, 1, times << 20);
    } else if (!strcmp(job, "paths")) {
        for (long i = 0; i < times; i++) sprintf(block, "absent/%ld/file", i), access(block, F_OK);
    } else if (!strcmp(job, "unsupported")) {
        struct statx status;
        inotify_init1(0), inotify_init1(0), mlock(block, 1), statx(AT_FDCWD, ".", 0, 0, &status);
    } else if (!strcmp(job, "enclave")) {
        /* An empty file stands in for the SDK's library. */
        open("libsgx_urts.so.2", O_RDONLY);
    }
    return 0;
}
