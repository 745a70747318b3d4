# formats/modules/NAME.c becomes lib/lamina/NAME.so, linked with the package of that name.
MODULE_NAMES = $(basename $(notdir $(wildcard formats/modules/*.c)))
MODULES = $(MODULE_NAMES:%=$(BUILD)/lib/lamina/%.so)
module_package = $(patsubst png,libpng,$1)
MODULE_CPPFLAGS = $(patsubst -I%,-isystem %, \
	$(shell $(PKG_CONFIG) --cflags $(call module_package,$(MODULE_NAMES))))
LINT_CPPFLAGS += $(MODULE_CPPFLAGS)

all: $(MODULES)

$(BUILD)/obj/formats/modules/%.o: LAM_CFLAGS += $(MODULE_CPPFLAGS)

$(MODULES): $(BUILD)/lib/lamina/%.so: $(BUILD)/obj/formats/modules/%.o | $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -shared -o $@ $< -L$(BUILD)/lib -llamina -lm \
		$(shell $(PKG_CONFIG) --libs $(call module_package,$*))
