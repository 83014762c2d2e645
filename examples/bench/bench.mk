TESTS += test-bench
LINTS += lint-bench

BENCH := examples/bench

.PHONY: bench

# TRANSCRIPTS names a folder of recorded conversations to measure in place of a generated one.
bench: python js
	$(PYTHON) $(BENCH)/run.py $(TRANSCRIPTS:%=--transcripts %)

# Shows that the benchmark runs. Its figures mean nothing at this size.
test-bench: python js
	$(PYTHON) $(BENCH)/run.py --quick >/dev/null

lint-bench: python-env js
	$(VENV)/bin/mypy $(BENCH)
	$(NPM_BIN)/tsc --project $(BENCH)/node
