PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test crash-test scale-out-test lint kafka bench schema

demo: .venv/.installed
	$(BIN)/streameval demo $(ARGS)

test: .venv/.installed-test
	$(BIN)/pytest $(ARGS)

crash-test: .venv/.installed-test
	STREAMEVAL_TEST_KILLS=50 $(BIN)/pytest --capture=no tests/e2e/test_crashes.py $(ARGS)

scale-out-test: .venv/.installed-test
	STREAMEVAL_TEST_ROUNDS=4 $(BIN)/pytest --capture=no tests/e2e/test_replicas.py $(ARGS)

lint: .venv/.installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

kafka: .venv/.installed
	$(BIN)/python -m tests.support.apache_kafka

bench: .venv/.installed-test .venv/.installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

schema: .venv/.installed
	$(BIN)/python -m streameval.config.schema > docs/config.schema.json

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable .
	@touch $@

# The stem names an extra.
.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[$*]'
	@touch $@ .venv/.installed
