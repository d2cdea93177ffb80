# These targets only call Cargo and the project's own programs, always in the release profile,
# because OpenSSL is built again for each other one.

CARGO ?= cargo
DURATION ?= 1m

# Cargo cannot notice that an SDK has appeared in a default place, but it notices this variable.
ifeq ($(strip $(SGX_SDK)),)
override SGX_SDK := $(patsubst %/bin/x64/sgx_sign,%,$(firstword $(wildcard \
	/opt/intel/sgxsdk/bin/x64/sgx_sign /opt/sgxsdk/bin/x64/sgx_sign)))
endif
export SGX_SDK
# Filters hold characters that mean something to make and the shell, so they travel untouched.
override FILTER := $(value FILTER)
export FILTER

on = $(filter-out 0 no false,$(1))
WITH_FILTER = $${FILTER:+"$$FILTER"}
FEATURES = $(if $(filter wamr,$(RUNTIMES)),--features wamr)
BUILD = --release --locked $(FEATURES)
SGX_BENCH = $(CARGO) run $(BUILD) --bin sgx-bench --
TARGET_DIR = $(or $(CARGO_TARGET_DIR),target)
BINARY = $(TARGET_DIR)/release/sgx-bench
WITH_RUNTIMES = $(addprefix --runtime ,$(RUNTIMES))
WITH_FAMILY = $(addprefix --family ,$(FAMILY))
RUN = $(WITH_FAMILY) $(if $(call on,$(QUICK)),--quick) $(if $(call on,$(FULL)),--full) $(WITH_RUNTIMES) $(ARGS)

.PHONY: help bench-sim bench-hw bench-rt soak flamegraph calibrate doctor test dist tools ready
.DEFAULT_GOAL := help
.NOTPARALLEL:

help:
	@echo 'make bench-sim    Measure natively and in a simulated enclave. Needs no SGX and no SDK.'
	@echo 'make bench-hw     Measure natively and in a real enclave.'
	@echo 'make bench-rt     Measure the wake-up latency of each runtime under four loads, for DURATION each.'
	@echo 'make soak         Repeat a benchmark for DURATION, and look for creep.'
	@echo 'make flamegraph   Profile the benchmarks that FILTER matches.'
	@echo 'make calibrate    Check the suite against the standard tools that are installed.'
	@echo 'make doctor       Say whether this machine can run SGX, and will measure well.'
	@echo 'make test         Run all tests.'
	@echo 'make dist         Pack the binary, its manual and completions into target/dist.'
	@echo
	@echo 'FILTER=REGEX      Only the benchmarks whose id matches, as in FILTER=openssl.'
	@echo 'FAMILY=NAME       Only this family, as in FAMILY=crypto.'
	@echo 'QUICK=1           Measure briefly.'
	@echo 'FULL=1            Add the long sweeps.'
	@echo 'RUNTIMES="A B"    Add runtimes, as in RUNTIMES="gramine-direct wamr".'
	@echo 'DURATION=1m       How long bench-rt and soak measure.'
	@echo 'ARGS="..."        More options for sgx-bench, as in ARGS="--cpu 2".'
	@echo 'SGX_MODE=SIM|HW, SGX_SDK, SGX_SIMULATOR=builtin|intel, SGX_DEBUG=0|1, SGX_SIGNING_KEY'
	@echo '                  Choose the enclave runtime. See docs/sgx.md.'

# Checks what can be checked before the long build.
tools:
	@test "$$(uname -sm)" = 'Linux x86_64' || \
		{ echo "error: sgx-bench runs only on x86-64 Linux, not on $$(uname -sm)" >&2; exit 2; }
	@command -v $(firstword $(CARGO)) >/dev/null || \
		{ echo 'error: cargo is missing: install Rust from https://rustup.rs' >&2; exit 2; }
	@for tool in cc ar nm objcopy ld.bfd perl; do command -v $$tool >/dev/null || \
		{ echo "error: $$tool is missing: install a C toolchain with GNU binutils, and perl" >&2; exit 2; }; done
	@perl -MFindBin -MIPC::Cmd -MFile::Compare -MFile::Copy -e 1 2>/dev/null || \
		{ echo "error: OpenSSL's build needs perl's core modules: install perl or perl-core" >&2; exit 2; }

