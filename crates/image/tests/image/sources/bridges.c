/* The symbols and table by which an enclave numbers its calls. Tests choose the numbers with -D. */

#ifndef ECALLS
#define ECALLS {sgx_open}, {sgx_run}, {sgx_theirs}
#endif
#ifndef FIRST_OCALL
#define FIRST_OCALL 0
#endif

volatile int sink;

__attribute__((noipa)) int sgx_ocall(unsigned index, void *frame) { return sink = index + !frame; }
__attribute__((noipa)) void *sgx_ocalloc(unsigned long size) { return (char *)&sink + size; }

static int sgx_open(void *frame) { return sink + !frame; }
static int sgx_run(void *frame) { return sink * !frame; }
static int sgx_theirs(void *frame) { return sink - !frame; }

const struct {
    unsigned long count;
    struct { int (*bridge)(void *); char private, switchless; } entries[3];
} g_ecall_table = {3, {ECALLS}};

int host_empty(void) { return sgx_ocall(FIRST_OCALL, 0); }

int host_write(int value) {
    int *frame = sgx_ocalloc(24);
    if (!frame) return 1;
    *frame = value;
    return sgx_ocall(FIRST_OCALL + 1, frame) ? 2 : *frame;
}

int host_any(unsigned index) { return sgx_ocall(index, 0); }

void enclave_entry(void) {}
