PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet

.PHONY: demo test lint bench docs

demo: .venv/product
	$(BIN)/python examples/digits.py $(DATA)

# One BLAS thread to each worker: the workers already fill the cores.
test: .venv/development
	OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/development
	$(BIN)/mkdocs build --strict

# ONLY="lasso regression.text" runs some workloads and updates their rows alone.
bench: .venv/development .bench/peers/installed .bench/adelie/installed
	@command -v Rscript >/dev/null || echo "The graphical lasso's peer needs R and its glasso package."
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks.harness --write $(ONLY)

.venv/product: pyproject.toml
	$(PYTHON) -m venv .venv
	$(INSTALL) --upgrade "pip>=25.1"
	$(INSTALL) --editable .
	touch $@

.venv/development: .venv/product
	$(INSTALL) --group dev --editable ".[all]"
	touch $@

.bench/%/installed: benchmarks/%.txt
	$(PYTHON) -m venv .bench/$*
	.bench/$*/bin/python -m pip install --quiet --requirement $<
	touch $@
