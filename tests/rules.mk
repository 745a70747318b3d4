# The targets that install what they lack, and then build: demo, test, test-oracle, bench and lint.
# Each builds in a second make, which sees the compiler and libraries that the first installed.
JOBS ?= $(shell nproc)
SUBMAKE = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

# Python packages go into a virtual environment of our own, unless LAM_VENV names a ready one.
VENV = $(abspath $(or $(LAM_VENV),$(BUILD)/venv))
requirements = $(if $(LAM_VENV),,$(VENV)/$1.txt)
TEST_ENV = LAM_BUILD=$(abspath $(BUILD)) LAM_VENV=$(VENV)
PYTHON = $(TEST_ENV) PYTHONPATH=tests PYTHONPYCACHEPREFIX=$(abspath $(BUILD))/pycache $(VENV)/bin/python
BATS = $(TEST_ENV) bats --timing --print-output-on-failure

$(VENV)/%.txt: tests/%.txt
	@echo "setup: installing $< into $(VENV)"
	@test -x $(VENV)/bin/pip || python3 -m venv $(VENV)
	@$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@cp $< $@

DEMO_MODEL = hf:HuggingFaceTB/SmolLM2-135M-Instruct

demo:
	@tests/setup build library
	@$(MAKE) -s $(SUBMAKE) all
	$(BUILD)/bin/lamina generate $(DEMO_MODEL) --no-stdin --chat -n 200 "Why is the sky blue?"

UNITS = $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/*.c))

$(UNITS): $(BUILD)/tests/%: $(BUILD)/obj/tests/unit/%.o | $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $< $(USE_LIBRARY)

# Each unit test is a program, and passes by exiting 0 from an empty folder.
$(BUILD)/tests/unit.bats: $(UNITS) tests/unit
	@mkdir -p $(@D)
	@{ echo 'load "$(CURDIR)/tests/common"'; for unit in $(notdir $(UNITS)); do \
		printf '@test "tests/unit/%s.c" {\n"$$LAM_BUILD/tests/%s"\n}\n' $$unit $$unit; \
	done; } >$@

$(BUILD)/tiny/index: $(wildcard tests/tiny/*.py tests/tiny/*/*.py) | $(call requirements,requirements)
	OPENBLAS_NUM_THREADS=1 $(PYTHON) -m tiny $(@D)

# Any rules.mk may add what its suites need built to test-files.
test-files: all $(BUILD)/tests/unit.bats $(BUILD)/tiny/index $(call requirements,requirements)

test:
	@tests/setup build library test $(if $(CROSS),cross)
	@$(MAKE) -s $(SUBMAKE) test-files $(CROSS)
	@$(BATS) --jobs $(JOBS) $(if $(filter 1,$(JOBS)),,--no-parallelize-within-files) \
		$(if $(ONLY),--filter '$(ONLY)') $(or $(TESTS),$(wildcard tests/*.bats) $(BUILD)/tests/unit.bats)

oracle-files:
	@tests/setup build library test oracle
	@$(MAKE) -s $(SUBMAKE) test-files
	@$(MAKE) -s $(SUBMAKE) all $(call requirements,requirements-oracle)

test-oracle: oracle-files
	@$(BATS) $(if $(ONLY),--filter '$(ONLY)') $(or $(TESTS),tests/oracle)

# The machine's limits are measured with the widest vectors that this CPU has.
NATIVE_ISA = $(or $(shell $(CC) -march=native -dM -E - </dev/null | \
	sed -n 's/.*__AVX512VNNI__.*/avx512/p; s/.*__AVX2__.*/avx2/p; s/.*__ARM_NEON .*/neon/p' | \
	sort | tail -n 1),scalar)

$(BUILD)/tests/limits: tests/bench/limits.c | $(LIBRARY)
	@mkdir -p $(@D)
	$(COMPILE) -march=native $(call isa_flags,$(NATIVE_ISA)) -o $@ $< $(USE_LIBRARY)

# From a clone, in a bare Debian, and over ssh.
test-system:
	@tests/setup build library test instrumented system
	@$(MAKE) -s $(SUBMAKE) test-files
	@$(BATS) $(if $(ONLY),--filter '$(ONLY)') $(or $(TESTS),tests/system)

bench: oracle-files
	@$(MAKE) -s $(BUILD)/tests/limits
	@ONLY='$(ONLY)' $(PYTHON) -m bench $(BENCH)

include tests/arm64.mk tests/instrumented.mk tests/lint.mk

.PHONY: demo test test-files test-oracle oracle-files test-system bench
