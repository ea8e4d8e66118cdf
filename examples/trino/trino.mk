# `make check-trino` runs examples/trino for real. It is not part of `make test`.

TRINO ?= $(abspath $(BUILD)/trino)

.PHONY: check-trino
check-trino: export PATH := $(PATH):$(TRINO)/bin
check-trino: $(BUILD)/perf2db
	@command -v trino-server >/dev/null || micromamba create -y -p $(TRINO) -c conda-forge trino-server=434
	PERF2DB=$< $(PYTHON) -m pytest tests/examples/test_trino.py
