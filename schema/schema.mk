# `make schema-docs` rewrites the column reference at the end of docs/schema.md.

.PHONY: schema-docs
schema-docs:
	sed -i '/^## Views$$/,$$d' docs/schema.md
	$(PYTHON) -B schema/generate.py reference >> docs/schema.md
