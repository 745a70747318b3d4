# Entries are keyed by a digest of every source that has a say in their bits, so that no change to
# the arithmetic can meet the results of the old.
ARITHMETIC := $(sort $(shell find $(addprefix lib/,base cache experts kernels model) -name '*.[ch]'))

$(BUILD)/obj/arithmetic.c: $(ARITHMETIC)
	@mkdir -p $(@D)
	@echo "const char lam_arithmetic[] = \"$$(cat $^ | sha256sum | cut -c -64)\";" >$@

$(BUILD)/obj/arithmetic.o: $(BUILD)/obj/arithmetic.c
	$(COMPILE) -c -o $@ $<

$(LIBRARY): $(BUILD)/obj/arithmetic.o
