# `make check-parquet` asks DuckDB, Trino and Spark what perf2db is asked. It installs them from
# conda-forge, unless ENGINES has them.

ENGINES ?= $(BUILD)/engines
engine_packages_duckdb := duckdb-cli
engine_packages_trino := trino-server=434
engine_packages_spark := pyspark=4 openjdk=17

.PHONY: check-parquet
check-parquet: $(BUILD)/perf2db | $(foreach name,duckdb trino spark,$(ENGINES)/$(name)/bin)
	ENGINES=$(abspath $(ENGINES)) PERF2DB=$< $(PYTHON) -m pytest tests/engines $(PYTEST_FLAGS)

$(ENGINES)/%/bin:
	micromamba create -y -p $(abspath $(@D)) --override-channels -c conda-forge $(engine_packages_$*)
