# `make check-runtimes` records programs in real runtimes, with the machine's perf and a newer one.
# It downloads some gigabytes, so `make test` leaves it out. Each runtime is installed into a folder
# of its own below RUNTIMES, unless it is there already.

RUNTIMES ?= $(BUILD)/runtimes

# To add one from conda-forge, name its folder here and its packages below.
CONDA_RUNTIMES := python python-3.12 ruby dotnet dotnet-10 go java node erlang php julia mold
CONDA_python := python=3.13
CONDA_python-3.12 := python=3.12
CONDA_ruby := ruby
CONDA_dotnet := dotnet-sdk=8
CONDA_dotnet-10 := dotnet-sdk=10
CONDA_go := go-nocgo
CONDA_java := openjdk
CONDA_node := nodejs
CONDA_erlang := erlang
CONDA_php := php
CONDA_julia := julia
CONDA_mold := mold

.PHONY: check-runtimes
check-runtimes: $(BUILD)/perf2db $(CONDA_RUNTIMES:%=$(RUNTIMES)/%/conda-meta/history) \
    $(RUNTIMES)/new-perf/bin/perf $(RUNTIMES)/jvmti/libperf-jvmti.so
	PERF2DB=$< RUNTIMES=$(abspath $(RUNTIMES)) $(PYTHON) -m pytest tests/runtimes $(PYTEST_FLAGS)

$(RUNTIMES)/%/conda-meta/history:
	micromamba create -y -p $(abspath $(RUNTIMES))/$* --override-channels -c conda-forge $(CONDA_$*)

$(RUNTIMES)/new-perf/bin/perf:
	tests/runtimes/install-new-perf.sh $(RUNTIMES)/new-perf

$(RUNTIMES)/jvmti/libperf-jvmti.so: | $(RUNTIMES)/java/conda-meta/history
	tests/runtimes/build-jvmti-agent.sh $(RUNTIMES)/java/lib/jvm $@