ready: tools
	@$(CARGO) run --release --locked --quiet --package sgx-bench-link --bin sgx-bench-preflight

mode_is = case "$${SGX_MODE:-}" in $(1)) \
	echo "error: make $@ contradicts SGX_MODE=$$SGX_MODE: unset it, or use make $(2)" >&2; exit 2;; esac

bench-sim:
	@$(call mode_is,[Hh][Ww],bench-hw)
	@$(MAKE) --no-print-directory ready
	@$(SGX_BENCH) run $(RUN) -- $(WITH_FILTER)

# The target wins over a mode of simulation. An unknown mode stays, to be refused.
bench-hw: override export SGX_MODE := $(if $(filter-out SIM SW,$(shell echo '$(SGX_MODE)' | tr a-z A-Z)),$(SGX_MODE),HW)
bench-hw: ready
	@$(SGX_BENCH) run $(RUN) -- $(WITH_FILTER)

bench-rt: ready
	@$(SGX_BENCH) latency-matrix --duration '$(DURATION)' $(WITH_RUNTIMES) $(ARGS)

soak: ready
	@$(SGX_BENCH) soak --duration '$(DURATION)' $(WITH_FAMILY) $(WITH_RUNTIMES) $(ARGS) -- $(WITH_FILTER)

flamegraph: ready
	@test -n "$$FILTER" || { echo 'error: name the benchmarks, as in make flamegraph FILTER=sign/ring' >&2; exit 2; }
	@$(CARGO) bench --locked $(FEATURES) --bench suite -- --profile-time 5 $(ARGS) "$$FILTER"

# The targets are those of sim-builtin. With an SDK, a second build gives Intel's simulator to compare.
calibrate: ready
ifneq ($(strip $(SGX_SDK)),)
	@SGX_MODE=SIM SGX_SIMULATOR=intel $(CARGO) build $(BUILD) --bin sgx-bench
	@cp '$(BINARY)' '$(BINARY)-intel'
endif
	@SGX_MODE=SIM SGX_SIMULATOR=builtin $(SGX_BENCH) calibrate $(if $(call on,$(QUICK)),--quick) \
		$(if $(strip $(SGX_SDK)),--intel-build '$(BINARY)-intel') $(ARGS)

# Built without the SDK, so that it can diagnose a broken one.
doctor: tools
	@SGX_MODE=SIM SGX_SIMULATOR=builtin SGX_SDK= $(CARGO) build $(BUILD) --bin sgx-bench
	@'$(BINARY)' doctor $(ARGS)

# With an SDK, the enclave's tests run under Intel's simulator and then again under the built-in one.
test: ready
	$(CARGO) test $(BUILD) --workspace $(ARGS)
ifneq ($(strip $(SGX_SDK)),)
	SGX_MODE=SIM SGX_SIMULATOR=builtin $(CARGO) test $(BUILD) --lib $(ARGS) -- tests::
endif

# Unless told otherwise it packs the runtime that needs no SDK where it is unpacked.
dist: export SGX_SIMULATOR ?= builtin
dist: ready
	$(CARGO) build $(BUILD) --bin sgx-bench
	@set -e; name="sgx-bench-$$('$(BINARY)' --version | cut -d ' ' -f 2)-$$('$(BINARY)' list '^[^/]*/(sim-[a-z]*|hw)$$' | \
		tail -n 1 | cut -d / -f 2)-x86_64-linux"; \
	folder='$(TARGET_DIR)'/dist/"$$name"; rm -rf "$$folder"; mkdir -p "$$folder/completions"; \
	cp -R '$(BINARY)' README.md CHANGELOG.md LICENSE docs "$$folder"; \
	'$(BINARY)' man > "$$folder/sgx-bench.1"; \
	'$(BINARY)' completions bash > "$$folder/completions/sgx-bench.bash"; \
	'$(BINARY)' completions zsh > "$$folder/completions/_sgx-bench"; \
	'$(BINARY)' completions fish > "$$folder/completions/sgx-bench.fish"; \
	tar -C '$(TARGET_DIR)/dist' --owner=0 --group=0 -czf "$$folder.tar.gz" "$$name"; \
	rm -rf "$$folder"; echo "$$folder.tar.gz"
