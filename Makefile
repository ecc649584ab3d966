# Targets: all (default), example, test, test-all, test-unit, test-e2e, test-threads, fuzz, bench,
# lint, format, clean, install, uninstall, deb, dist.
# DEVICE=gpu points the tests at a device. SANITIZE=address,undefined and WERROR=1 are for checks;
# give them a BUILD folder of their own. SHARE=3/8 adds that share of the sweeps to `make test`.

BUILD ?= build
CFLAGS ?= -O2 -g
DEVICE ?= opencl
PKG_CONFIG ?= pkg-config
PYTHON ?= $(if $(wildcard build/venv/bin/python),build/venv/bin/python,python3)

HDF5_CFLAGS ?= $(shell $(PKG_CONFIG) --cflags hdf5 2>/dev/null)
HDF5_LIBS ?= $(shell $(PKG_CONFIG) --libs hdf5 2>/dev/null || echo -lhdf5)
CHECK_CFLAGS ?= $(shell $(PKG_CONFIG) --cflags check)
CHECK_LIBS ?= $(shell $(PKG_CONFIG) --libs check)

WARNINGS := -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wstrict-prototypes \
	-Wmissing-prototypes -Wformat=2 -Wvla -Wundef -Wdouble-promotion $(if $(WERROR),-Werror)
# A fused multiply-add would change the bits of results.
LANGUAGE := -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -ffp-contract=off -fno-math-errno \
	-I. $(patsubst -I%,-isystem %,$(HDF5_CFLAGS))
INSTRUMENT := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
COMPILE = $(CC) $(LANGUAGE) $(CPPFLAGS) $(CFLAGS) $(INSTRUMENT) -pthread
LINK = $(CC) $(CFLAGS) $(INSTRUMENT) $(LDFLAGS) -pthread
LIBS := -lhdf5_hl $(HDF5_LIBS) -lOpenCL -lz -ldl -lm

objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))
LIBRARY_SOURCES := $(wildcard core/*.c formats/*.c formats/*/*.c formats/*/*/*.c kernels/*.c \
	kernels/*/*.c pipeline/*.c pipeline/*/*.c)
