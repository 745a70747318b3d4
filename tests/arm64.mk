# On x86-64 with Debian's tools, the tests also build for arm64, and run that under qemu.
CROSS = $(if $(TESTS),,$(shell [ $$(uname -m) = x86_64 ] && command -v apt-get >/dev/null && echo arm64))
ARM64 = $(BUILD)/arm64
SYSROOT = $(abspath $(ARM64))/root
ARM64_MAKE = PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/aarch64-linux-gnu/pkgconfig \
	$(MAKE) BUILD=$(ARM64) CC='aarch64-linux-gnu-gcc --sysroot=$(SYSROOT)' CFLAGS=-O2 LDFLAGS=

$(ARM64)/unpacked: tests/arm64-libraries
	tests/arm64-libraries $(SYSROOT) $$(sed -n 's/^library //p' tests/packages.txt)
	@touch $@

arm64: $(ARM64)/unpacked
	+$(ARM64_MAKE) $(ARM64)/bin/layer-run

.PHONY: arm64
