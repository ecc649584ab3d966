# `make fuzz` runs each of FUZZ_TARGETS for FUZZ_SECONDS under libFuzzer, ASan and UBSan.
# An input that fails is kept as build/fuzz/TARGET-crash-*; give it to build/fuzz/TARGET to repeat.

FUZZ_TARGETS ?= tiffs expressions slices names npy chunks tables containers zarr mappings
FUZZ_SECONDS ?= 5
FUZZ_CC ?= clang

.PHONY: fuzz fuzz-tools
fuzz fuzz-tools:
	$(MAKE) FUZZING=1 BUILD=$(BUILD)/fuzz CC='$(FUZZ_CC)' CFLAGS='-O1 -gline-tables-only' \
		SANITIZE=address,undefined,float-cast-overflow,fuzzer-no-link \
		$(if $(filter fuzz,$@),$(FUZZ_TARGETS:%=run-%),$(FUZZ_TARGETS:%=$(BUILD)/fuzz/%))

ifdef FUZZING
# The kernels join conditions with & on purpose, to spare branches. Unlike gcc, clang
# would also warn of each double that becomes a long double.
$(BUILD)/obj/%.o $(BUILD)/obj/tests/fuzz/%.o: WARNINGS += -Wno-bitwise-instead-of-logical \
	-Wno-double-promotion

# No target runs these, so they are built the quickest way.
UNFUZZED := $(call objects,$(wildcard formats/hdf5/*/*.c formats/flat/*_sink.c formats/flat/*_writer.c \
	kernels/opencl/*.c kernels/*/loops_avx*.c kernels/host/product.c pipeline/gemm/*.c \
	kernels/filter/*.c kernels/sort/*.c kernels/order/*.c formats/picture/*.c))
UNFUZZED := $(filter-out $(call objects,$(wildcard formats/hdf5/outline/*.c)),$(UNFUZZED))
$(UNFUZZED): override CFLAGS += -O0 -g0
$(UNFUZZED): INSTRUMENT :=

# From an archive, each target takes only what it calls.
$(BUILD)/gpuproc.a: $(LIBRARY_OBJECTS) $(call objects,cmd/options.c cmd/option_values.c)
	rm -f $@
	$(AR) qcsT $@ $^

$(FUZZ_TARGETS:%=$(BUILD)/%): $(BUILD)/%: $(call objects,tests/fuzz/%.c tests/fuzz/support.c) \
		$(BUILD)/gpuproc.a
	$(LINK) -fsanitize=fuzzer -o $@ $^ -Wl,--as-needed $(LIBS)

$(BUILD)/seeds/made: tests/fuzz/seeds.py $(wildcard tests/e2e/*.py tests/unit/*.c)
	PYTHONPATH=tests/e2e $(PYTHON) $< $(@D)
	touch $@

# What a run finds stays in corpus/ for a longer run by hand. Here it starts empty, so that with
# the fixed seed one run is like the next.
run-%: $(BUILD)/% $(BUILD)/seeds/made
	@rm -rf $(BUILD)/corpus/$* && mkdir -p $(BUILD)/corpus/$*
	@UBSAN_OPTIONS=print_stacktrace=1 $< -seed=1 -max_total_time=$(FUZZ_SECONDS) -max_len=10000 \
		-timeout=10 -rss_limit_mb=2048 -malloc_limit_mb=256 -dict=$(BUILD)/seeds/$*.dict \
		-artifact_prefix=$<- $(FUZZ_FLAGS) $(BUILD)/corpus/$* $(BUILD)/seeds/$* 2>$<.log \
		|| { tail -n 100 $<.log; exit 1; }
	@echo "$*: $$(grep DONE $<.log)"
endif
