# `make deps TARGET...` installs what those targets need before anything else runs, also under -j:
# make updates an included makefile first, and then starts over, now finding the new tools.

.PHONY: deps FORCE
deps:
	@:

IS_DRY_RUN := $(findstring n,$(filter-out --%,$(firstword -$(MAKEFLAGS))))
ifeq ($(filter deps,$(MAKECMDGOALS))$(MAKE_RESTARTS)$(IS_DRY_RUN),deps)
include $(BUILD)/deps-installed.mk
endif

$(BUILD)/deps-installed.mk: FORCE
	@packaging/install-deps.sh $(MAKECMDGOALS)
	@mkdir -p $(@D) && touch $@
