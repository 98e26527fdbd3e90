PYTHON ?= python3
BIN := .venv/bin
# R packages that only the tests use: independent references, and the way in from R.
TEST_R := --with reticulate --with yardstick --with precrec --with rms --with MLmetrics

.PHONY: demo test lint

demo: .venv/.package
	$(BIN)/rbridge setup-r
	$(BIN)/rbridge demo -o demo-reports

test: .venv/.dev
	$(BIN)/rbridge setup-r $(TEST_R)
	$(BIN)/pytest -n 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.package: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
