$(BUILD)/tests/scarce.so: tests/failures/scarce.c
	@mkdir -p $(@D)
	$(CC) $(LAM_CFLAGS) -O2 -shared -o $@ $<

test-files: $(BUILD)/tests/scarce.so
