all: $(BUILD)/bin/lamina-capture-transformers

$(BUILD)/bin/lamina-capture-transformers: tools/capture/lamina_capture_transformers.py Makefile
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< >$@
	chmod +x $@

# llama.cpp is looked for in the source tree LAM_LLAMA_SOURCE, with its libraries in LAM_LLAMA_BIN
# or the tree's build/bin; and otherwise through pkg-config.
ifneq ($(and $(LAM_LLAMA_SOURCE),$(wildcard $(LAM_LLAMA_SOURCE)/include/llama.h)),)
LLAMA_INCLUDES = $(LAM_LLAMA_SOURCE)/include $(LAM_LLAMA_SOURCE)/ggml/include
LLAMA_FOLDER = $(abspath $(or $(LAM_LLAMA_BIN),$(LAM_LLAMA_SOURCE)/build/bin))
else
LLAMA_INCLUDES := $(shell $(PKG_CONFIG) --silence-errors --variable=includedir llama)
LLAMA_FOLDER := $(if $(LLAMA_INCLUDES),$(shell $(PKG_CONFIG) --variable=libdir llama))
endif
LLAMA_CPPFLAGS = $(addprefix -idirafter ,$(LLAMA_INCLUDES))
LLAMA_SOURCES = $(wildcard tools/capture/*.c)
LLAMA_OBJECTS = $(LLAMA_SOURCES:%.c=$(BUILD)/obj/%.o)
LINT_CPPFLAGS += $(LLAMA_CPPFLAGS)

# This machine's llama.cpp is of no use to a build for another.
ifneq ($(and $(LLAMA_INCLUDES),$(wildcard $(LLAMA_FOLDER)/libllama.so),$(findstring $(shell uname -m),$(shell $(CC) -dumpmachine))),)
all: $(BUILD)/bin/lamina-capture-llamacpp
else
$(LLAMA_SOURCES:%=$(LINT)/%.tidy):
	@echo "lint: without llama.h, $(@:$(LINT)/%.tidy=%) is only checked for its format"
endif

$(LLAMA_OBJECTS): LAM_CFLAGS += $(LLAMA_CPPFLAGS)

$(BUILD)/bin/lamina-capture-llamacpp: $(LLAMA_OBJECTS) | $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(USE_LIBRARY) -L$(LLAMA_FOLDER) -Wl,-rpath,$(LLAMA_FOLDER) -lllama -lggml -lggml-base
