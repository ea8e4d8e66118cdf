# Installation, release files, and the checks of a release.

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*PERF2DB_VERSION "\(.*\)"/\1/p' src/base/version.h)
TARBALL := $(BUILD)/perf2db-$(VERSION).tar.gz
INSTALLED_PROGRAM := $(DESTDIR)$(PREFIX)/bin/perf2db
INSTALLED_MANUAL := $(DESTDIR)$(PREFIX)/share/man/man1/perf2db.1
INSTALLED_COMPLETION := $(DESTDIR)$(PREFIX)/share/bash-completion/completions/perf2db
REFERENCE := packaging/reference.py

.PHONY: install uninstall docs dist deb check-package check-fresh-machine check-elfutils

$(BUILD)/perf2db.1: $(BUILD)/perf2db $(REFERENCE)
	@$(PYTHON) $(REFERENCE) man $< > $@

$(BUILD)/perf2db.bash: $(BUILD)/perf2db $(REFERENCE) packaging/completion.bash.in
	@$(PYTHON) $(REFERENCE) bash $< > $@

docs: $(BUILD)/perf2db schema-docs
	$(PYTHON) $(REFERENCE) markdown $< > docs/commands.md

install: $(BUILD)/perf2db $(BUILD)/perf2db.1 $(BUILD)/perf2db.bash
	install -D -m 755 $(BUILD)/perf2db "$(INSTALLED_PROGRAM)"
	install -D -m 644 $(BUILD)/perf2db.1 "$(INSTALLED_MANUAL)"
	install -D -m 644 $(BUILD)/perf2db.bash "$(INSTALLED_COMPLETION)"

uninstall:
	rm -f "$(INSTALLED_PROGRAM)" "$(INSTALLED_MANUAL)" "$(INSTALLED_COMPLETION)"

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=perf2db-$(VERSION)/ -o $(TARBALL) HEAD

deb: dist
	WITH_BFD=$(WITH_BFD) packaging/build-deb.sh $(TARBALL) $(VERSION) $(BUILD)/deb

check-package: deb
	lintian --fail-on error,warning $(BUILD)/deb/*.changes
	packaging/check-package.sh $(BUILD)/deb/perf2db_*.deb

FRESH_ROOT := $(BUILD)/fresh-machine
check-fresh-machine:
	rm -rf --one-file-system $(FRESH_ROOT)
	packaging/check-fresh-machine.sh $(FRESH_ROOT) newcomer make deps demo
	packaging/check-fresh-machine.sh $(FRESH_ROOT) root make deps test

ELFUTILS_GOAL ?= check
NEW_ELFUTILS := $(abspath build/conda/elfutils)
check-elfutils:
	micromamba create -y -q -p $(NEW_ELFUTILS) -c conda-forge elfutils zlib
	@# conda-forge's libdebuginfod is a stub that finds nothing, so the system's serves.
	rm -f $(NEW_ELFUTILS)/lib/libdebuginfod*
	@$(NEW_ELFUTILS)/bin/eu-readelf --version | head -n 1
	+$(MAKE) BUILD=build/elfutils WERROR=-Werror CPPFLAGS='-isystem $(NEW_ELFUTILS)/include' \
	    LDFLAGS='-L$(NEW_ELFUTILS)/lib -Wl,-rpath,$(NEW_ELFUTILS)/lib' $(ELFUTILS_GOAL)
	ldd build/elfutils/perf2db | grep $(NEW_ELFUTILS)/lib/libdw
