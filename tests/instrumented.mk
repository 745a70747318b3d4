# The suites again, on builds that watch themselves: `make sanitize` and `make coverage`.

# The sanitizers of older compilers cannot cope with how widely newer kernels randomize addresses.
# A container may forbid turning that off.
UNRANDOMIZED = $(shell setarch -R true 2>/dev/null && echo setarch -R)

# $(call instrumented,FOLDER,FLAGS) is a make for such a build.
instrumented = LAM_INSTRUMENTED=$1 $(UNRANDOMIZED) $(MAKE) --no-print-directory BUILD=$(BUILD)/$1 \
	VENV=$(VENV) CROSS= CC=clang CFLAGS='-O1 -gline-tables-only -fno-omit-frame-pointer $2'
CHECKS_address = -fsanitize=address,undefined,fuzzer-no-link
CHECKS_thread = -fsanitize=thread

# With a check at each access, kernels that are inlined and unrolled take half an hour to compile.
ifdef LAM_INSTRUMENTED
isa_flags += -Dalways_inline=unused '-D_Pragma(x)=' -Wno-builtin-macro-redefined \
	-fno-sanitize=fuzzer-no-link
endif

sanitize:
	@$(MAKE) --no-print-directory sanitize-address; status=$$?; \
		$(MAKE) --no-print-directory sanitize-thread && exit $$status

# Reports go to files, since a test that expects a failure would overlook them. A tool leaves its
# memory to the system when it exits, so finding the library's leaks is left to `make fuzz`.
sanitize-address sanitize-thread: REPORTS = $(abspath $(BUILD))/$*/reports
sanitize-address sanitize-thread: OPTIONS = log_path=$(REPORTS)/report:allocator_may_return_null=1
sanitize-address sanitize-thread: sanitize-%:
	@tests/setup instrumented
	@rm -rf $(REPORTS) && mkdir -p $(REPORTS)
	+@ASAN_OPTIONS=$(OPTIONS):detect_leaks=0 UBSAN_OPTIONS=$(OPTIONS):print_stacktrace=1 \
		TSAN_OPTIONS=$(OPTIONS):atexit_sleep_ms=0 $(call instrumented,$*,$(CHECKS_$*)) test; \
		status=$$?; ! grep -rh '' $(REPORTS) && exit $$status

COVERAGE = $(abspath $(BUILD))/coverage

coverage:
	@tests/setup instrumented
	@rm -rf $(COVERAGE)/counts
	+@LLVM_PROFILE_FILE=$(COVERAGE)/counts/%4m.profraw \
		$(call instrumented,coverage,-fprofile-instr-generate -fcoverage-mapping) test
	@llvm-profdata merge --failure-mode=all -o $(COVERAGE)/profile $(COVERAGE)/counts/*
	@llvm-cov report --instr-profile $(COVERAGE)/profile --show-region-summary=false \
		--show-branch-summary=false $(COVERAGE)/lib/liblamina.so \
		$$(find $(COVERAGE)/lib/lamina -name '*.so' -printf '--object %p ') \
		$(TOOLS:$(BUILD)/%=--object $(COVERAGE)/%)

.PHONY: sanitize sanitize-address sanitize-thread coverage
