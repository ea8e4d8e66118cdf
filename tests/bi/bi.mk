# `make check-bi` tries the examples in real Superset and Datasette. It takes minutes, so `make test`
# leaves it out. It installs both from conda-forge, unless BI_TOOLS has them already.

BI_TOOLS ?= $(BUILD)/bi

.PHONY: check-bi
check-bi: $(BUILD)/perf2db $(BI_TOOLS)/superset/bin/superset $(BI_TOOLS)/datasette/bin/datasette
	PERF2DB=$< BI_TOOLS=$(abspath $(BI_TOOLS)) SCREENSHOT=$(abspath $(BUILD))/superset.png \
	    $(PYTHON) -m pytest tests/bi $(PYTEST_FLAGS)

# Superset 4.1 does not work with newer versions of the last four.
$(BI_TOOLS)/superset/bin/superset:
	micromamba create -y -p $(abspath $(BI_TOOLS))/superset -c conda-forge superset=4.1 psycopg2 \
	    'flask-limiter<3.13' 'marshmallow<4' 'setuptools<81' 'wtforms<3'

$(BI_TOOLS)/datasette/bin/datasette:
	micromamba create -y -p $(abspath $(BI_TOOLS))/datasette -c conda-forge datasette
