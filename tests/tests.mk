# `make test` runs every stage below; `make check` only the tests of the plain build.

JOBS ?= $(shell nproc)
PYTEST = PERF2DB=$(BUILD)/perf2db $(PYTHON) -m pytest -n $(JOBS) $(PYTEST_FLAGS)
ADDRESS_SANITIZER := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
TEST_STAGES := lint test-builds test-plain test-asan test-tsan test-fuzz

.PHONY: test check programs unit-tests e2e-tests test-builds test-plain test-asan test-tsan

# One stage at a time, each on all processors.
test:
	+@set -e; for stage in $(TEST_STAGES); do \
	    echo "== make $$stage"; \
	    $(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS)) --output-sync=none $$stage; \
	done; echo "All stages passed."

check: programs
	+@$(MAKE) unit-tests
	+@$(MAKE) e2e-tests

programs: $(BUILD)/perf2db $(UNIT_TESTS)

$(UNIT_TESTS): %: %.o $(LIBRARY)
	@echo "LD $@"
	@$(LINK) -o $@ $^ $(LIBS) -lcmocka

unit-tests: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

e2e-tests: $(BUILD)/perf2db
	$(PYTEST)

# Warnings are errors in every stage, but not in a user's build with a compiler that we never saw.
test-plain:
	+@$(MAKE) BUILD=build/gcc CC=gcc WERROR=-Werror check

test-builds:
	+@$(MAKE) BUILD=build/clang CC=clang WERROR=-Werror programs
	+@$(MAKE) BUILD=build/clang --question programs || { echo "One make left work undone."; exit 1; }
	+@$(MAKE) BUILD=build/no-bfd WITH_BFD=0 WITH_IPT=0 WERROR=-Werror all
	! readelf -d build/no-bfd/perf2db | grep -E 'libbfd|libipt'
	PERF2DB=build/no-bfd/perf2db $(PYTHON) -m pytest tests/builds

test-asan:
	+@$(MAKE) BUILD=build/asan CFLAGS='-O1 -g' SANITIZE='$(ADDRESS_SANITIZER)' check

# gcc 12's ThreadSanitizer cannot start under the wide address randomization of newer kernels.
test-tsan:
	+@$(MAKE) BUILD=build/tsan CFLAGS='-O1 -g' SANITIZE=-fsanitize=thread all
	PERF2DB=build/tsan/perf2db setarch -R $(PYTHON) -m pytest tests/e2e/import/test_threads.py \
	    tests/e2e/symbolize/test_disk_cache.py::test_an_import_stores_the_same_rows_cold_warm_and_without

# For a new format version, once, just before its release.
FIXTURES ?= tests/fixtures
.PHONY: fixtures
fixtures: $(BUILD)/perf2db
	PERF2DB=$< PYTHONPATH=tests $(PYTHON) -B tests/fixtures/make.py $(FIXTURES)
