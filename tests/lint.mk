# `make lint`. A stamp in build/lint records each pass, so only what changed is checked again.

find_files = $(sort $(shell find .ci bench examples packaging schema sql src tests \
    -type f \( $(1) \) 2>/dev/null))
C_FILES := $(call find_files,-name '*.c' -o -name '*.h' -o -name '*.cpp')
PYTHON_FILES := $(call find_files,-name '*.py')
SHELL_FILES := $(call find_files,-name '*.sh' -o -path .ci/run -o -name perf2db-import-spool)
SCRIPT_FILES := $(call find_files,-name '*.js' -path 'src/*')
TIDY_STAMPS := $(patsubst %,build/lint/%.tidy,$(filter %.c,$(C_FILES)))
STAMP = @mkdir -p $(@D) && touch $@

.PHONY: lint lint-quick format
lint: lint-quick $(TIDY_STAMPS)
lint-quick: $(addprefix build/lint/,format layers shell scripts python types)

format:
	@clang-format -i $(C_FILES)
	@black -q $(PYTHON_FILES)

build/lint/format: $(C_FILES) .clang-format
	@echo clang-format
	@clang-format --dry-run --Werror $(C_FILES)
	$(STAMP)

build/lint/layers: tests/check_layers.py $(filter src/%,$(C_FILES))
	$(PYTHON) tests/check_layers.py src
	$(STAMP)

build/lint/shell: $(SHELL_FILES)
	shellcheck $^
	$(STAMP)

# A Node.js that is not Debian's must be told where Debian's modules are.
build/lint/scripts: $(SCRIPT_FILES) $(call find_files,-name .eslintrc.json)
	@echo eslint
	@NODE_PATH=/usr/share/nodejs eslint --format unix $(SCRIPT_FILES)
	$(STAMP)

build/lint/python: $(PYTHON_FILES) pyproject.toml .flake8
	@echo black, flake8
	@black -q --check --diff $(PYTHON_FILES)
	@$(PYTHON) -m flake8 $(PYTHON_FILES)
	$(STAMP)

# Folder by folder, since the scripts of two folders may share a name.
TYPED_FOLDERS := $(sort $(dir $(filter-out tests/%,$(PYTHON_FILES))))
build/lint/types: $(PYTHON_FILES) pyproject.toml
	@set -e; for folder in $(TYPED_FOLDERS); do \
	    echo "mypy $$folder"; $(PYTHON) -m mypy --strict --no-error-summary $$folder*.py; \
	done
	$(STAMP)

build/lint/%.tidy: % .clang-tidy | $(GENERATED)
	@echo "clang-tidy $<"
	@mkdir -p $(@D)
	@$(CC) $(PROJECT_CPPFLAGS) -MM -MG -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(PROJECT_CPPFLAGS) > $@.log 2>&1 || { cat $@.log; exit 1; }
	$(STAMP)

-include $(TIDY_STAMPS:=.d)
