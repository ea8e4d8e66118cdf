# `make` builds build/perf2db. docs/contributing.md lists the other targets.

BUILD ?= build
WITH_BFD ?= 1
# Debian builds libipt only for x86, and there it is a dependency like the others.
WITH_IPT ?= $(if $(filter x86_64-% i686-%,$(shell $(CC) -dumpmachine)),1,0)
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g
MAKEFLAGS += --no-print-directory

HAS_IPT := $(filter 1,$(WITH_IPT))
PACKAGES := sqlite3 libpq libdw libelf libzstd libdeflate liblzma zlib libxxhash libarchive libseccomp
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
PROJECT_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -DWITH_BFD=$(WITH_BFD) -Isrc -I$(BUILD) \
    $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PACKAGES) 2>/dev/null))
LIBS = $(shell pkg-config --libs $(PACKAGES)) $(if $(filter 1,$(WITH_BFD)),-lbfd) \
    $(if $(HAS_IPT),-lipt) -liberty -lm
COMPILE = $(CC) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(WARNINGS) $(CFLAGS) $(SANITIZE) -pthread -MMD -MP
LINK = $(CC) $(CFLAGS) $(SANITIZE) -pthread -Wl,--as-needed $(LDFLAGS)

# The folders named pt need libipt, and one file stands in for them.
SOURCES := $(sort $(shell find src -name '*.c' $(if $(HAS_IPT),! -name without_libipt.c,! -path '*/pt/*')))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
CLI_OBJECTS := $(filter $(BUILD)/src/cli/%,$(OBJECTS))
LIBRARY := $(BUILD)/libperf2db.a
FLAME_BUNDLES := $(BUILD)/generated/flame_page.inc $(BUILD)/generated/flame_picture.inc
GENERATED := $(BUILD)/generated/rows.h $(BUILD)/generated/schema.inc $(BUILD)/generated/queries.inc \
    $(FLAME_BUNDLES)

.PHONY: all clean
.DELETE_ON_ERROR:

all: $(BUILD)/perf2db

$(BUILD)/perf2db: $(CLI_OBJECTS) $(LIBRARY)
	@echo "LD $@"
	@$(LINK) -o $@ $^ $(LIBS)

$(LIBRARY): $(filter-out $(CLI_OBJECTS),$(OBJECTS))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -c -o $@ $<

$(BUILD)/generated/rows.h: $(wildcard schema/*.py) schema/tables.sql
	@mkdir -p $(@D)
	$(PYTHON) -B schema/generate.py header > $@

$(BUILD)/generated/schema.inc: $(wildcard schema/*.py schema/*.sql)
	@mkdir -p $(@D)
	$(PYTHON) -B schema/generate.py source > $@

$(BUILD)/generated/queries.inc: $(wildcard schema/*.py schema/*.sql sql/*.sql)
	@mkdir -p $(@D)
	$(PYTHON) -B schema/queries.py > $@

# The targets are named, since make deletes files that only a pattern rule mentions.
$(FLAME_BUNDLES): $(BUILD)/generated/flame_%.inc: $(wildcard src/report/flame/web/*)
	@mkdir -p $(@D)
	$(PYTHON) -B src/report/flame/web/bundle.py $* > $@

clean:
	rm -rf $(BUILD)

include schema/schema.mk tests/tests.mk tests/lint.mk tests/fuzz/fuzz.mk tests/bi/bi.mk tests/runtimes/runtimes.mk
include tests/firefox/firefox.mk tests/engines/engines.mk
include packaging/deps.mk packaging/packaging.mk examples/demo/demo.mk examples/trino/trino.mk bench/bench.mk

-include $(OBJECTS:.o=.d) $(wildcard $(BUILD)/tests/*/*.d)
