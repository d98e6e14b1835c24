PYTHON ?= python3
SEEDS ?= 5
BIN := .venv/bin
INSTALLED := .venv/installed
# Or each process that the tests start would compile every library anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint stack faults bench bench-steady schema constraints

demo: $(INSTALLED)  ## the real agents on simulated traffic, with no services
	$(BIN)/hindwatch demo $(ARGS)

test: $(INSTALLED)  ## every test, on a Kafka, Redis and Prometheus of its own
	OMP_NUM_THREADS=1 HINDWATCH_TEST_TOOLS=1 scripts/with-services $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python scripts/schema.py --check

stack: $(INSTALLED)  ## the demo's traffic on real Kafka, Redis and Prometheus
	PATH="$(CURDIR)/$(BIN):$$PATH" scripts/with-services scripts/stack

faults: $(INSTALLED)  ## the long form of the fault harness
	HINDWATCH_FAULT_SEEDS=$(SEEDS) $(BIN)/pytest tests/faults/test_harness.py tests/faults/test_untidy.py $(ARGS)
	HINDWATCH_FAULT_SEEDS=1 scripts/with-services $(BIN)/pytest tests/faults/test_archive.py $(ARGS)

bench: $(INSTALLED)  ## a worker's speed, beside a consumer that only reads
	scripts/with-services $(BIN)/python -m benchmarks.worker $(ARGS)

bench-steady: $(INSTALLED)  ## what a worker costs when it is left running
	scripts/with-services $(BIN)/python -m benchmarks.steady $(ARGS)

schema: $(INSTALLED)  ## write the stored format's schema, after a stored class has changed
	$(BIN)/python scripts/schema.py

constraints: $(INSTALLED)  ## pin every dependency again
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --upgrade --output-file constraints.txt

$(INSTALLED): pyproject.toml constraints.txt
	PYTHON=$(PYTHON) scripts/install
	touch $@
