# libFuzzer targets: tests/fuzz/fuzz_NAME.c, with seeds from tests/fuzz/seeds_NAME.py.

FUZZ_SECONDS ?= 600
FUZZ_RUNS ?= 3000
FUZZ_BUILD := build/fuzz
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZERS := $(FUZZ_NAMES:%=$(FUZZ_BUILD)/fuzz_%)

ifeq ($(BUILD),$(FUZZ_BUILD))
$(FUZZERS): $(BUILD)/%: $(BUILD)/tests/fuzz/%.o $(LIBRARY)
	@echo "LD $@"
	@$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)
else
# One make builds all fuzzers, since several at once would race to write the library.
.PHONY: fuzzers
fuzzers:
	+@$(MAKE) -s BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='-O1 -g' \
	    SANITIZE='-fsanitize=fuzzer-no-link $(ADDRESS_SANITIZER)' $(FUZZERS)
$(FUZZERS): fuzzers ;
endif

$(FUZZ_BUILD)/seeds/%: tests/fuzz/seeds_%.py $(wildcard tests/support/*.py)
	@rm -rf $@ $@.new && mkdir -p $@.new
	@PYTHONPATH=tests:tests/fuzz $(PYTHON) -c \
	    'import pathlib, seeds_$*; seeds_$*.seeds(pathlib.Path("$@.new").resolve())'
	@mv $@.new $@

# $(call run_fuzzer,OPTIONS) leaves each finding in build/fuzz/findings, and shows the log's end.
# clang 14's sanitizers cannot start under the wide address randomization of some kernels.
run_fuzzer = mkdir -p $(FUZZ_BUILD)/findings && \
    if setarch -R $< -timeout=20 -artifact_prefix=$(FUZZ_BUILD)/findings/$*- $(1) \
        $(FUZZ_BUILD)/seeds/$* > $(FUZZ_BUILD)/$*.log 2>&1; \
    then echo "fuzz_$*: $$(tail -n 1 $(FUZZ_BUILD)/$*.log)"; \
    else tail -n 80 $(FUZZ_BUILD)/$*.log; exit 1; fi

.PHONY: fuzz test-fuzz $(FUZZ_NAMES:%=fuzz-%) $(FUZZ_NAMES:%=test-fuzz-%)
fuzz: $(FUZZ_NAMES:%=fuzz-%)
test-fuzz: $(FUZZ_NAMES:%=test-fuzz-%)

# A long run goes on from the inputs that earlier ones found.
$(FUZZ_NAMES:%=fuzz-%): fuzz-%: $(FUZZ_BUILD)/fuzz_% $(FUZZ_BUILD)/seeds/%
	@mkdir -p $(FUZZ_BUILD)/corpus/$*
	@$(call run_fuzzer,-max_total_time=$(FUZZ_SECONDS) $(FUZZ_BUILD)/corpus/$*)

# The short pass always starts from the seeds alone, with the same random numbers.
$(FUZZ_NAMES:%=test-fuzz-%): test-fuzz-%: $(FUZZ_BUILD)/fuzz_% $(FUZZ_BUILD)/seeds/%
	@rm -rf $(FUZZ_BUILD)/short/$* && mkdir -p $(FUZZ_BUILD)/short/$*
	@$(call run_fuzzer,-seed=1 -runs=$(FUZZ_RUNS) -max_total_time=30 $(FUZZ_BUILD)/short/$*)
