# `make check-firefox` loads exports into the Firefox Profiler's own command line. It installs that
# from npm, and the newer Node.js that it needs from conda-forge, unless FIREFOX_TOOLS has them.

FIREFOX_TOOLS ?= $(BUILD)/firefox
FIREFOX_PATH = PATH=$(abspath $(FIREFOX_TOOLS))/bin:$$PATH

.PHONY: check-firefox
check-firefox: $(BUILD)/perf2db $(FIREFOX_TOOLS)/bin/profiler-cli
	$(FIREFOX_PATH) PERF2DB=$< $(PYTHON) -m pytest tests/firefox $(PYTEST_FLAGS)

$(FIREFOX_TOOLS)/bin/profiler-cli:
	micromamba create -y -p $(abspath $(FIREFOX_TOOLS)) --override-channels -c conda-forge 'nodejs>=24'
	$(FIREFOX_PATH) npm install --global --prefix $(abspath $(FIREFOX_TOOLS)) \
	    @firefox-devtools/profiler-cli
