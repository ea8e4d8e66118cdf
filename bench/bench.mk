# For example: make bench BENCH='cpp python --skip exporter'. BENCH=--help lists the choices.
BENCH_DIR ?= build/bench

.PHONY: bench
bench: $(BUILD)/perf2db
	@$(PYTHON) bench/run.py --perf2db $< --recordings $(BENCH_DIR) $(BENCH)

# False alarms and detection of the query diff, on real programs. DIFF=--help lists the choices.
.PHONY: check-diff
check-diff: $(BUILD)/perf2db
	@$(PYTHON) bench/diff_accuracy.py --perf2db $< --recordings $(BENCH_DIR)/diff $(DIFF)
