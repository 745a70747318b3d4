# `make lint` checks what changed since it last passed; FILES=... names files or folders to check.
LINT = $(BUILD)/lint
LINT_FILES = $(shell find $(or $(FILES),$(wildcard .ci formats lib man pipelines tests tools)) -type f)
LINT_SHELL = $(filter %.bash %.bats %.sh,$(LINT_FILES)) \
	$(shell grep -lE '^.!(/usr/bin/env |/bin/)(ba)?sh' $(LINT_FILES))
LINT_PYTHON = $(filter %.py,$(LINT_FILES))
LINT_TYPED = $(filter-out tests/%,$(LINT_PYTHON))
LINT_C = $(filter-out $(CPU_SOURCES),$(filter %.c,$(LINT_FILES)))
LINT_PASSED = $(patsubst %,$(LINT)/%.format,$(filter %.c %.h,$(LINT_FILES))) \
	$(LINT_C:%=$(LINT)/%.tidy) \
	$(foreach isa,$(ISAS),$(patsubst %,$(LINT)/%.$(isa),$(filter $(call cpu_sources,$(isa)),$(LINT_FILES)))) \
	$(patsubst %,$(LINT)/%.shell,$(sort $(LINT_SHELL))) \
	$(patsubst %,$(LINT)/%.page,$(filter man/%.1 man/%.3 man/%.5 man/%.7,$(LINT_FILES)))

# The analyzer gives up on a function after this many steps. Its own limit takes five times as long.
LINT_DEPTH = -Xclang -analyzer-config -Xclang max-nodes=50000

# $(call lint_c,FLAGS,GCC_FLAGS). Sources that need other headers add them to LINT_CPPFLAGS.
define lint_c
	@mkdir -p $(@D)
	gcc $(LAM_CFLAGS) $(LINT_CPPFLAGS) $1 $2 -Werror -S -o /dev/null -MMD -MP -MT $@ -MF $@.d $<
	clang $(LAM_CFLAGS) $(LINT_CPPFLAGS) $1 -Werror -fsyntax-only $<
	clang-tidy --quiet $< -- $(LAM_CFLAGS) $(LINT_CPPFLAGS) $1 $(LINT_DEPTH) -fno-caret-diagnostics
	@touch $@
endef

$(LINT)/%.tidy: % .clang-tidy
	$(call lint_c,,-O2)

# Optimizing the kernels takes minutes, so the warnings that need it are left to CI's build.
define lint_isa_rule
$$(LINT)/%.$1: % .clang-tidy
	$$(call lint_c,$$(call isa_flags,$1),-fsyntax-only)
endef
$(foreach isa,$(ISAS),$(eval $(call lint_isa_rule,$(isa))))

$(LINT)/%.format: % .clang-format
	clang-format --dry-run -Werror $<
	@mkdir -p $(@D) && touch $@

$(LINT)/%.shell: % .shellcheckrc
	shellcheck $<
	@mkdir -p $(@D) && touch $@

$(LINT)/%.page: %
	mandoc -Tlint -Wwarning $<
	@mkdir -p $(@D) && touch $@

lint-python: $(call requirements,requirements-lint)
	$(if $(LINT_PYTHON),$(VENV)/bin/ruff check --quiet --no-cache $(LINT_PYTHON))
	$(if $(LINT_PYTHON),$(VENV)/bin/ruff format --quiet --no-cache --diff $(LINT_PYTHON))
	$(if $(LINT_TYPED),$(VENV)/bin/mypy --cache-dir $(LINT)/mypy $(LINT_TYPED))

lint:
	@tests/setup build library lint
	@$(MAKE) -s -k $(SUBMAKE) --output-sync=target lint-files

# Listing the files would slow every other make.
ifneq ($(filter lint-files,$(MAKECMDGOALS)),)
lint-files: lint-python $(LINT_PASSED)
-include $(shell find $(LINT) -name '*.d' 2>/dev/null)
endif

.PHONY: lint lint-files lint-python
