# For example: make bench BENCH='cpp python --skip exporter'. BENCH=--help lists the choices.
BENCH_DIR ?= build/bench

.PHONY: bench
bench: $(BUILD)/perf2db
	@$(PYTHON) bench/run.py --perf2db $< --recordings $(BENCH_DIR) $(BENCH)
