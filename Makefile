PYTHON ?= python3
BIN := .venv/bin
# R packages that only the tests use: independent references, and the way in from R.
TEST_R := $(addprefix --with ,DescTools haven glmnet gmodels irr metafor Metrics mice mlr3 \
	MLmetrics precrec randomForest ranger reticulate remotes riskRegression rmarkdown rms \
	scorecard testthat tidymodels yardstick)

.PHONY: demo test test-slow lint test-spark campaign bench simulate

demo: .venv/.package
	$(BIN)/rbridge setup-r --with metafor --with mice
	$(BIN)/rbridge demo -o demo-reports

test: .venv/.dev
	$(BIN)/rbridge setup-r $(TEST_R)
	$(BIN)/pytest -n 2

test-slow: .venv/.dev
	$(BIN)/rbridge setup-r $(TEST_R)
	$(BIN)/pytest -n 2 -m 'slow and not spark'
	PYTHON=$(PYTHON) .ci/lowest

test-spark: .venv/.spark
	$(BIN)/rbridge setup-r
	$(BIN)/pytest -m spark tests/intake

campaign: .venv/.dev
	$(BIN)/rbridge setup-r $(TEST_R)
	HYPOTHESIS_PROFILE=campaign $(BIN)/pytest -n 2 -m hypothesis --hypothesis-show-statistics \
		tests/caret tests/rocr tests/parity

bench: .venv-bench/.installed
	.venv-bench/bin/rbridge setup-r --with reticulate --with riskRegression --with tidymodels
	.venv-bench/bin/python -m benchmarks.speed

simulate: .venv/.dev
	$(BIN)/python -m benchmarks.coverage
	$(BIN)/python -m benchmarks.limits
	$(BIN)/python -m benchmarks.pooling
	$(BIN)/python -m benchmarks.false_alarms

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m tests.plainness

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.package: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

.venv-bench/.installed: pyproject.toml
	$(PYTHON) -m venv .venv-bench
	echo '*' >.venv-bench/.gitignore
	.venv-bench/bin/pip install --quiet --editable '.[bench,duckdb,polars]'
	touch $@

.venv/.spark: .venv/.dev
	$(BIN)/pip install --quiet --editable '.[spark]'
	touch $@
