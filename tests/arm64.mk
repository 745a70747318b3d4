# On x86-64 with Debian's tools, the tests also build for arm64, and run that under qemu.
CROSS = $(if $(TESTS),,$(shell [ $$(uname -m) = x86_64 ] && command -v apt-get >/dev/null && echo arm64))
ARM64 = $(abspath $(BUILD))/arm64
ARM64_MAKE = PKG_CONFIG_SYSROOT_DIR=$(ARM64)/root \
	PKG_CONFIG_LIBDIR=$(ARM64)/root/usr/lib/aarch64-linux-gnu/pkgconfig \
	$(MAKE) BUILD=$(ARM64) CC='aarch64-linux-gnu-gcc --sysroot=$(ARM64)/root' CFLAGS=-O2 LDFLAGS=

$(ARM64)/unpacked: tests/arm64-libraries
	tests/arm64-libraries $(ARM64)/root $$(sed -n 's/^library //p' tests/packages.txt)
	@touch $@

arm64: $(ARM64)/unpacked
	+$(ARM64_MAKE) $(ARM64)/bin/layer-run

.PHONY: arm64
