PYTHON ?= python3
BIN := .venv/bin

.PHONY: run demo test lint bench chaos

run: .venv/installed
	$(BIN)/transship serve

demo: .venv/installed
	TRANSSHIP_DATA_DIR=demo-data $(BIN)/transship demo

test: .venv/installed-dev
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m tests.benchmarks.engine $(ARGS)

chaos: .venv/installed-dev
	TEST_DATABASE=postgresql $(BIN)/pytest -s --full-chaos tests/portal/jobs/test_chaos.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@ .venv/installed