LIBRARY_OBJECTS := $(call objects,$(LIBRARY_SOURCES) $(wildcard kernels/cl/*.cl))
C_FILES := $(LIBRARY_SOURCES) $(wildcard cmd/*.c tests/*/*.c bench/*.c)
FORMATTED := $(C_FILES) $(wildcard */*.h */*/*.h formats/*/*/*.h kernels/cl/*.cl)
SCRIPTS := $(wildcard tests/released/*/store.sh) tests/vm/run setup .ci/run .ci/install .ci/rusticl \
	packaging/make-deb completions/gpuproc.bash

.PHONY: all example test test-all test-unit test-e2e test-threads test-tools thread-tools bench \
	bench-tools lint format clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/gpuproc

$(BUILD)/gpuproc: $(call objects,$(wildcard cmd/*.c)) $(LIBRARY_OBJECTS)
	$(LINK) -o $@ $^ $(LIBS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(WARNINGS) -MMD -MP -c -o $@ $<

# -O2 does not vectorise these loops, nor does anything while floats may trap.
VECTORISED := $(if $(SANITIZE),,-O3) -fno-trapping-math
$(call objects,$(wildcard kernels/*/loops_*.c)): override CFLAGS += $(VECTORISED)
$(patsubst %,$(BUILD)/obj/%.o,core/strided formats/codecs/shuffle formats/codecs/bit_planes \
	formats/codecs/deflate_noise \
	core/widen core/byte_order formats/views/unpacked_source formats/views/packed_sums \
	formats/internal/generated formats/safetensors/short_floats \
	kernels/groups/folder kernels/host/product kernels/host/limbs): override CFLAGS += $(VECTORISED)
ifneq ($(findstring x86_64,$(shell $(CC) -dumpmachine)),)
$(BUILD)/obj/%/loops_avx2.o: override CFLAGS += -mavx2 -mfma
$(BUILD)/obj/%/loops_avx512.o: override CFLAGS += -mavx512vl -mavx512bw -mavx512dq -mfma
endif
# VkFFT is 30,000 lines that only write kernels, and optimising them takes minutes.
$(BUILD)/obj/kernels/opencl/vkfft.o: override CFLAGS += -O0 -g0
$(BUILD)/obj/kernels/opencl/vkfft.o: INSTRUMENT :=
$(BUILD)/obj/tests/%.o: WARNINGS = -Wall $(CHECK_CFLAGS)

# kernels/cl/NAME.cl becomes the string cl_NAME.
$(BUILD)/obj/kernels/cl/%.o: kernels/cl/%.cl
	@mkdir -p $(@D)
	{ echo 'const char cl_$*[] = {'; od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g'; echo '0};'; } \
		| $(CC) $(CFLAGS) -x c -c -o $@ -

example: $(BUILD)/gpuproc
	sh sample-data/example $(BUILD)/gpuproc

$(BUILD)/unit-tests: $(call objects,$(wildcard tests/unit/*.c)) $(LIBRARY_OBJECTS)
	$(LINK) -o $@ $^ $(CHECK_LIBS) $(LIBS)

$(BUILD)/shim.so: tests/shim/shim.c
	$(CC) $(LANGUAGE) $(CFLAGS) -Wall -shared -fPIC -o $@ $< -ldl

FAULT_OBJECTS := $(call objects,$(wildcard tests/faults/*.c))
$(BUILD)/gpuproc-faulty: $(call objects,$(wildcard cmd/*.c)) $(LIBRARY_OBJECTS) $(FAULT_OBJECTS)
	$(LINK) -o $@ $^ $$(nm $(FAULT_OBJECTS) | sed -n 's/.* T __wrap_/-Wl,--wrap=/p') $(LIBS)

$(BUILD)/pocl/made: tests/lean_pocl.py $(wildcard kernels/cl/*.cl /usr/share/pocl)
	$(PYTHON) $< $(@D)
	touch $@

$(BUILD)/lean/made: tests/lean_hdf5.py | $(BUILD)/gpuproc
	$(PYTHON) $< $(BUILD)/gpuproc $(@D)
	touch $@

E2E_TOOLS := $(addprefix $(BUILD)/,gpuproc gpuproc-faulty shim.so pocl/made lean/made)
TESTING = LD_LIBRARY_PATH=$(abspath $(BUILD))/pocl/lib/arch$${LD_LIBRARY_PATH:+:$$LD_LIBRARY_PATH} \
	GPUPROC_TEST_DEVICE=$(DEVICE) GPUPROC_TEST_BUILD=$(BUILD) GPUPROC_TEST_SHARE=$(SHARE)

test-tools: $(E2E_TOOLS) $(BUILD)/unit-tests

test: SHARE ?= none
test test-all: test-unit test-e2e

test-unit: $(BUILD)/unit-tests $(BUILD)/pocl/made
	$(TESTING) $(BUILD)/unit-tests

test-e2e: $(E2E_TOOLS)
	$(TESTING) $(PYTHON) -m pytest -n auto $(PYTEST_FLAGS)

# ThreadSanitizer cannot start under some kernels' address randomisation, hence setarch.
THREADED_TESTS ?= chunk_crossing or a_long_line or same_bits_for_any_threads or long_lines_take or a_database_from or patterns or pipes or many_writers or stream or reporting or \
	long_products
THREADED_DEVICE_TESTS ?= report_and_trace or closed_pipe or a_tall_matrix or own_transpose or \
	spares_the_files or may_have_one_writer or depend_on_timing or a_fault_inside or chunks_that_cross \
	or a_shared_product or same_fault or while_it_builds or stop_shrinking
UNDER_TSAN = BUILD=$(BUILD)/threads SANITIZE=thread CFLAGS='-O1 -g1'
threaded_flags = "-q -m 'not large and not unsanitized and not faults' -k '$(1)'"
thread-tools:
	$(MAKE) $(UNDER_TSAN) $(E2E_TOOLS:$(BUILD)/%=$(BUILD)/threads/%)

test-threads: export TSAN_OPTIONS += suppressions=$(CURDIR)/tests/blas-races.txt
test-threads: thread-tools
	setarch -R $(MAKE) test-e2e $(UNDER_TSAN) DEVICE=host \
		PYTEST_FLAGS=$(call threaded_flags,$(THREADED_TESTS))
ifneq ($(DEVICE),host)
	setarch -R $(MAKE) test-e2e $(UNDER_TSAN) \
		PYTEST_FLAGS=$(call threaded_flags,($(THREADED_DEVICE_TESTS)) and not [host and not -host)
endif

$(BUILD)/bench-%: $(BUILD)/obj/bench/%.o $(LIBRARY_OBJECTS)
	$(LINK) -o $@ $^ $(LIBS)

bench-tools: $(BUILD)/gpuproc $(patsubst bench/%.c,$(BUILD)/bench-%,$(wildcard bench/*.c))

bench: bench-tools
	$(PYTHON) -m bench --build $(BUILD) $(BENCH_FLAGS)

lint:
	clang-format --dry-run --Werror $(FORMATTED)
	printf '%s\n' $(C_FILES) | xargs -P "$$(nproc)" -I{} clang-tidy --quiet {} -- $(LANGUAGE) $(CHECK_CFLAGS)
	shellcheck $(SCRIPTS) sample-data/example
	mandoc -Tlint man/* 2>&1 | (! grep -v "referenced manual not found")
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy

format:
	clang-format -i $(FORMATTED)
	$(PYTHON) -m ruff format .

clean:
	rm -rf $(BUILD)

include packaging/install.mk
include tests/fuzz/fuzz.mk
-include $(patsubst %.o,%.d,$(call objects,$(C_FILES)))
