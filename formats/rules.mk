# formats/modules/NAME.c, or the folder NAME, becomes lib/lamina/NAME.so.
MODULE_NAMES = blosc hdf5 netcdf png
MODULES = $(MODULE_NAMES:%=$(BUILD)/lib/lamina/%.so)
module_package = $(patsubst png,libpng,$1)
module_objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard formats/modules/$1.c formats/modules/$1/*.c))
MODULE_LIBS_hdf5 = -lhdf5_hl
MODULE_CPPFLAGS = $(patsubst -I%,-isystem %, \
	$(shell $(PKG_CONFIG) --cflags $(call module_package,$(MODULE_NAMES))))
LINT_CPPFLAGS += $(MODULE_CPPFLAGS)

all: $(MODULES)

$(BUILD)/obj/formats/modules/%.o: LAM_CFLAGS += $(MODULE_CPPFLAGS)

$(foreach name,$(MODULE_NAMES),$(eval $(BUILD)/lib/lamina/$(name).so: $(call module_objects,$(name))))

$(MODULES): $(BUILD)/lib/lamina/%.so: | $(LIBRARY)
	@mkdir -p $(@D)
	$(LINK) -shared -o $@ $^ -L$(BUILD)/lib -llamina -lm $(MODULE_LIBS_$*) \
		$(shell $(PKG_CONFIG) --libs $(call module_package,$*))
