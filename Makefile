# Needs only Python 3.11 or later. Each target installs what it uses into .venv.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint bench lowest

demo: .venv/has-rankopt
	$(BIN)/rankopt rank instances/data/contest.csv

# Idle BLAS threads would spin on the other worker's core, and each child process would compile the source anew.
test: .venv/has-test
	OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -n 2 --dist worksteal

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-peers
	$(BIN)/python benchmarks/run_all.py

# The tests on the lowest version of each dependency that pyproject.toml allows. TESTS narrows them.
lowest: $(BIN)/pip
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) build/lowest
	$(BIN)/uv pip compile --quiet --python build/lowest --resolution lowest-direct pyproject.toml \
		$(foreach extra,dask learn ortools piqp postgres scip sql,--extra $(extra)) > build/lowest/versions.txt
	$(BIN)/uv pip install --quiet --python build/lowest -r build/lowest/versions.txt --editable ".[test]"
	OPENBLAS_NUM_THREADS=1 build/lowest/bin/pytest -n 2 --dist worksteal $(TESTS)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-rankopt: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@ .venv/has-rankopt
