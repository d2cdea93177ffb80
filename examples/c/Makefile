# `make run` builds the library and measures it. It needs sgx-bench on PATH.
CFLAGS = -O2 -Wall -Wextra -fPIC

libreadings.a: readings.o benchmarks.o
	$(AR) rcs $@ $^

readings.o: readings.h
benchmarks.o: readings.h sgx_bench.h

sgx_bench.h:
	sgx-bench header >$@

run: libreadings.a
	sgx-bench run --library $<

clean:
	$(RM) *.o libreadings.a sgx_bench.h

.PHONY: run clean
.DELETE_ON_ERROR:
