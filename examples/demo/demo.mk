.PHONY: demo
demo: $(BUILD)/perf2db
	@rm -f $(BUILD)/demo.db
	$< examples/demo/puzzles.data --debug-dir examples/demo -o $(BUILD)/demo.db
	$< query $(BUILD)/demo.db top-functions
