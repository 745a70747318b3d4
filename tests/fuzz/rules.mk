# `make fuzz` runs each libFuzzer target, or those in FUZZ, under ASan and UBSan for FUZZ_SECONDS
# of processor time. Each goes on from the corpus that it left in $(BUILD)/fuzz/corpus.
FUZZ_SECONDS ?= 300
FUZZERS = $(patsubst tests/fuzz/targets/%.c,$(BUILD)/fuzzers/%,$(wildcard tests/fuzz/targets/*.c))

$(FUZZERS): $(BUILD)/fuzzers/%: $(BUILD)/obj/tests/fuzz/targets/%.o \
		$(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/fuzz/*.c)) | $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(USE_LIBRARY)

$(BUILD)/obj/tests/fuzz/targets/hdf5.o: LAM_CFLAGS += $(MODULE_CPPFLAGS)
$(BUILD)/fuzzers/hdf5: USE_LIBRARY += $(MODULE_LIBS_hdf5) $(shell $(PKG_CONFIG) --libs hdf5)

fuzzers: all $(FUZZERS)

fuzz:
	@tests/setup build library test instrumented
	@$(MAKE) -s $(SUBMAKE) all $(BUILD)/tiny/index
	+@$(call instrumented,address,$(CHECKS_address)) -s $(SUBMAKE) fuzzers
	@$(UNRANDOMIZED) env $(PYTHON) -m fuzz --seconds $(FUZZ_SECONDS) --jobs $(JOBS) $(FUZZ)

.PHONY: fuzz fuzzers
