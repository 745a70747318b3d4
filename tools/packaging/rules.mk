# install, uninstall, dist and deb. Programs find the library and each other by relative paths, so
# the installed tree works under any PREFIX, and can be moved.
# Only bash expands the ~ of PREFIX=~/.local itself.
INSTALLED = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))

install: all
	tools/packaging/install $(BUILD) "$(INSTALLED)"

uninstall:
	cd "$(INSTALLED)" && xargs -a lib/lamina/installed rm -f && rmdir lib/lamina include/lamina

DIST = $(BUILD)/lamina-$(VERSION).tar.gz
DIST_FILES = $(wildcard Makefile README.md CHANGELOG.md LICENSE formats lib man pipelines tests tools \
	.ci .clang-* .gitignore .mypy.ini .ruff.toml .shellcheckrc)

dist:
	@mkdir -p $(BUILD)
	tar -czf $(DIST) --sort=name --owner=0 --group=0 --exclude=__pycache__ \
		--transform 's,^,lamina-$(VERSION)/,S' $(DIST_FILES)

deb:
	@tests/setup build library deb
	@$(MAKE) -s $(SUBMAKE) all
	tools/packaging/deb $(BUILD) $(VERSION)

.PHONY: install uninstall dist deb
