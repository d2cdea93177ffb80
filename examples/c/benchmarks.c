#include <math.h>
#include <stdlib.h>

#include "readings.h"
#include "sgx_bench.h"

#define COUNT 10000

/* The set-up is not timed. What it returns goes to each step. */
static void *make_readings(void) {
    static double readings[COUNT];
    for (int i = 0; i < COUNT; i++)
        readings[i] = 230 + 5 * sin(i / 100.0);
    return readings;
}

/* One operation. */
static uint64_t summarise(void *readings) {
    char text[64];
    return readings_summary(readings, COUNT, text, sizeof text);
}

SGX_BENCH(summary, make_readings, summarise);

struct message {
    size_t length;
    uint8_t bytes[];
};

static void *make_message(uint64_t size) {
    struct message *message = malloc(sizeof *message + size);
    if (!message)
        abort();
    message->length = size;
    for (size_t i = 0; i < size; i++)
        message->bytes[i] = i;
    return message;
}

static uint64_t checksum(void *state) {
    struct message *message = state;
    return readings_checksum(message->bytes, message->length);
}

/* Two sizes, with throughput, and a check that both sides give the same checksum. */
SGX_BENCH_WITH(checksum, .setup_sized = make_message, .step = checksum, .teardown = free,
               SGX_BENCH_SIZES(64, 16384), .bytes = SGX_BENCH_SIZE, .check = 1);
