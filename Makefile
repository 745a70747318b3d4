# Builds $(BUILD)/bin and $(BUILD)/lib. A folder with targets of its own keeps them in rules.mk.
VERSION = 0.1.0
BUILD = build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

LIBRARIES = jansson libcbor libpcre2-8 libutf8proc libxxhash libzstd nettle zlib
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2 \
	-Wno-missing-field-initializers
# Same bits: the compiler may not fuse a multiplication with an addition on its own.
LAM_CFLAGS = -std=c11 -D_GNU_SOURCE -DLAM_VERSION='"$(VERSION)"' -Ilib -I. -pthread -fPIC \
	-fno-semantic-interposition -ffp-contract=off -fno-math-errno $(WARNINGS)
COMPILE = $(CC) $(LAM_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed
LAM_LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -lm -ldl
USE_LIBRARY = -L$(BUILD)/lib -llamina -Wl,-rpath,'$$ORIGIN/../lib' $(LAM_LIBS)

# lib/kernels/cpu is compiled once for each instruction set of the target. AMX has only products.
ISAS_x86_64 = avx2 avx512 avx512_amx
ISAS_aarch64 = neon neon_dot
ISAS := scalar $(ISAS_$(firstword $(subst -, ,$(shell $(CC) -dumpmachine))))
ISA_FLAGS_avx2 = -mavx2 -mfma -mf16c
ISA_FLAGS_avx512 = $(ISA_FLAGS_avx2) -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni
ISA_FLAGS_avx512_amx = $(ISA_FLAGS_avx512) -DLAM_AMX
ISA_FLAGS_neon_dot = -march=armv8.2-a+dotprod
isa_flags = $(ISA_FLAGS_$1) -DLAM_ISA=$1 -DLAM_VEC='"kernels/vec/$(firstword $(subst _, ,$1)).h"'

CPU_SOURCES = $(wildcard lib/kernels/cpu/*.c)
cpu_sources = $(if $(filter %_amx,$1),lib/kernels/cpu/product.c,$(CPU_SOURCES))
LIB_SOURCES = $(filter-out $(CPU_SOURCES) formats/modules/%, \
	$(wildcard lib/*/*.c lib/*/*/*.c formats/*.c formats/*/*.c))
LIB_OBJECTS = $(LIB_SOURCES:%.c=$(BUILD)/obj/%.o) \
	$(foreach isa,$(ISAS),$(patsubst %.c,$(BUILD)/obj/%.$(isa).o,$(call cpu_sources,$(isa))))
LIBRARY = $(BUILD)/lib/liblamina.so
TOOLS = $(patsubst tools/%.c,$(BUILD)/bin/%,$(wildcard tools/*.c))

all: $(LIBRARY) $(TOOLS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -c -o $@ $<

define isa_rule
$$(BUILD)/obj/%.$1.o: %.c
	@mkdir -p $$(@D)
	$$(COMPILE) $$(call isa_flags,$1) -c -o $$@ $$<
endef
$(foreach isa,$(ISAS),$(eval $(call isa_rule,$(isa))))

$(LIBRARY): $(LIB_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(@F),-Bsymbolic-functions,-rpath,'$$ORIGIN/lamina' -o $@ $^ $(LAM_LIBS)

$(TOOLS): $(BUILD)/bin/%: $(BUILD)/obj/tools/%.o | $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $< $(USE_LIBRARY)

clean:
	rm -rf $(BUILD)

include $(wildcard */rules.mk */*/rules.mk)
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:
